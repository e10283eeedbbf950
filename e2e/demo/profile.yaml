apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: deployments
spec:
  targetGVK: {group: apps, version: v1, kind: Deployment}
  attributes:
    - {name: images, path: "$.spec.template.spec.containers[*].image", type: list}
    - {name: env, path: "$.spec.template.spec.containers[*].env[*]", type: list, optional: true}
    - {name: redundant, path: "cel:object.spec.replicas > 1", type: bool}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: deployments
spec:
  profileRef: deployments
  includedNamespaces: [shop]
