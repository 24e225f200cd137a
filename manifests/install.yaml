# Made by `cargo generate` from the chart, with mode=scheduler.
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
# Source: lsmos/templates/crd.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  name: schedulingpolicies.lsmos.io
spec:
  group: lsmos.io
  names:
    kind: SchedulingPolicy
    plural: schedulingpolicies
    singular: schedulingpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .status.adaptive.message
      name: Tuning
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: How lsmos ranks the nodes that a pod fits on, and what those
          nodes cost.
        properties:
          spec:
            description: Every field is optional.
            properties:
              adaptive:
                description: Has lsmos tune this policy by replaying recent work.
                  It reports in the status, and never writes the spec.
                nullable: true
                properties:
                  goal:
                    description: The measure to improve. The default is bill.
                    enum:
                    - bill
                    - wait
                    - makespan
                    - effectiveness
                    - null
                    nullable: true
                    type: string
                  interval:
                    description: The time between two looks at the workload. The default
                      is 10m.
                    nullable: true
                    type: string
                  mode:
                    default: "off"
                    description: off, which is the default; recommend, which only
                      reports; or apply.
                    enum:
                    - "off"
                    - recommend
                    - apply
                    - false
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              bootTime:
                description: What a job that is held for its deadline allows for a
                  node to boot. The default is 5m.
                nullable: true
                type: string
              disabledGuards:
                description: Guards to switch off.
                items:
                  enum:
                  - health
                  - preference
                  - accelerator
                  - spread
                  - spot
                  - home
                  type: string
                nullable: true
                type: array
              front:
                description: How the Pareto front is found.
                nullable: true
                properties:
                  method:
                    description: Changes the speed and never the placement. The default
                      is lsh.
                    enum:
                    - lsh
                    - kmeans
                    - kung
                    - null
                    nullable: true
                    type: string
                type: object
              headroomFallback:
                description: 'With objectives: ranks by headroom where packing would
                  do harm or no good, as the cost preset does.'
                nullable: true
                type: boolean
              longRun:
                description: The weights within the objective longRunCost.
                nullable: true
                properties:
                  overhang:
                    description: The toll for room that outlasts a job. The default
                      is 0.3.
                    format: double
                    maximum: 1
                    minimum: 0
                    nullable: true
                    type: number
                  vacancy:
                    description: How much more it costs to keep a full node alive
                      than one with room. The default is 1.
                    format: double
                    maximum: 1
                    minimum: 0
                    nullable: true
                    type: number
                  youth:
                    description: The toll for a young node. The default is 0.1.
                    format: double
                    maximum: 1
                    minimum: 0
                    nullable: true
                    type: number
                type: object
              objectives:
                description: The objectives to rank on, in place of a preset. Budgets
                  apply in this order.
                items:
                  properties:
                    name:
                      enum:
                      - cost
                      - longRunCost
                      - carbon
                      - cpuLeft
                      - memoryLeft
                      - cpuLoad
                      - memoryLoad
                      - stranding
                      - headroom
                      type: string
                    weight:
                      description: This objective's say in the distance to the ideal
                        point. The default is 1.
                      format: double
                      maximum: 1000000
                      minimum: 0
                      nullable: true
                      type: number
                    within:
                      description: Keeps only the nodes within this percentage of
                        the best value, such as 2%.
                      nullable: true
                      pattern: ^[0-9]*\.?[0-9]+ ?%$
                      type: string
                  required:
                  - name
                  type: object
                minItems: 1
                nullable: true
                type: array
              preset:
                description: A ready list of objectives. The default is cost.
                enum:
                - cost
                - balanced
                - headroom
                - carbon
                - null
                nullable: true
                type: string
              prices:
                description: Price rules. Each field of a node's price comes from
                  the first matching rule that sets it. Only those of the policy named
                  default count.
                items:
                  properties:
                    billing:
                      description: 'node: paid while it runs. use: a pod pays for
                        its share. prepaid: a pod adds nothing.'
                      enum:
                      - node
                      - use
                      - prepaid
                      - null
                      nullable: true
                      type: string
                    carbon:
                      description: The grams of CO2e in a kWh. The default is 475.
                      nullable: true
                      properties:
                        column:
                          description: The heading over the values, if it is not clear.
                          nullable: true
                          type: string
                        configMap:
                          description: A ConfigMap that holds a CSV of times and values.
                            Its changes apply at once.
                          nullable: true
                          properties:
                            key:
                              description: Needed only if it has several.
                              nullable: true
                              type: string
                            name:
                              type: string
                            namespace:
                              type: string
                          required:
                          - name
                          - namespace
                          type: object
                        file:
                          description: Such a CSV, from the folder of the policy.
                            Only a policy that is itself a file can name one.
                          nullable: true
                          type: string
                        scale:
                          description: A factor on every value, such as an exchange
                            rate. The default is 1.
                          format: double
                          maximum: 1000000
                          minimum: 0
                          nullable: true
                          type: number
                        value:
                          description: One value for all times.
                          format: double
                          nullable: true
                          type: number
                      type: object
                    discount:
                      description: Comes off a price from a rule, or a guess, such
                        as 15%.
                      nullable: true
                      pattern: ^[0-9]*\.?[0-9]+ ?%$
                      type: string
                    electricity:
                      description: The price of a MWh, which is paid on top of the
                        node's price.
                      nullable: true
                      properties:
                        column:
                          description: The heading over the values, if it is not clear.
                          nullable: true
                          type: string
                        configMap:
                          description: A ConfigMap that holds a CSV of times and values.
                            Its changes apply at once.
                          nullable: true
                          properties:
                            key:
                              description: Needed only if it has several.
                              nullable: true
                              type: string
                            name:
                              type: string
                            namespace:
                              type: string
                          required:
                          - name
                          - namespace
                          type: object
                        file:
                          description: Such a CSV, from the folder of the policy.
                            Only a policy that is itself a file can name one.
                          nullable: true
                          type: string
                        scale:
                          description: A factor on every value, such as an exchange
                            rate. The default is 1.
                          format: double
                          maximum: 1000000
                          minimum: 0
                          nullable: true
                          type: number
                        value:
                          description: One value for all times.
                          format: double
                          nullable: true
                          type: number
                      type: object
                    generated:
                      description: Marks a rule that `lsmos prices` wrote, and may
                        replace.
                      nullable: true
                      type: boolean
                    hourly:
                      description: The price of the whole node for an hour, in any
                        one currency.
                      format: double
                      minimum: 0
                      nullable: true
                      type: number
                    match:
                      additionalProperties:
                        type: string
                      description: Labels that a node must have. Empty or absent matches
                        every node.
                      nullable: true
                      type: object
                    rates:
                      description: 'In place of hourly: prices for what the node has
                        allocatable.'
                      nullable: true
                      properties:
                        cpu:
                          format: double
                          minimum: 0
                          nullable: true
                          type: number
                        gpu:
                          description: For an accelerator of any kind.
                          format: double
                          minimum: 0
                          nullable: true
                          type: number
                        memory:
                          description: For a GiB.
                          format: double
                          minimum: 0
                          nullable: true
                          type: number
                      type: object
                    spotHourly:
                      description: In place of hourly, on a spot node.
                      format: double
                      minimum: 0
                      nullable: true
                      type: number
                    spotRates:
                      description: In place of those, on a spot node.
                      nullable: true
                      properties:
                        cpu:
                          format: double
                          minimum: 0
                          nullable: true
                          type: number
                        gpu:
                          description: For an accelerator of any kind.
                          format: double
                          minimum: 0
                          nullable: true
                          type: number
                        memory:
                          description: For a GiB.
                          format: double
                          minimum: 0
                          nullable: true
                          type: number
                      type: object
                    tariff:
                      description: Factors on the price by local time of day. Outside
                        every window the factor is 1.
                      items:
                        properties:
                          factor:
                            format: double
                            maximum: 1000000
                            minimum: 0
                            type: number
                          from:
                            description: A local time, such as "22:00".
                            type: string
                          to:
                            description: A local time. One before `from` is on the
                              next day.
                            type: string
                        required:
                        - factor
                        - from
                        - to
                        type: object
                      nullable: true
                      type: array
                    timeZone:
                      description: An IANA time zone, such as Europe/Dublin. The default
                        follows from the cloud region.
                      nullable: true
                      type: string
                    watts:
                      description: What the whole node draws in use. The default is
                        5 for each CPU and 300 for each accelerator.
                      format: double
                      maximum: 1000000
                      minimum: 0
                      nullable: true
                      type: number
                  type: object
                nullable: true
                type: array
              queueOrder:
                description: Classes of jobs, and for how long each lets others of
                  its priority go first. A job is of the nearest class.
                items:
                  properties:
                    cpu:
                      description: What a typical job requests, over all the pods
                        of its gang.
                      x-kubernetes-int-or-string: true
                    duration:
                      description: How long a typical job runs, such as 90m.
                      type: string
                    name:
                      description: Only for people.
                      nullable: true
                      type: string
                    yields:
                      description: A job of this class is queued as if it came this
                        much later, up to 7d. It still starts at once if there is
                        room.
                      nullable: true
                      type: string
                  required:
                  - cpu
                  - duration
                  type: object
                maxItems: 64
                nullable: true
                type: array
              timeline:
                description: Keeps small pods in the home region, and sends large
                  jobs to where it is night.
                nullable: true
                properties:
                  homeRegion:
                    description: The value of topology.kubernetes.io/region where
                      small pods stay.
                    nullable: true
                    type: string
                  threshold:
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                    description: A pod is small if it requests less than each of these.
                      The default is 4 CPUs.
                    type: object
                type: object
            type: object
            x-kubernetes-validations:
            - message: set preset or objectives, not both
              rule: '!has(self.preset) || !has(self.objectives)'
          status:
            nullable: true
            properties:
              adaptive:
                description: 'Under spec.adaptive: the mix of work, the settings that
                  lsmos recommends for it, the evidence, and what is in force.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
              conditions:
                default: []
                description: Ready says whether the policy is in force and, if not,
                  which field is at fault.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
            type: object
        title: SchedulingPolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}

