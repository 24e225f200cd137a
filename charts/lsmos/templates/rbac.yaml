{{- $name := include "lsmos.fullname" . }}
{{- $subject := dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace | toJson }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "lsmos.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "lsmos.metadata" . | nindent 2 }}
rules:
  # RBAC cannot limit a creation to one name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ quote .Values.schedulerName }}]
    verbs: [get, update]
  {{- if ne .Values.mode "fallback" }}
  # Series of prices and carbon, learned durations, and the history of tuning.
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ printf "%s-durations" .Values.schedulerName | quote }}, {{ printf "%s-tuning" .Values.schedulerName | quote }}]
    verbs: [create, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "lsmos.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $name }}}
subjects: [{{ $subject }}]
{{- $roles := dict }}
{{- if ne .Values.mode "fallback" }}
{{- $_ := set $roles $name $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "lsmos.clusterMetadata" . | nindent 2 }}
rules:
  {{- include "lsmos.readingRules" (list "list" "watch") | nindent 2 }}
  - {apiGroups: [lsmos.io], resources: [schedulingpolicies/status], verbs: [patch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  {{- if or (eq .Values.mode "scheduler") .Values.kubeScheduler.bindThroughLsmos }}
  - {apiGroups: [""], resources: [pods/binding], verbs: [create]}
  {{- end }}
  {{- if eq .Values.mode "scheduler" }}
  # To find out whether a bind landed, and to preempt.
  - {apiGroups: [""], resources: [pods], verbs: [get, delete]}
  - {apiGroups: [""], resources: [pods/status, persistentvolumeclaims, persistentvolumes], verbs: [patch]}
  {{- end }}
{{- end }}
{{- if ne .Values.mode "scheduler" }}
{{- /* The cluster keeps these two in step with what its version of kube-scheduler needs. */}}
{{- range list "kube-scheduler" "volume-scheduler" }}
{{- $_ := set $roles (printf "%s:%s" $name .) (printf "system:%s" .) }}
{{- end }}
{{- end }}
{{- range $binding, $role := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $binding }}
  labels:
    {{- include "lsmos.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }}}
subjects: [{{ $subject }}]
{{- end }}
