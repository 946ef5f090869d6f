apiVersion: v2
name: dapr-redisstream
description: An application with daprd, dapr-redisstream as a native sidecar, and its Component
version: 0.2.0
appVersion: 0.2.0
# Native sidecars are on by default from 1.29.
kubeVersion: ">=1.29.0-0"
dependencies:
  - name: redisstream
    version: 0.2.0
    alias: sidecar
