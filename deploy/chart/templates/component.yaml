{{- if ne (toString .Values.component.create) "false" -}}
apiVersion: dapr.io/v1alpha1
kind: Component
metadata:
  name: {{ include "chart.componentName" . | quote }}
spec:
  type: pubsub.redisstream
  version: v1
  metadata:
    {{- range $name, $value := .Values.component.settings }}
    - name: {{ $name }}
      {{- /* toString would write 1000000 as 1e+06. */}}
      value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
    {{- end }}
    {{- range $name, $reference := .Values.component.secrets }}
    - name: {{ $name }}
      secretKeyRef: {{- toYaml $reference | nindent 8 }}
    {{- end }}
# A daprd that has no such sidecar would exit on this Component.
scopes:
  - {{ .Release.Name | quote }}
  {{- range .Values.component.scopes }}
  - {{ quote . }}
  {{- end }}
{{- end }}
