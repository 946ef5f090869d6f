{{- define "chart.deployment" -}}
{{- $app := deepCopy (.Values.app.container | default dict) }}
{{- $given := list }}
{{- range $app.env }}{{ $given = append $given .name }}{{ end }}
{{- if not (has "PUBSUB_NAME" $given) }}
  {{- $_ := set $app "env" (append ($app.env | default list) (dict "name" "PUBSUB_NAME" "value" (include "chart.componentName" .))) }}
{{- end }}
{{- $annotations := dict "dapr.io/enabled" "true" "dapr.io/app-id" .Release.Name "prometheus.io/scrape" "true" "prometheus.io/port" .Values.sidecar.httpPort }}
{{- with .Values.app.port }}{{ $_ := set $annotations "dapr.io/app-port" . }}{{ end }}
{{- with .Values.daprd.blockShutdown }}{{ $_ := set $annotations "dapr.io/block-shutdown-duration" . }}{{ end }}
{{- with .Values.daprd.apiTokenSecret }}{{ $_ := set $annotations "dapr.io/api-token-secret" . }}{{ end }}
{{- range $name, $value := .Values.app.annotations }}{{ $_ := set $annotations $name $value }}{{ end }}
{{- $pod := .Values.pod | default dict -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
spec:
  {{- if regexMatch "^[0-9]+$" (toString .Values.app.replicas) }}
  replicas: {{ .Values.app.replicas }}
  {{- end }}
  selector:
    matchLabels:
      app: {{ .Release.Name | quote }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name | quote }}
        {{- range $name, $value := .Values.app.labels }}
        {{ $name }}: {{ quote $value }}
        {{- end }}
      annotations:
        {{- range $name, $value := $annotations }}
        {{ $name }}: {{ quote $value }}
        {{- end }}
    spec:
      {{- range $name, $value := omit $pod "containers" }}
      {{- if or $value (kindIs "bool" $value) (eq (toString $value) "0") }}
      {{ $name }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      containers:
        - {{ merge $app (dict "name" "app" "image" .Values.app.image) | toJson }}
        {{- range $pod.containers }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
{{- include "redisstream.addSidecar" (list (include "chart.deployment" .) .Values.sidecar) }}
