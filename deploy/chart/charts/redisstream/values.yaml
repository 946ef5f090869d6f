image: dapr-redisstream:0.2.0
imagePullPolicy: ""
# A native sidecar needs Kubernetes 1.29. With false, it is an ordinary container, as it always is
# in a pod that has another pluggable component.
native: true
# For probes and metrics. On a cluster without IPv4, use "[::]".
httpHost: 0.0.0.0
httpPort: 9190
logLevel: info
# After this container restarts, restart daprd, so that it subscribes again.
selfHealing: true
# Heal with SIGHUP where that is safe. It makes the pod's containers share their process namespace.
sighup: false
# With this, a Redis outage takes the whole pod out of its Services.
readinessProbe: false
# Further variables, as in a container's spec. One of the same name as ours replaces it.
env: []
# Mounts of the pod's volumes, such as the one that redisPasswordFile is in.
volumeMounts: []
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 256Mi
