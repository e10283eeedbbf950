# Each Deployment as a whole, redacted and without the fields that change by themselves.
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: deployment-snapshot
spec:
  targetGVK: {group: apps, version: v1, kind: Deployment}
  export:
    mode: Resource
    include: All
    prune:
      jsonPointers:
        - /status
        - /metadata/annotations/deployment.kubernetes.io~1revision
        - /spec/template/metadata/annotations/kubectl.kubernetes.io~1restartedAt
      jsonPaths:
        - $.spec.template.spec.containers[*].terminationMessagePath
        - $.spec.template.spec.containers[*].terminationMessagePolicy
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: deployment-snapshot
spec:
  profileRef: deployment-snapshot
  excludedNamespaces: [kube-system, kollect-system]
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterInventory
metadata:
  name: deployment-snapshot
spec:
  targetRefs: [deployment-snapshot]
  sinkRefs: [git]
