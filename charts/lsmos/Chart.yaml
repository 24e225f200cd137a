apiVersion: v2
name: lsmos
description: A Kubernetes scheduler that puts each pod where it adds least to the bill, and says why
type: application
version: 0.1.0
appVersion: 0.1.0
# The extender is a sidecar container, and kube-scheduler has had /readyz since 1.31.
kubeVersion: ">=1.31.0-0"
keywords: [scheduler, cost]
annotations:
  artifacthub.io/license: Apache-2.0
