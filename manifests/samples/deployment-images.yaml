# Which images run where, and in how many replicas.
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: deployment-images
spec:
  targetGVK: {group: apps, version: v1, kind: Deployment}
  attributes:
    - name: images
      path: $.spec.template.spec.containers[*].image
      type: list
    - name: replicas
      path: $.spec.replicas
      type: int
    - name: pinned
      path: "cel:object.spec.template.spec.containers.all(c, c.image.contains('@sha256:'))"
      type: bool
    - name: team
      path: $.metadata.labels.team
      optional: true
  metrics:
    - {name: replicas, path: replicas, labels: [team]}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: deployment-images
spec:
  profileRef: deployment-images
  excludedNamespaces: [kube-system, kollect-system]
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterInventory
metadata:
  name: deployment-images
spec:
  targetRefs: [deployment-images]
  sinkRefs: [git]
