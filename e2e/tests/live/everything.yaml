# Every field of a node and of a pod's spec that lsmos reads, each with a value of its own.
apiVersion: v1
kind: Node
metadata:
  name: node
  labels: {empty: "", zone: a}
  annotations: {lsmos.io/hourly-price: "0.5", lsmos.io/time-zone: Asia/Tokyo}
spec:
  providerID: aws:///eu-west-1a/i-0
  unschedulable: true
  taints: [{key: k1, value: v1, effect: NoSchedule}, {key: k2, effect: NoExecute}]
status:
  capacity: {cpu: "9"}
  allocatable: {cpu: 3500m, memory: 1Gi, example.com/gpu: "2"}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: low}
value: -5
preemptionPolicy: Never
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: sandbox
overhead: {podFixed: {cpu: 10m}}
---
apiVersion: v1
kind: Pod
metadata: {name: leaving}
spec:
  nodeName: node
  hostNetwork: true
  hostUsers: true
  volumes: [{name: scratch, emptyDir: {}}]
  containers: [{name: app, image: app, volumeMounts: [{name: scratch, mountPath: /scratch}]}]
---
apiVersion: v1
kind: Pod
metadata:
  name: pending
  labels: {app: web}
  annotations: {lsmos.io/policy: batch}
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: job, uid: job-uid, controller: true}]
spec:
  schedulerName: lsmos
  priorityClassName: low
  runtimeClassName: sandbox
  restartPolicy: Never
  activeDeadlineSeconds: 77
  schedulingGates: [{name: one}, {name: two}]
  resourceClaims: [{name: gpu, resourceClaimName: gpu}]
  resources: {requests: {cpu: "4"}}
  nodeSelector: {disk: ssd, empty: ""}
  initContainers: [{name: sidecar, image: app, restartPolicy: Always}]
  containers:
    - name: app
      image: app
      resources: {requests: {cpu: "1", memory: 2Gi}, limits: {cpu: "2"}}
      ports: [{containerPort: 1, hostPort: 2, hostIP: 127.0.0.3, protocol: UDP}, {containerPort: 4}]
  tolerations: [{key: k, operator: Equal, value: v, effect: NoSchedule}, {operator: Exists}]
  topologySpreadConstraints:
    - topologyKey: zone
      maxSkew: 2
      minDomains: 3
      whenUnsatisfiable: DoNotSchedule
      nodeAffinityPolicy: Ignore
      nodeTaintsPolicy: Honor
      matchLabelKeys: [revision]
      labelSelector: {matchLabels: {tier: spread}}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{key: size, operator: In, values: [small, ""]}]
          - matchFields: [{key: metadata.name, operator: NotIn, values: [other]}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 5, preference: {matchExpressions: [{key: fast, operator: Exists}]}}
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: rack, namespaces: [one, two], namespaceSelector: {}}
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 6, podAffinityTerm: {topologyKey: row, labelSelector: {}}}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: host
          labelSelector: {matchExpressions: [{key: tier, operator: NotIn, values: [db]}]}
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 7, podAffinityTerm: {topologyKey: hall}}
  volumes:
    - {name: claim, persistentVolumeClaim: {claimName: data}}
    - {name: host, hostPath: {path: /data}}
    - {name: scratch, emptyDir: {}}
    - {name: socket, emptyDir: {medium: Memory}}
    - {name: aws, awsElasticBlockStore: {volumeID: aws-id, readOnly: true}}
    - {name: azure, azureDisk: {diskName: name, diskURI: "https://disk.example/id", readOnly: true}}
    - {name: cinder, cinder: {volumeID: cinder-id, readOnly: true}}
    - {name: gce, gcePersistentDisk: {pdName: gce-id, readOnly: true}}
    - {name: portworx, portworxVolume: {volumeID: portworx-id, readOnly: true}}
    - {name: iscsi, iscsi: {targetPortal: portal, iqn: "iqn.2001-04.com.example:id", lun: 0, readOnly: true}}
    - {name: rbd, rbd: {monitors: [m1, m2], image: rbd-id, pool: pool, readOnly: true}}
    - name: ephemeral
      ephemeral:
        volumeClaimTemplate:
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
