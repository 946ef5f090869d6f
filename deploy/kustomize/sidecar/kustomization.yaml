# Adds dapr-redisstream as a native sidecar to each Deployment and StatefulSet that has the label
# dapr-redisstream: enabled. It starts before daprd, and stops after it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components: [../common]
patches:
  - target: {kind: Deployment|StatefulSet, labelSelector: dapr-redisstream=enabled}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: any
      spec:
        template:
          spec:
            volumes:
              - name: component-sockets
                emptyDir: {}
            initContainers:
              - name: redisstream
                restartPolicy: Always
                volumeMounts:
                  - name: component-sockets
                    mountPath: /tmp/dapr-components-sockets
replacements:
  - source: {kind: ConfigMap, name: redisstream-sidecar, fieldPath: data.mount}
    targets:
      - &target
        select: {kind: Deployment, labelSelector: dapr-redisstream=enabled}
        fieldPaths: ["spec.template.metadata.annotations.[dapr.io/volume-mounts-rw]"]
        # This puts ours in front of whatever the list holds.
        options: {create: true, delimiter: ",", index: -1}
      - <<: *target
        select: {kind: StatefulSet, labelSelector: dapr-redisstream=enabled}
configMapGenerator:
  # Only the source of the replacement. It is not in the output.
  - name: redisstream-sidecar
    literals: ["mount=component-sockets:/tmp/dapr-components-sockets"]
    options:
      disableNameSuffixHash: true
      annotations: {config.kubernetes.io/local-config: "true"}
