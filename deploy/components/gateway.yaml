# A market-data gateway: every pod gets every message, in order, and never catches up.
apiVersion: dapr.io/v1alpha1
kind: Component
metadata:
  name: market
spec:
  type: pubsub.redisstream
  version: v1
  metadata:
    - name: redisHost
      value: localhost:6379
    # A group for each daprd, so that pods do not compete for messages. On Kubernetes prefer
    # "{podName}", which is easier to find. Elsewhere daprd refuses it unless POD_NAME is set.
    - name: consumerID
      value: "{uuid}"
    # Skip what was published while this pod was not subscribed.
    - name: deliverPolicy
      value: live
    # Order-book diffs must be applied in order.
    - name: concurrency
      value: "1"
    # A pod that falls this far behind skips to the newest diff.
    - name: maxLag
      value: 5s
    - name: maxLagAction
      value: jump
    # The first diff after any gap has `missed`, and the gateway then takes a snapshot again.
    - name: annotate
      value: "true"
    # Nobody reads history, so keep little of it.
    - name: streamTTL
      value: 10m
