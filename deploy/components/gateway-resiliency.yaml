# Ends a hung handler of gateway.yaml's Component, which would otherwise stall the feed.
apiVersion: dapr.io/v1alpha1
kind: Resiliency
metadata:
  name: market
spec:
  policies:
    timeouts:
      # Above staleAfter (5s), so that a diff that has timed out is dropped and not sent again.
      diff: 10s
  targets:
    components:
      market:
        inbound:
          timeout: diff
