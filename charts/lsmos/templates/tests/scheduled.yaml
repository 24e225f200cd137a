apiVersion: v1
kind: Pod
metadata:
  namespace: {{ quote .Release.Namespace }}
  name: {{ printf "%s-test" (include "lsmos.fullname" .) | quote }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  # It can only run if the release schedules it.
  schedulerName: {{ quote .Values.schedulerName }}
  restartPolicy: Never
  automountServiceAccountToken: false
  {{- include "lsmos.placement" . | trim | nindent 2 }}
  containers:
    - name: version
      {{- if eq .Values.mode "fallback" }}
      {{- include "lsmos.kubeSchedulerImage" . | nindent 6 }}
      command: [kube-scheduler]
      {{- else }}
      {{- include "lsmos.image" . | nindent 6 }}
      {{- end }}
      args: [--version]
      resources:
        requests: {cpu: 10m, memory: 32Mi}
      securityContext:
        {{- toYaml .Values.securityContext | nindent 8 }}
