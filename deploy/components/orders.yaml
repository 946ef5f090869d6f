# A work queue: replicas share the orders, and none is lost. examples/order_worker.py reads it.
apiVersion: dapr.io/v1alpha1
kind: Component
metadata:
  name: orders
spec:
  type: pubsub.redisstream
  version: v1
  metadata:
    - name: redisHost
      value: localhost:6379
    # One group for all replicas, so that each order goes to one of them.
    - name: consumerID
      value: order-worker
    # Start with the oldest order, and resume after any absence. The default, live, would skip.
    - name: deliverPolicy
      value: all
    # Six attempts in about six minutes, and then the order moves to dlq-order-worker-orders.
    - name: backOff
      value: 100ms,1s,10s,1m,5m
    - name: maxDeliver
      value: "6"
    # Above the timeout in orders-resiliency.yaml, so that daprd gives up on a hung handler first.
    - name: processingTimeout
      value: 60s
    # Nothing is trimmed, so the stream grows until you choose a limit from docs/upkeep.md.
    # streamTTL and maxLenApprox can remove an order that nobody has handled. trimAcked cannot, but
    # it removes a dead letter's original, and a replay must then publish it again to every group.
