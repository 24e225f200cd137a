# A service and a job for lsmos. Afterwards, each pod's lsmos.io/decision annotation says why its node won.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      schedulerName: lsmos
      containers:
        - name: web
          image: registry.k8s.io/pause:3.10.1
          resources:
            requests: {cpu: 100m, memory: 64Mi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: report
spec:
  template:
    metadata:
      annotations:
        lsmos.io/expected-duration: 1m
    spec:
      schedulerName: lsmos
      restartPolicy: Never
      containers:
        - name: report
          image: docker.io/library/busybox:1.37
          command: [sleep, "60"]
          resources:
            requests: {cpu: 500m, memory: 64Mi}