---
# Source: lsmos/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "lsmos"
  labels:
    app.kubernetes.io/name: lsmos
    app.kubernetes.io/instance: "lsmos"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [nodes, pods, namespaces, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list, watch]}
  - {apiGroups: [lsmos.io], resources: [schedulingpolicies], verbs: [list, watch]}
  - {apiGroups: [lsmos.io], resources: [schedulingpolicies/status], verbs: [patch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  - {apiGroups: [""], resources: [pods/binding], verbs: [create]}
  # To find out whether a bind landed, and to preempt.
  - {apiGroups: [""], resources: [pods], verbs: [get, delete]}
  - {apiGroups: [""], resources: [pods/status, persistentvolumeclaims, persistentvolumes], verbs: [patch]}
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
  name: "lsmos"
  labels:
    app.kubernetes.io/name: lsmos
    app.kubernetes.io/instance: "lsmos"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "lsmos"}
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
  # Series of prices and carbon, learned durations, and the history of tuning.
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["lsmos-durations", "lsmos-tuning"]
    verbs: [create, patch]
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
# Source: lsmos/templates/metrics.yaml
apiVersion: v1
kind: Service
metadata:
  namespace: "lsmos"
  name: "lsmos"
  labels:
    app.kubernetes.io/name: lsmos
    app.kubernetes.io/instance: "lsmos"
    app.kubernetes.io/version: "0.1.0"
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: lsmos
    app.kubernetes.io/instance: "lsmos"
  ports:
    - {name: metrics, port: 10270, targetPort: metrics, protocol: TCP}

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
        - name: lsmos
          image: "lsmos:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --listen=:10270
            - --scheduler-name=lsmos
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
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
