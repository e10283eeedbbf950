# Who runs which image: a row for each container of each workload.
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: images
spec:
  targetGVKs:
    - {group: apps, kind: Deployment}
    - {group: apps, kind: StatefulSet}
    - {group: apps, kind: DaemonSet}
    - {group: apps, kind: ReplicaSet}
    - {group: batch, kind: CronJob}
    - {group: batch, kind: Job}
    - {kind: Pod}
  forEach: {path: "cel:containers(object)", key: "cel:item.name"}
  attributes:
    - {name: image, path: "cel:item.image", type: string}
    - {name: registry, path: "cel:image(item.image).registry()", type: string}
    - {name: repository, path: "cel:image(item.image).repository()", type: string}
    - {name: tag, path: "cel:image(item.image).tag()", type: string}
    - {name: digest, path: "cel:image(item.image).digest()", type: string}
    - {name: owner, path: "cel:owner.kind + '/' + owner.name", type: string}
    - {name: team, path: "cel:namespaceObject.?metadata.?labels.?team", type: string, optional: true}
    - {name: namespaceLabels, path: "cel:namespaceObject.?metadata.?labels", type: map, optional: true}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: images
spec:
  profileRef: images
  # What one of these kinds controls is left to its controller's row. `skipOwned` would also drop
  # what an operator makes, such as the StatefulSet of a Prometheus or the ReplicaSet of a Rollout.
  resourceRules:
    - gvk: {group: apps, version: v1, kind: Deployment}
    - gvk: {group: apps, version: v1, kind: StatefulSet}
    - gvk: {group: apps, version: v1, kind: DaemonSet}
    - gvk: {group: batch, version: v1, kind: CronJob}
    - gvk: {group: apps, version: v1, kind: ReplicaSet}
      matchPolicy: >-
        !object.metadata.?ownerReferences.orValue([]).exists(o,
          o.?controller.orValue(false) && o.apiVersion == 'apps/v1')
        && object.spec.?replicas.orValue(1) > 0
    - gvk: {group: batch, version: v1, kind: Job}
      matchPolicy: >-
        !object.metadata.?ownerReferences.orValue([]).exists(o,
          o.?controller.orValue(false) && o.apiVersion == 'batch/v1')
    - gvk: {version: v1, kind: Pod}
      matchPolicy: >-
        !object.metadata.?ownerReferences.orValue([]).exists(o,
          o.?controller.orValue(false) && o.apiVersion in ['apps/v1', 'batch/v1'])
