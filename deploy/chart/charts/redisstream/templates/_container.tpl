{{- /* Takes the pod's annotations and this chart's values. Gives what both kinds of container share. */}}
{{- define "redisstream.container" -}}
{{- $annotations := first . }}
{{- $values := last . }}
{{- $mounts := $values.volumeMounts | default list -}}
name: redisstream
image: {{ $values.image | quote }}
{{- with $values.imagePullPolicy }}
imagePullPolicy: {{ quote . }}
{{- end }}
env:
  - name: REDISSTREAM_HTTP_ADDRESS
    value: "{{ $values.httpHost }}:{{ $values.httpPort }}"
  - name: REDISSTREAM_LOG_FORMAT
    value: json
  - name: REDISSTREAM_LOG_LEVEL
    value: {{ quote $values.logLevel }}
  {{- if $values.selfHealing }}
  - name: REDISSTREAM_RESTART_DAPRD
    value: 127.0.0.1:3500
  {{- if $values.sighup }}
  - name: REDISSTREAM_RESTART_DAPRD_BY
    value: sighup
  {{- end }}
  {{- if get $annotations "dapr.io/unix-domain-socket-path" }}
  {{- $mounts = append $mounts (dict "name" "dapr-unix-domain-socket" "mountPath" "/var/run/dapr-sockets") }}
  - name: REDISSTREAM_DAPRD_API_FOLDER
    value: /var/run/dapr-sockets
  {{- end }}
  {{- with get $annotations "dapr.io/api-token-secret" }}
  - name: DAPR_API_TOKEN
    valueFrom:
      secretKeyRef: {name: {{ quote . }}, key: token}
  {{- end }}
  {{- end }}
ports:
  - name: redisstream
    containerPort: {{ $values.httpPort }}
volumeMounts: {{ toJson $mounts }}
startupProbe:
  httpGet: {path: /healthz, port: {{ $values.httpPort -}} }
  periodSeconds: 1
  failureThreshold: 60
livenessProbe:
  httpGet: {path: /healthz, port: {{ $values.httpPort -}} }
  timeoutSeconds: 5
{{- if $values.readinessProbe }}
readinessProbe:
  httpGet: {path: /readyz, port: {{ $values.httpPort -}} }
  timeoutSeconds: 5
{{- end }}
resources: {{ toJson $values.resources }}
securityContext:
  runAsNonRoot: true
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}
