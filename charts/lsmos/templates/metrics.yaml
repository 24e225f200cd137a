{{- if ne .Values.mode "fallback" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "lsmos.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "lsmos.selectorLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 10270, targetPort: metrics, protocol: TCP}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  namespace: {{ quote .Release.Namespace }}
  name: {{ include "lsmos.fullname" . | quote }}
  labels:
    {{- merge (include "lsmos.labels" . | fromYaml) (.Values.serviceMonitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "lsmos.selectorLabels" . | nindent 6 }}
  endpoints:
    - {port: metrics, path: /metrics, interval: {{ quote .Values.serviceMonitor.interval }}}
{{- end }}
{{- end }}
