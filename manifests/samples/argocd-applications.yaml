# What Argo CD deploys, from where, and whether it is in sync.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-argocd-applications
  labels:
    kollect.dev/aggregate-to-collector: "true"
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [list, watch]
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: argocd-applications
spec:
  targetGVK: {group: argoproj.io, version: v1alpha1, kind: Application}
  attributes:
    - {name: project, path: $.spec.project}
    # An Application has either one source or a list of them.
    - name: repositories
      path: "cel:has(object.spec.sources) ? object.spec.sources.map(s, s.repoURL) : [object.spec.source.repoURL]"
      type: list
    - {name: destination, path: $.spec.destination, type: map}
    - {name: revision, path: $.status.sync.revision, optional: true}
    - {name: sync, path: $.status.sync.status, optional: true}
    - {name: health, path: $.status.health.status, optional: true}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: argocd-applications
spec:
  profileRef: argocd-applications
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterInventory
metadata:
  name: argocd-applications
spec:
  targetRefs: [argocd-applications]
  sinkRefs: [git]
