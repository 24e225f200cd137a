{{- define "lsmos.fullname" -}}
{{- /* A Service's name must begin with a letter, and have no dot. */}}
{{- $release := .Release.Name | replace "." "-" }}
{{- $default := ternary $release (printf "lsmos-%s" $release) (regexMatch "^([a-z].*)?lsmos" $release) }}
{{- .Values.fullnameOverride | default $default | trunc 58 | trimSuffix "-" }}
{{- end }}

{{- define "lsmos.selectorLabels" -}}
app.kubernetes.io/name: lsmos
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "lsmos.labels" -}}
{{ include "lsmos.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "lsmos.clusterMetadata" -}}
name: {{ include "lsmos.fullname" . | quote }}
labels:
  {{- include "lsmos.labels" . | nindent 2 }}
{{- end }}

{{- define "lsmos.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
{{ include "lsmos.clusterMetadata" . }}
{{- end }}

{{/* Takes an image's values, and the tag to use if they give none. */}}
{{- define "lsmos.imageFields" -}}
{{- $image := first . }}
{{- $version := ternary (printf "@%s" $image.digest) (printf ":%s" ($image.tag | default (last .))) (not (empty $image.digest)) -}}
image: {{ printf "%s%s" $image.repository $version | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end }}

{{- define "lsmos.image" -}}
{{ include "lsmos.imageFields" (list .Values.image .Chart.AppVersion) }}
{{- end }}

{{/* Managed clusters add a suffix to their version, and Argo CD may leave out the patch. */}}
{{- define "lsmos.kubeSchedulerImage" -}}
{{- $version := semver .Capabilities.KubeVersion.Version -}}
{{- $tag := printf "v%d.%d.%d" $version.Major $version.Minor $version.Patch -}}
{{ include "lsmos.imageFields" (list .Values.kubeScheduler.image $tag) }}
{{- end }}

{{- define "lsmos.placement" -}}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with index $.Values $field }}
{{ $field }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- $context := .Values.podSecurityContext | default dict }}
{{- /* OpenShift assigns these, and refuses any others. */}}
{{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
{{- $context = omit $context "runAsUser" "runAsGroup" }}
{{- end }}
securityContext:
  {{- toYaml $context | nindent 2 }}
{{- end }}

{{/* Takes the verbs. */}}
{{- define "lsmos.readingRules" -}}
{{- $verbs := join ", " . -}}
- apiGroups: [""]
  resources: [nodes, pods, namespaces, persistentvolumeclaims, persistentvolumes]
  verbs: [{{ $verbs }}]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
  verbs: [{{ $verbs }}]
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [{{ $verbs }}]}
- {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [{{ $verbs }}]}
- {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [{{ $verbs }}]}
- {apiGroups: [lsmos.io], resources: [schedulingpolicies], verbs: [{{ $verbs }}]}
{{- end }}

{{/* placeOn, as kubectl -l takes it. */}}
{{- define "lsmos.nodeSelector" -}}
{{- $terms := list }}
{{- range $key, $value := .Values.placeOn }}
{{- $terms = append $terms (printf "%s=%s" $key $value) }}
{{- end }}
{{- join "," $terms }}
{{- end }}
