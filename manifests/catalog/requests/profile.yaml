# What each workload requests, in cores and bytes, for all its replicas together. A CronJob counts
# as one pod, and what has finished is left out.
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: requests
spec:
  targetGVKs:
    - {group: apps, kind: Deployment}
    - {group: apps, kind: StatefulSet}
    - {group: apps, kind: DaemonSet}
    - {group: apps, kind: ReplicaSet}
    - {group: batch, kind: CronJob}
    - {group: batch, kind: Job}
    - {kind: Pod}
  attributes:
    - name: replicas
      type: int
      path: >-
        cel:object.spec.?replicas.or(object.spec.?parallelism)
          .or(object.?status.?desiredNumberScheduled).orValue(1)
    - name: cpu
      type: number
      path: >-
        cel:podRequests(object, object.spec.?replicas.or(object.spec.?parallelism)
          .or(object.?status.?desiredNumberScheduled).orValue(1)).?cpu.orValue(0)
    - name: memory
      type: number
      path: >-
        cel:podRequests(object, object.spec.?replicas.or(object.spec.?parallelism)
          .or(object.?status.?desiredNumberScheduled).orValue(1)).?memory.orValue(0)
    - {name: podLimits, path: "cel:podLimits(object)", type: map}
    - {name: owner, path: "cel:owner.kind + '/' + owner.name", type: string}
    - {name: team, path: "cel:namespaceObject.?metadata.?labels.?team", type: string, optional: true}
    - {name: namespaceLabels, path: "cel:namespaceObject.?metadata.?labels", type: map, optional: true}
  metrics:
    - {name: cpu, path: cpu, labels: [team]}
    - {name: memory, path: memory, labels: [team]}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: requests
spec:
  profileRef: requests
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
        && !object.?status.?conditions.orValue([]).exists(c,
          c.type in ['Complete', 'Failed'] && c.status == 'True')
    - gvk: {version: v1, kind: Pod}
      matchPolicy: >-
        !object.metadata.?ownerReferences.orValue([]).exists(o,
          o.?controller.orValue(false) && o.apiVersion in ['apps/v1', 'batch/v1'])
        && !(object.?status.?phase.orValue('') in ['Succeeded', 'Failed'])
