{{- define "lsmos.container" -}}
name: lsmos
{{ include "lsmos.image" . }}
args:
  {{- if eq .Values.mode "extender" }}
  - extender
  - --listen=127.0.0.1:10271
  - --metrics-listen=:10270
  {{- else }}
  - run
  - --listen=:10270
  {{- end }}
  - --scheduler-name={{ .Values.schedulerName }}
  {{- if eq .Values.logFormat "json" }}
  - --log-format=json
  {{- end }}
  {{- range .Values.extraArgs }}
  - {{ quote . }}
  {{- end }}
{{- if or .Values.policy .Values.placeOn }}
# Not arguments, so that `kubectl exec … lsmos explain` uses them too.
env:
  {{- if .Values.policy }}
  - {name: LSMOS_POLICY, value: /etc/lsmos/policy.yaml}
  {{- end }}
  {{- with include "lsmos.nodeSelector" . }}
  - {name: LSMOS_NODE_SELECTOR, value: {{ quote . }}}
  {{- end }}
{{- end }}
{{- if .Values.policy }}
volumeMounts:
  - {name: config, mountPath: /etc/lsmos, readOnly: true}
{{- end }}
ports:
  - {name: metrics, containerPort: 10270, protocol: TCP}
startupProbe:
  httpGet: {path: /readyz, port: metrics}
  periodSeconds: 1
  timeoutSeconds: 5
  failureThreshold: 600
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  periodSeconds: 2
  timeoutSeconds: 5
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  timeoutSeconds: 5
terminationMessagePolicy: FallbackToLogsOnError
resources:
  {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  {{- toYaml .Values.securityContext | nindent 2 }}
{{- end }}

{{- define "lsmos.kubeSchedulerContainer" -}}
name: kube-scheduler
{{ include "lsmos.kubeSchedulerImage" . }}
command: [kube-scheduler]
args:
  - --config=/etc/lsmos/kube-scheduler.yaml
  # Spares it the right to read a ConfigMap in kube-system. Its metrics still take tokens.
  - --authentication-skip-lookup
  {{- if eq .Values.logFormat "json" }}
  - --logging-format=json
  {{- end }}
  {{- range .Values.kubeScheduler.extraArgs }}
  - {{ quote . }}
  {{- end }}
volumeMounts:
  - {name: config, mountPath: /etc/lsmos, readOnly: true}
ports:
  - {name: https, containerPort: 10259, protocol: TCP}
readinessProbe:
  httpGet: {path: /readyz, port: https, scheme: HTTPS}
  periodSeconds: 2
  timeoutSeconds: 5
livenessProbe:
  httpGet: {path: /livez, port: https, scheme: HTTPS}
  initialDelaySeconds: 10
  timeoutSeconds: 15
  failureThreshold: 8
terminationMessagePolicy: FallbackToLogsOnError
resources:
  {{- toYaml .Values.kubeScheduler.resources | nindent 2 }}
securityContext:
  {{- toYaml .Values.securityContext | nindent 2 }}
{{- end }}
