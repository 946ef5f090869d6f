# The release's name is the name of the Deployment, and the Dapr app ID.
app:
  image: my-app:1.0.0
  # The port that daprd delivers to. Leave it empty if the app only publishes or streams.
  port: 8080
  # Leave it empty if an autoscaler sets the number.
  replicas: 2
  # Further fields of the app's container, such as env and resources.
  container: {}
  # Further annotations of the pod, such as dapr.io/app-protocol.
  annotations: {}
  # Further labels of the pod, such as azure.workload.identity/use: "true".
  labels: {}

# Fields of the pod's spec. Any other, such as nodeSelector, may be added.
pod:
  # For a private registry, such as [{name: registry}].
  imagePullSecrets: []
  # For workload identity.
  serviceAccountName: ""
  # For sidecar.volumeMounts, or the app's own.
  volumes: []
  # Containers besides the app's, such as another pluggable component.
  containers: []

component:
  # Empty means "pubsub", or RELEASE-pubsub if the namespace has a "pubsub" already. The app gets
  # the name as PUBSUB_NAME.
  name: ""
  # With false, the app uses an existing Component, whose scopes must include the release's name.
  create: true
  # Other apps that may use this Component. Each needs the sidecar.
  scopes: []
  # Any key of docs/settings.md. This is a work queue; for a broadcast with no catch-up, use
  # deliverPolicy: live and consumerID: "{podName}".
  settings:
    redisHost: redis:6379
    deliverPolicy: all
  # Settings that come from Secrets, such as redisPassword: {name: redis, key: password}.
  secrets: {}

daprd:
  # A Secret whose key "token" protects daprd's API.
  apiTokenSecret: ""
  # With this, daprd pauses deliveries and finishes the running ones before it exits.
  blockShutdown: 5s

# charts/redisstream/values.yaml has the other values of the sidecar.
sidecar:
  image: dapr-redisstream:0.2.0
