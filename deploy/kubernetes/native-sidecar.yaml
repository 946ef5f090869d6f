# The output of: helm template my-app deploy/chart
---
# Source: dapr-redisstream/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: my-app
spec:
  replicas: 2
  selector:
    matchLabels:
      app: my-app
  template:
    metadata:
      annotations:
        dapr.io/app-id: my-app
        dapr.io/app-port: "8080"
        dapr.io/block-shutdown-duration: 5s
        dapr.io/enabled: "true"
        dapr.io/volume-mounts-rw: component-sockets:/tmp/dapr-components-sockets
        prometheus.io/port: "9190"
        prometheus.io/scrape: "true"
      labels:
        app: my-app
    spec:
      containers:
      - env:
        - name: PUBSUB_NAME
          value: pubsub
        image: my-app:1.0.0
        name: app
      initContainers:
      - env:
        - name: REDISSTREAM_HTTP_ADDRESS
          value: 0.0.0.0:9190
        - name: REDISSTREAM_LOG_FORMAT
          value: json
        - name: REDISSTREAM_LOG_LEVEL
          value: info
        - name: REDISSTREAM_RESTART_DAPRD
          value: 127.0.0.1:3500
        image: dapr-redisstream:0.2.0
        livenessProbe:
          httpGet:
            path: /healthz
            port: 9190
          timeoutSeconds: 5
        name: redisstream
        ports:
        - containerPort: 9190
          name: redisstream
        resources:
          limits:
            memory: 256Mi
          requests:
            cpu: 50m
            memory: 64Mi
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        startupProbe:
          failureThreshold: 60
          httpGet:
            path: /healthz
            port: 9190
          periodSeconds: 1
        volumeMounts:
        - mountPath: /tmp/dapr-components-sockets
          name: component-sockets
      volumes:
      - emptyDir: {}
        name: component-sockets

---
# Source: dapr-redisstream/templates/component.yaml
apiVersion: dapr.io/v1alpha1
kind: Component
metadata:
  name: "pubsub"
spec:
  type: pubsub.redisstream
  version: v1
  metadata:
    - name: deliverPolicy
      value: "all"
    - name: redisHost
      value: "redis:6379"
# A daprd that has no such sidecar would exit on this Component.
scopes:
  - "my-app"
