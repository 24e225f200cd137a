{{- if (.Values.dashboard).enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: {{ quote .Release.Namespace }}
  name: {{ printf "%s-dashboard" (include "lsmos.fullname" .) | quote }}
  labels: {{ merge (include "lsmos.labels" . | fromYaml) (.Values.dashboard.labels | default dict) | toJson }}
data:
  lsmos.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
