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
  {{- $placement := include "lsmos.placement" . | fromYaml }}
  {{- /* lsmos itself may run on other nodes than those that it places pods on. */}}
  {{- if .Values.placeOn }}
  {{- $_ := set $placement "nodeSelector" (dict "kubernetes.io/os" "linux") }}
  {{- $_ := set $placement "tolerations" (list (dict "operator" "Exists")) }}
  {{- end }}
  {{- toYaml $placement | nindent 2 }}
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
