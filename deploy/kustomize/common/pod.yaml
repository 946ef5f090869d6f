apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      volumes:
        # With dapr.io/unix-domain-socket-path, the injector has daprd serve its API in this volume.
        - name: dapr-unix-domain-socket
          emptyDir: {medium: Memory}
      initContainers:
        - name: redisstream
          image: dapr-redisstream:0.2.0
          env:
            - name: REDISSTREAM_HTTP_ADDRESS
              value: 0.0.0.0:9190
            - name: REDISSTREAM_LOG_FORMAT
              value: json
            - name: REDISSTREAM_RESTART_DAPRD
              value: 127.0.0.1:3500
            - name: REDISSTREAM_DAPRD_API_FOLDER
              value: /var/run/dapr-sockets
            # If dapr.io/api-token-secret names another Secret, patch this to match.
            - name: DAPR_API_TOKEN
              valueFrom:
                secretKeyRef: {name: dapr-api-token, key: token, optional: true}
          ports:
            - name: redisstream
              containerPort: 9190
          volumeMounts:
            - name: dapr-unix-domain-socket
              mountPath: /var/run/dapr-sockets
          startupProbe:
            httpGet: {path: /healthz, port: 9190}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: 9190}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
