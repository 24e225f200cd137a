# Three regions, each with a few prepaid nodes and an on-demand pool above them.
apiVersion: lsmos.io/v1alpha1
kind: Fleet
autoscaler: {bootTime: 90s, idleTimeout: 10m, scaleDownBelow: 50%}
pools:
  - name: us-prepaid
    min: 4
    max: 4
    allocatable: &size {cpu: "16", memory: 64Gi}
    overhead: &daemons {cpu: 400m, memory: 1Gi, pods: "4"}
    labels: &us {topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1a}
    annotations: &prepaid {lsmos.io/billing: prepaid}
  - name: eu-prepaid
    min: 3
    max: 3
    allocatable: *size
    overhead: *daemons
    labels: &eu {topology.kubernetes.io/region: eu-west-1, topology.kubernetes.io/zone: eu-west-1a}
    annotations: *prepaid
  - name: jp-prepaid
    min: 2
    max: 2
    allocatable: *size
    overhead: *daemons
    labels: &jp {topology.kubernetes.io/region: ap-northeast-1, topology.kubernetes.io/zone: ap-northeast-1a}
    annotations: *prepaid
  - name: us-on-demand
    allocatable: *size
    overhead: *daemons
    labels: *us
    annotations: {lsmos.io/hourly-price: "0.77"}
  - name: eu-on-demand
    allocatable: *size
    overhead: *daemons
    labels: *eu
    annotations: {lsmos.io/hourly-price: "0.86"}
  - name: jp-on-demand
    allocatable: *size
    overhead: *daemons
    labels: *jp
    annotations: {lsmos.io/hourly-price: "0.99"}
