# scheduler: lsmos schedules.
# extender:  a stock kube-scheduler schedules, and lsmos chooses among the nodes that it offers.
# fallback:  a stock kube-scheduler alone, for when lsmos must be taken out in a hurry.
mode: scheduler

# What pods put in spec.schedulerName. It also names the Lease.
schedulerName: lsmos

# The labels of the nodes that this release places pods on, such as {pool: batch}. Empty is all nodes.
# (nodeSelector, below, says where lsmos itself runs.)
placeOn: {}

# One leads, and the others stand by.
replicas: 2

image:
  repository: lsmos
  # Defaults to the chart's appVersion.
  tag: ""
  # Wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The spec of the default SchedulingPolicy. If set, it wins over one named `default` in the cluster.
policy: {}
#  preset: cost
#  prices:
#    - match: {example.com/pool: reserved}
#      billing: prepaid
#    - match: {node.kubernetes.io/instance-type: m5.2xlarge}
#      hourly: 0.384

crd:
  # Turn off for every release in a cluster but the first. An uninstall leaves the CRD in place.
  install: true

# text or json.
logFormat: text

# More arguments for lsmos, such as --verbose.
extraArgs: []

# Enough for 5,000 nodes and 150,000 pods, and for about 500 binds a second.
# There is no memory limit: a scheduler that outgrew one would stop the cluster from growing.
resources:
  requests: {cpu: 100m, memory: 128Mi}

# For the extender and fallback modes.
kubeScheduler:
  image:
    repository: registry.k8s.io/kube-scheduler
    # Defaults to the cluster's version.
    tag: ""
    digest: ""
    pullPolicy: IfNotPresent
  # The share of the nodes that lsmos is offered. 0 is kube-scheduler's default: all of 100 nodes,
  # falling to a tenth of 5,000. 100 finds the cheapest node in a large cluster too, more slowly.
  percentageOfNodesToScore: 0
  # Gives each pod the lsmos.io/decision annotation, and takes up to a tenth off the rate.
  bindThroughLsmos: false
  # Calls a second to the API server. kube-scheduler's own default is 50.
  qps: 1000
  extraArgs: []
  # It takes about 25 MiB for each 1,000 pods, so raise this in a large cluster.
  resources:
    requests: {cpu: 100m, memory: 256Mi}

routing:
  # Gives schedulerName to the new pods of each namespace labelled lsmos.io/scheduler=<schedulerName>.
  # Needs MutatingAdmissionPolicy, which is off by default in Kubernetes 1.34.
  enabled: false

consolidate:
  # Runs `lsmos consolidate --apply` as a CronJob, under an account of its own. It evicts pods.
  enabled: false
  schedule: "17 * * * *"
  # The most nodes that one run empties.
  maxNodes: 5
  # Defaults to the scheduler's. A run takes about 5 MiB for each 1,000 pods.
  resources: {}
  # Such as --include-karpenter or --timeout=15m.
  extraArgs: []

serviceMonitor:
  # Needs the Prometheus Operator.
  enabled: false
  interval: 30s
  labels: {}

alerts:
  # A PrometheusRule over what the serviceMonitor scrapes.
  enabled: false
  # Alerts once the nodes cost more than this an hour. 0 is half as much again as the past week's peak.
  hourlySpend: 0
  labels: {}

dashboard:
  # A ConfigMap for Grafana's sidecar, which looks for this label by default.
  enabled: false
  labels: {grafana_dashboard: "1"}

# Defaults to a class of the chart's own, with the highest priority outside the system's.
priorityClassName: ""

podDisruptionBudget:
  enabled: true

nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# Defaults to replicas on different nodes and, where possible, in different zones.
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# Defaults to the release's name, with lsmos- in front unless lsmos is in it already.
fullnameOverride: ""
