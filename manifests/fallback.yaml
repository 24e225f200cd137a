# Made by `cargo generate` from the chart, with mode=fallback,crd.install=false.
apiVersion: v1
kind: Namespace
metadata:
  name: lsmos
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
# Source: lsmos/templates/priorityclass.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: "lsmos"
  labels:
    app.kubernetes.io/name: lsmos
    app.kubernetes.io/instance: "lsmos"
    app.kubernetes.io/version: "0.1.0"
value: 1000000000
description: For the lsmos scheduler itself, which its pods must not be able to preempt.

---
# Source: lsmos/templates/pdb.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "lsmos"
  name: "lsmos"
  labels:
    app.kubernetes.io/name: lsmos
    app.kubernetes.io/instance: "lsmos"
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: lsmos
      app.kubernetes.io/instance: "lsmos"

---
# Source: lsmos/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "lsmos"
  name: "lsmos"
  labels:
    app.kubernetes.io/name: lsmos
    app.kubernetes.io/instance: "lsmos"
    app.kubernetes.io/version: "0.1.0"
---
# Source: lsmos/templates/scheduler-name.yaml
# Grants nothing. While it exists, Helm refuses a second release that would answer to the same name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "lsmos:scheduler-name:lsmos"
  labels:
    app.kubernetes.io/name: lsmos
    app.kubernetes.io/instance: "lsmos"
    app.kubernetes.io/version: "0.1.0"

---
# Source: lsmos/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "lsmos:kube-scheduler"
  labels:
    app.kubernetes.io/name: lsmos
    app.kubernetes.io/instance: "lsmos"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects: [{"kind":"ServiceAccount","name":"lsmos","namespace":"lsmos"}]
---
# Source: lsmos/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "lsmos:volume-scheduler"
  labels:
    app.kubernetes.io/name: lsmos
    app.kubernetes.io/instance: "lsmos"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects: [{"kind":"ServiceAccount","name":"lsmos","namespace":"lsmos"}]

---
# Source: lsmos/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "lsmos"
  name: "lsmos"
  labels:
    app.kubernetes.io/name: lsmos
    app.kubernetes.io/instance: "lsmos"
    app.kubernetes.io/version: "0.1.0"
rules:
  # RBAC cannot limit a creation to one name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["lsmos"]
    verbs: [get, update]
---
# Source: lsmos/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "lsmos"
  name: "lsmos"
  labels:
    app.kubernetes.io/name: lsmos
    app.kubernetes.io/instance: "lsmos"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "lsmos"}
subjects: [{"kind":"ServiceAccount","name":"lsmos","namespace":"lsmos"}]
---
# Source: lsmos/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "lsmos"
  name: "lsmos"
  labels:
    app.kubernetes.io/name: lsmos
    app.kubernetes.io/instance: "lsmos"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/instance: lsmos
      app.kubernetes.io/name: lsmos
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: lsmos
        app.kubernetes.io/name: lsmos
        app.kubernetes.io/version: 0.1.0
      annotations:
        lsmos.io/kube-scheduler.yaml: |-
          apiVersion: kubescheduler.config.k8s.io/v1
          kind: KubeSchedulerConfiguration
          profiles:
            - schedulerName: "lsmos"
          # The Lease of `lsmos run`, so that one leader remains while the mode changes.
          leaderElection:
            leaderElect: true
            resourceNamespace: "lsmos"
            resourceName: "lsmos"
          clientConnection:
            qps: 1000
            burst: 1000
          percentageOfNodesToScore: 0
    spec:
      serviceAccountName: "lsmos"
      priorityClassName: "lsmos"
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/instance: lsmos
              app.kubernetes.io/name: lsmos
        - topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/instance: lsmos
              app.kubernetes.io/name: lsmos
      containers:
        - name: kube-scheduler
          image: "registry.k8s.io/kube-scheduler:v1.34.3"
          imagePullPolicy: IfNotPresent
          command: [kube-scheduler]
          args:
            - --config=/etc/lsmos/kube-scheduler.yaml
            # Spares it the right to read a ConfigMap in kube-system. Its metrics still take tokens.
            - --authentication-skip-lookup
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
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
      volumes:
        - name: config
          downwardAPI:
            items:
              - path: kube-scheduler.yaml
                fieldRef: {apiVersion: v1, fieldPath: "metadata.annotations['lsmos.io/kube-scheduler.yaml']"}
