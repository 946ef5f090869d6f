{{- /*
Takes the YAML of one workload, such as a Deployment, and this chart's values. Gives that workload
with the sidecar added, in the way that suits its dapr.io annotations:

  {{ include "redisstream.addSidecar" (list (include "my-app.deployment" .) .Values.redisstream) }}
*/}}
{{- define "redisstream.addSidecar" -}}
{{- $text := first . }}
{{- $values := last . }}
{{- if regexMatch "(?ms)^kind:.*^---.*^kind:" $text }}
  {{- fail "redisstream.addSidecar takes one resource, and was given several" }}
{{- end }}
{{- $workload := fromYaml $text }}
{{- with $workload.Error }}
  {{- fail (print "redisstream.addSidecar was given invalid YAML: " .) }}
{{- end }}
{{- $annotations := dig "spec" "template" "metadata" "annotations" nil $workload | default dict }}
{{- if not (hasKey $annotations "dapr.io/enabled") }}
  {{- fail "redisstream.addSidecar needs a workload whose pods have the annotation dapr.io/enabled" }}
{{- end }}
{{- $pod := $workload.spec.template.spec }}
{{- $container := include "redisstream.container" (list $annotations $values) | fromYaml }}
{{- $volumes := $pod.volumes | default list }}

{{- /* Where the injector makes the socket volume, a native sidecar cannot mount it. */}}
{{- $injecting := get $annotations "dapr.io/inject-pluggable-components" | toString | lower }}
{{- $others := or (get $annotations "dapr.io/pluggable-components") (has $injecting (list "true" "t" "yes" "y" "on" "1")) }}
{{- if and $values.native (not $others) }}
  {{- $folder := "/tmp/dapr-components-sockets" }}
  {{- $volumes = append $volumes (dict "name" "component-sockets" "emptyDir" dict) }}
  {{- include "redisstream.extend" (list $annotations "dapr.io/volume-mounts-rw" (print "component-sockets:" $folder)) }}
  {{- $_ := set $container "restartPolicy" "Always" }}
  {{- $_ = set $container "volumeMounts" (prepend $container.volumeMounts (dict "name" "component-sockets" "mountPath" $folder)) }}
  {{- $_ = set $pod "initContainers" (append ($pod.initContainers | default list) $container) }}
{{- else }}
  {{- if eq (get $annotations "dapr.io/enable-native-sidecar" | toString) "true" }}
    {{- fail "dapr.io/enable-native-sidecar starts daprd before any ordinary container, so redisstream must be a native sidecar, in a pod with no other pluggable component" }}
  {{- end }}
  {{- include "redisstream.extend" (list $annotations "dapr.io/pluggable-components" $container.name) }}
  {{- /* The kubelet starts daprd, the last container, only when this hook has returned. */}}
  {{- $_ := set $container "lifecycle" (dict "postStart" (dict "exec" (dict "command" (list "dapr-redisstream" "wait")))) }}
  {{- /* It gets SIGTERM together with daprd, and must outlast it. */}}
  {{- $_ = set $container "env" (prepend $container.env (dict "name" "REDISSTREAM_SHUTDOWN_GRACE" "value" "25s")) }}
  {{- $_ = set $pod "containers" (append $pod.containers $container) }}
{{- end }}

{{- /* The injector uses a volume of this name, if there is one, for daprd's own sockets. */}}
{{- if and $values.selfHealing (get $annotations "dapr.io/unix-domain-socket-path") }}
  {{- $volumes = concat (list (dict "name" "dapr-unix-domain-socket" "emptyDir" (dict "medium" "Memory"))) $volumes }}
{{- end }}
{{- /* In a pod with no volume, the injector's socket volume would replace daprd's token volume. */}}
{{- $volumes = $volumes | default (list (dict "name" "redisstream-unused" "emptyDir" dict)) }}
{{- $_ := set $pod "volumes" (include "redisstream.byName" $volumes | fromYamlArray) }}
{{- $_ = set $container "env" (include "redisstream.byName" (concat $container.env ($values.env | default list)) | fromYamlArray) }}
{{- if and $values.selfHealing $values.sighup }}
  {{- $_ = set $pod "shareProcessNamespace" true }}
{{- end }}
{{- toYaml $workload }}
{{- end }}

{{- /* Takes annotations, a key and an item, and adds the item to the comma-separated list there. */}}
{{- define "redisstream.extend" -}}
{{- $annotations := index . 0 }}
{{- $key := index . 1 }}
{{- $items := append (get $annotations $key | default "" | splitList ",") (index . 2) }}
{{- $_ := set $annotations $key ($items | compact | uniq | join ",") }}
{{- end }}

{{- /* Gives a list without the items whose name comes again later. */}}
{{- define "redisstream.byName" -}}
{{- $seen := dict }}
{{- $kept := list }}
{{- range reverse . }}
  {{- if not (hasKey $seen .name) }}
    {{- $_ := set $seen .name true }}
    {{- $kept = prepend $kept . }}
  {{- end }}
{{- end }}
{{- toYaml $kept }}
{{- end }}
