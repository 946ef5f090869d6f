# For pods whose spec you cannot change: Dapr's injector adds the container to each pod that has the
# annotation dapr.io/inject-pluggable-components: "true". Nothing orders it before daprd.
# docs/deploying.md lists the limits.
apiVersion: dapr.io/v1alpha1
kind: Component
metadata:
  name: pubsub
  annotations:
    dapr.io/component-container: >
      {
        "name": "redisstream",
        "image": "dapr-redisstream:0.2.0",
        "env": [
          {"name": "REDISSTREAM_HTTP_ADDRESS", "value": "0.0.0.0:9190"},
          {"name": "REDISSTREAM_LOG_FORMAT", "value": "json"},
          {"name": "REDISSTREAM_RESTART_DAPRD", "value": "127.0.0.1:3500"},
          {"name": "REDISSTREAM_SHUTDOWN_GRACE", "value": "25s"}
        ],
        "startupProbe": {
          "httpGet": {"path": "/healthz", "port": 9190}, "periodSeconds": 1, "failureThreshold": 60
        },
        "livenessProbe": {"httpGet": {"path": "/healthz", "port": 9190}, "timeoutSeconds": 5},
        "resources": {"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"memory": "256Mi"}},
        "securityContext": {
          "runAsNonRoot": true,
          "readOnlyRootFilesystem": true,
          "allowPrivilegeEscalation": false,
          "capabilities": {"drop": ["ALL"]},
          "seccompProfile": {"type": "RuntimeDefault"}
        }
      }
spec:
  type: pubsub.redisstream
  version: v1
  metadata:
    - name: redisHost
      value: redis:6379
    - name: deliverPolicy
      value: all
scopes:
  - my-app
