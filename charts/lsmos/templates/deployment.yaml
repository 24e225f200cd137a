{{- $selector := include "lsmos.selectorLabels" . | fromYaml }}
{{- $annotations := .Values.podAnnotations | default dict | deepCopy }}
{{- /* Each pod carries its own files. With a ConfigMap, a bad upgrade would break the old pods too. */}}
{{- $files := include "lsmos.config" . | fromYaml }}
{{- range $name, $text := $files }}
{{- $_ := set $annotations (printf "lsmos.io/%s" $name) $text }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "lsmos.metadata" . | nindent 2 }}
spec:
  {{- /* The fallback must run even if lsmos was stopped by scaling it down. */}}
  replicas: {{ max .Values.replicas (ternary 1 0 (eq .Values.mode "fallback")) }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "lsmos.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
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
      {{- if $files }}
      volumes:
        - name: config
          downwardAPI:
            items:
              {{- range $name, $_ := $files }}
              - path: {{ $name }}
                fieldRef: {apiVersion: v1, fieldPath: "metadata.annotations['lsmos.io/{{ $name }}']"}
              {{- end }}
      {{- end }}
