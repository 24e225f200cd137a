# Three nodes whose services would fit on two, for `lsmos consolidate --cluster`.
apiVersion: v1
kind: Node
metadata:
  name: a
  annotations: {lsmos.io/hourly-price: "0.38"}
status:
  capacity: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: b
  annotations: {lsmos.io/hourly-price: "0.38"}
status:
  capacity: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: c
  annotations: {lsmos.io/hourly-price: "0.38"}
status:
  capacity: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: v1
kind: Pod
metadata:
  name: api-1
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api, uid: api, controller: true}]
spec:
  schedulerName: lsmos
  nodeName: a
  containers: [{name: api, image: api, resources: {requests: {cpu: "3", memory: 4Gi}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}]
spec:
  schedulerName: lsmos
  nodeName: a
  containers: [{name: web, image: web, resources: {requests: {cpu: "2", memory: 4Gi}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: search-1
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: search, uid: search, controller: true}]
spec:
  schedulerName: lsmos
  nodeName: b
  containers: [{name: search, image: search, resources: {requests: {cpu: "2", memory: 4Gi}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-2
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}]
spec:
  schedulerName: lsmos
  nodeName: b
  containers: [{name: web, image: web, resources: {requests: {cpu: "2", memory: 4Gi}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: cache-1
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cache, uid: cache, controller: true}]
spec:
  schedulerName: lsmos
  nodeName: c
  containers: [{name: cache, image: cache, resources: {requests: {cpu: "1", memory: 4Gi}}}]
  volumes: [{name: data, emptyDir: {}}]
