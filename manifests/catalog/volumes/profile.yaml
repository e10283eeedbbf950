# Who holds how many bytes of which storage: each claim, and each volume that no claim is bound to.
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: volumes
spec:
  targetGVKs: [{kind: PersistentVolumeClaim}, {kind: PersistentVolume}]
  attributes:
    - name: bytes
      type: quantity
      path: >-
        cel:object.?status.?capacity.?storage.or(object.spec.?capacity.?storage)
          .or(object.spec.?resources.?requests.?storage)
    - {name: storageClass, path: $.spec.storageClassName, type: string, optional: true}
    - {name: accessModes, path: $.spec.accessModes, type: list}
    - {name: phase, path: $.status.phase, type: string, optional: true}
    - {name: volume, path: $.spec.volumeName, type: string, optional: true}
    - {name: owner, path: "cel:owner.kind + '/' + owner.name", type: string}
    - {name: team, path: "cel:namespaceObject.?metadata.?labels.?team", type: string, optional: true}
    - {name: namespaceLabels, path: "cel:namespaceObject.?metadata.?labels", type: map, optional: true}
  metrics:
    - {name: bytes, path: bytes, labels: [team, storageClass]}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: volumes
spec:
  profileRef: volumes
  resourceRules:
    - gvk: {version: v1, kind: PersistentVolumeClaim}
    - gvk: {version: v1, kind: PersistentVolume}
      matchPolicy: object.?status.?phase.orValue('') != 'Bound'
