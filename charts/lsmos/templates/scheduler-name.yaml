# Grants nothing. While it exists, Helm refuses a second release that would answer to the same name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "lsmos:scheduler-name:%s" .Values.schedulerName | quote }}
  labels:
    {{- include "lsmos.labels" . | nindent 4 }}
