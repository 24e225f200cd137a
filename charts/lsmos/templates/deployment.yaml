{{- $config := include "lsmos.config" . | trim }}
{{- $selector := include "lsmos.selectorLabels" . | fromYaml }}
{{- $annotations := deepCopy .Values.podAnnotations }}
{{- /* New pods check a new policy before the old ones go, and kube-scheduler reads its file only once. */}}
{{- if $config }}{{ $_ := set $annotations "checksum/config" (sha256sum $config) }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "lsmos.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: RollingUpdate
    # With a standby, an upgrade needs no spare room. Without one, the old pod stays until the new is ready.
    rollingUpdate: {maxSurge: 1, maxUnavailable: {{ ternary 1 0 (gt (int .Values.replicas) 1) }}}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "lsmos.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "lsmos.fullname" . | quote }}
      priorityClassName: {{ .Values.priorityClassName | default (include "lsmos.fullname" .) | quote }}
      enableServiceLinks: false
      {{- include "lsmos.placement" . | trim | nindent 6 }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- /* Unlike anti-affinity, this lets both replicas run where there is only one node. */}}
        {{- range $key, $when := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
        - topologyKey: {{ $key }}
          whenUnsatisfiable: {{ $when }}
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- toYaml $selector | nindent 14 }}
        {{- end }}
        {{- end }}
      {{- if eq .Values.mode "extender" }}
      # As a sidecar, lsmos is ready before kube-scheduler starts, and stops after it.
      initContainers:
        - restartPolicy: Always
          {{- include "lsmos.container" . | nindent 10 }}
      {{- end }}
      containers:
        - {{ include (ternary "lsmos.container" "lsmos.kubeSchedulerContainer" (eq .Values.mode "scheduler")) . | indent 10 | trim }}
      {{- if $config }}
      volumes:
        - name: config
          configMap: {name: {{ include "lsmos.fullname" . | quote }}}
      {{- end }}
