{{- /*
The Component's name. A name that the user gives is used as it is. The default steps aside for
another owner's Component, and then keeps its new name for as long as the release lives.
*/}}
{{- define "chart.componentName" -}}
{{- $name := .Values.component.name | default "pubsub" }}
{{- if and (not .Values.component.name) (ne (toString .Values.component.create) "false") }}
  {{- $aside := print .Release.Name "-pubsub" }}
  {{- $owners := dict }}
  {{- range $candidate := list $name $aside }}
    {{- with lookup "dapr.io/v1alpha1" "Component" $.Release.Namespace $candidate }}
      {{- $_ := set $owners $candidate (dig "metadata" "annotations" "meta.helm.sh/release-name" "" .) }}
    {{- end }}
  {{- end }}
  {{- $taken := and (hasKey $owners $name) (ne (get $owners $name) .Release.Name) }}
  {{- if or $taken (eq (get $owners $aside) .Release.Name) }}
    {{- $name = $aside }}
  {{- end }}
{{- end }}
{{- $name }}
{{- end }}
