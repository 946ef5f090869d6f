# One Component for all of a namespace's apps. Each app reads as a group of its own, named by its ID.
apiVersion: dapr.io/v1alpha1
kind: Component
metadata:
  name: pubsub
spec:
  type: pubsub.redisstream
  version: v1
  metadata:
    - name: redisHost
      value: redis:6379
    - name: deliverPolicy
      value: all
# List only the apps that have the sidecar. Any other daprd would exit on this Component.
scopes:
  - my-app
