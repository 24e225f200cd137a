{{- if not .Values.priorityClassName }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  {{- include "lsmos.clusterMetadata" . | nindent 2 }}
value: 1000000000
description: For the lsmos scheduler itself, which its pods must not be able to preempt.
{{- end }}
