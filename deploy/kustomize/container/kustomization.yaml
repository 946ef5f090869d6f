# Like ../sidecar, but as an ordinary container: for a pod that has another pluggable component, and
# for Kubernetes before 1.29. Dapr's injector gives it the socket volume.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components: [../common]
patches:
  - target: {kind: Deployment|StatefulSet, labelSelector: dapr-redisstream=enabled}
    patch: |
      - {op: test, path: /spec/template/spec/initContainers/0/name, value: redisstream}
      # The kubelet starts daprd, the last container, only when this hook has returned.
      - op: add
        path: /spec/template/spec/initContainers/0/lifecycle
        value: {postStart: {exec: {command: [dapr-redisstream, wait]}}}
      # It gets SIGTERM together with daprd, and must outlast it.
      - op: add
        path: /spec/template/spec/initContainers/0/env/-
        value: {name: REDISSTREAM_SHUTDOWN_GRACE, value: 25s}
      - {op: move, from: /spec/template/spec/initContainers/0, path: /spec/template/spec/containers/-}
replacements:
  - source: {kind: ConfigMap, name: redisstream-container, fieldPath: data.name}
    targets:
      - &target
        select: {kind: Deployment, labelSelector: dapr-redisstream=enabled}
        fieldPaths: ["spec.template.metadata.annotations.[dapr.io/pluggable-components]"]
        # This puts ours in front of whatever the list holds.
        options: {create: true, delimiter: ",", index: -1}
      - <<: *target
        select: {kind: StatefulSet, labelSelector: dapr-redisstream=enabled}
configMapGenerator:
  # Only the source of the replacement. It is not in the output.
  - name: redisstream-container
    literals: ["name=redisstream"]
    options:
      disableNameSuffixHash: true
      annotations: {config.kubernetes.io/local-config: "true"}
