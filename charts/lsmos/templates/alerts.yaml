{{- if and (.Values.alerts).enabled (ne .Values.mode "fallback") }}
{{- if not .Values.serviceMonitor.enabled }}
{{- fail "alerts.enabled needs serviceMonitor.enabled, whose series the alerts select" }}
{{- end }}
{{- $name := include "lsmos.fullname" . }}
{{- $ours := printf "namespace=%q,job=%q" .Release.Namespace $name }}
{{- $by := "by (namespace, job)" }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  namespace: {{ quote .Release.Namespace }}
  name: {{ quote $name }}
  labels: {{ merge (include "lsmos.labels" . | fromYaml) (.Values.alerts.labels | default dict) | toJson }}
spec:
  groups:
    - name: {{ quote $name }}
      rules:
        - alert: LsmosNotReady
          expr: absent(lsmos_ready{ {{- $ours -}} } == 1)
          for: 5m
          labels: {severity: critical}
          annotations: {summary: No copy of lsmos has a current view of the cluster.}
        {{- if eq .Values.mode "scheduler" }}
        - alert: LsmosNoLeader
          expr: absent(leader_election_master_status{ {{- $ours -}} } == 1)
          for: 2m
          labels: {severity: critical}
          annotations: {summary: "No copy of lsmos holds the Lease, so no pod is bound."}
        - alert: LsmosPodsPending
          expr: >-
            sum {{ $by }} (
              scheduler_pending_pods{ {{- $ours }},queue=~"active|backoff|unschedulable"}
              and on (instance) leader_election_master_status{ {{- $ours -}} } == 1
            ) > 0
          for: 30m
          labels: {severity: warning}
          annotations: {summary: There have been pods without a node for half an hour.}
        - alert: LsmosBindErrors
          expr: >-
            sum {{ $by }} (rate(scheduler_schedule_attempts_total{ {{- $ours }},result="error"}[5m]))
            > 0.05 * sum {{ $by }} (rate(scheduler_schedule_attempts_total{ {{- $ours }},result!="unschedulable"}[5m]))
          for: 10m
          labels: {severity: warning}
          annotations: {summary: Over 5% of binds fail.}
        - alert: LsmosSlow
          expr: >-
            histogram_quantile(0.99, sum by (namespace, job, le) (
              rate(scheduler_scheduling_attempt_duration_seconds_bucket{ {{- $ours -}} }[5m])
            )) > 1
          for: 10m
          labels: {severity: warning}
          annotations: {summary: Over 1% of attempts take more than a second.}
        {{- end }}
        - alert: LsmosStaleSeries
          expr: max by (namespace, job, reason) (lsmos_stale_series{ {{- $ours -}} }) > 0
          for: 1h
          labels: {severity: warning}
          annotations: {summary: A series of electricity prices or carbon has ended or is missing.}
        - alert: LsmosSpendHigh
          expr: >-
            max {{ $by }} (lsmos_hourly_spend{ {{- $ours -}} }) >
            {{- with .Values.alerts.hourlySpend }} {{ . }}
            {{- else }} 1.5 * max {{ $by }} (max_over_time(lsmos_hourly_spend{ {{- $ours -}} }[7d] offset 6h))
            {{- end }}
          for: 30m
          labels: {severity: warning}
          annotations: {summary: The nodes cost more an hour than they should.}
{{- end }}
