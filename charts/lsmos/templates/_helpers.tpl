{{- define "lsmos.fullname" -}}
{{- $default := ternary .Release.Name (printf "%s-lsmos" .Release.Name) (contains "lsmos" .Release.Name) }}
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

{{/* Managed clusters add a suffix to their version, which no image has. */}}
{{- define "lsmos.kubeSchedulerImage" -}}
{{- $version := regexFind "[0-9]+\\.[0-9]+\\.[0-9]+" .Capabilities.KubeVersion.Version -}}
{{ include "lsmos.imageFields" (list .Values.kubeScheduler.image (printf "v%s" $version)) }}
{{- end }}

{{- define "lsmos.placement" -}}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with index $.Values $field }}
{{ $field }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- end }}
