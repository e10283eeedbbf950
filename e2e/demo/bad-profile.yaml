# Three mistakes, which the webhook reports together.
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: deployments
spec:
  targetGVK: {group: apps, version: v1, kind: Deployment}
  attributes:
    - {name: images, path: "$.spec.template.spec.containers[*.image"}
    - {name: redundant, path: "cel:objet.spec.replicas > 1"}
  export:
    mode: Resource
    prune:
      jsonPointers: [status]
