{{/* The files in /etc/lsmos. There may be none. */}}
{{- define "lsmos.config" -}}
{{- if and .Values.policy (ne .Values.mode "fallback") }}
policy.yaml: |
  apiVersion: lsmos.io/v1alpha1
  kind: SchedulingPolicy
  metadata: {name: default}
  spec:
    {{- toYaml .Values.policy | nindent 4 }}
{{- end }}
{{- if ne .Values.mode "scheduler" }}
kube-scheduler.yaml: |
  apiVersion: kubescheduler.config.k8s.io/v1
  kind: KubeSchedulerConfiguration
  profiles:
    - schedulerName: {{ quote .Values.schedulerName }}
      {{- with .Values.placeOn }}
      pluginConfig:
        - name: NodeAffinity
          args:
            addedAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                  - matchExpressions:
                      {{- range $key, $value := . }}
                      - {key: {{ quote $key }}, operator: In, values: [{{ quote $value }}]}
                      {{- end }}
      {{- end }}
  # The Lease of `lsmos run`, so that one leader remains while the mode changes.
  leaderElection:
    leaderElect: true
    resourceNamespace: {{ quote .Release.Namespace }}
    resourceName: {{ quote .Values.schedulerName }}
  clientConnection:
    qps: {{ .Values.kubeScheduler.qps }}
    burst: {{ .Values.kubeScheduler.qps }}
  percentageOfNodesToScore: {{ .Values.kubeScheduler.percentageOfNodesToScore }}
  {{- if eq .Values.mode "extender" }}
  extenders:
    - urlPrefix: http://127.0.0.1:10271
      filterVerb: filter
      prioritizeVerb: prioritize
      preemptVerb: preempt
      {{- if .Values.kubeScheduler.bindThroughLsmos }}
      bindVerb: bind
      {{- end }}
      weight: 100
      nodeCacheCapable: true
      # While lsmos restarts, kube-scheduler's own scores decide.
      ignorable: true
  {{- end }}
{{- end }}
{{- end }}
