{{- with include "lsmos.config" . | trim }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "lsmos.metadata" $ | nindent 2 }}
data:
  {{- . | nindent 2 }}
{{- end }}
