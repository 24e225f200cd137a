{{- /* An upgrade with --reuse-values may have no such section. */}}
{{- if and (.Values.consolidate).enabled (ne .Values.mode "fallback") }}
{{- /* A CronJob's name may have 52 characters. */}}
{{- $stem := include "lsmos.fullname" . }}
{{- if gt (len $stem) 40 }}
{{- $stem = printf "%s-%s" (trunc 31 $stem) (sha256sum $stem | trunc 8) }}
{{- end }}
{{- $name := printf "%s-consolidate" $stem }}
{{- /* Under the scheduler's own name, its Service and disruption budget would take these pods in. */}}
{{- $labels := set (include "lsmos.labels" . | fromYaml) "app.kubernetes.io/name" "lsmos-consolidate" }}
{{- $clusterMetadata := dict "name" $name "labels" $labels }}
{{- $metadata := merge (dict "namespace" .Release.Namespace) $clusterMetadata | toJson }}
{{- $subject := dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace | toJson }}
{{- $policy := get (include "lsmos.config" . | fromYaml) "policy.yaml" }}
apiVersion: v1
kind: ServiceAccount
metadata: {{ $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{ toJson $clusterMetadata }}
rules:
  {{- include "lsmos.readingRules" (list "list") | nindent 2 }}
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [watch]}
  - {apiGroups: [""], resources: [replicationcontrollers], verbs: [get]}
  - {apiGroups: [apps], resources: [replicasets, statefulsets], verbs: [get]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ toJson $clusterMetadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $name }}}
subjects: [{{ $subject }}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {{ $metadata }}
spec:
  schedule: {{ quote .Values.consolidate.schedule }}
  # A run undoes the marks of any other for the same scheduler.
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        metadata:
          labels: {{ merge (deepCopy $labels) (.Values.podLabels | default dict) | toJson }}
          {{- with $policy }}
          annotations: {lsmos.io/policy.yaml: {{ quote . }}}
          {{- end }}
        spec:
          serviceAccountName: {{ quote $name }}
          restartPolicy: Never
          enableServiceLinks: false
          {{- include "lsmos.placement" . | trim | nindent 10 }}
          containers:
            - name: consolidate
              {{- include "lsmos.image" . | nindent 14 }}
              args:
                - consolidate
                - --apply
                - --scheduler-name={{ .Values.schedulerName }}
                - --max-nodes={{ int .Values.consolidate.maxNodes }}
                {{- with include "lsmos.nodeSelector" . }}
                - {{ printf "--node-selector=%s" . | quote }}
                {{- end }}
                {{- if eq .Values.logFormat "json" }}
                - --log-format=json
                {{- end }}
                {{- if $policy }}
                - --policy=/etc/lsmos/policy.yaml
                {{- end }}
                {{- range .Values.consolidate.extraArgs }}
                - {{ quote . }}
                {{- end }}
              terminationMessagePolicy: FallbackToLogsOnError
              resources: {{ toJson (.Values.consolidate.resources | default .Values.resources) }}
              securityContext: {{ toJson .Values.securityContext }}
          {{- if $policy }}
              volumeMounts:
                - {name: config, mountPath: /etc/lsmos, readOnly: true}
          volumes:
            - name: config
              downwardAPI:
                items:
                  - path: policy.yaml
                    fieldRef: {apiVersion: v1, fieldPath: "metadata.annotations['lsmos.io/policy.yaml']"}
          {{- end }}
{{- end }}
