# A pod with two claims that wait for it: one has a volume to reserve, and one needs a new one.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: delayed}
provisioner: example.com/disks
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: small}
spec:
  storageClassName: delayed
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  hostPath: {path: /data}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: small}
spec: {storageClassName: delayed, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: large}
spec: {storageClassName: delayed, accessModes: [ReadWriteOnce], resources: {requests: {storage: 9Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: database}
spec:
  schedulerName: lsmos
  schedulingGates: [{name: until-the-volume-is-available}]
  containers: [{name: app, image: app}]
  volumes:
    - {name: small, persistentVolumeClaim: {claimName: small}}
    - {name: large, persistentVolumeClaim: {claimName: large}}
