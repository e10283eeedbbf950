# What an editor of the namespace applies, within the scope of admin.yaml.
apiVersion: kollect.dev/v1alpha1
kind: KollectProfile
metadata:
  name: images
  namespace: team-a
spec:
  targetGVK: {group: apps, version: v1, kind: Deployment}
  attributes:
    - {name: images, path: "$.spec.template.spec.containers[*].image", type: list}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectTarget
metadata:
  name: deployments
  namespace: team-a
spec:
  profileRef: images
---
apiVersion: kollect.dev/v1alpha1
kind: KollectInventory
metadata:
  name: apps
  namespace: team-a
spec:
  sinkRefs: [git]
  exportMinInterval: 5m
