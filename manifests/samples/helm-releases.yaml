# The deployed revision of each Helm release: chart and versions, but no values and no manifests.
# Helm keeps releases in Secrets, and RBAC cannot tell them from others, so the grant is for one
# namespace. Add a RoleBinding and an entry in includedNamespaces for each further one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-helm-releases
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kollect-helm-releases
  namespace: default
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kollect-helm-releases}
subjects:
  - {kind: ServiceAccount, name: kollect-collector, namespace: kollect-system}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: helm-releases
spec:
  targetGVK: {version: v1, kind: Secret}
  attributes:
    - {name: release, path: "helm:release.releaseName"}
    - {name: chart, path: "helm:release.chartName"}
    - {name: chartVersion, path: "helm:release.chartVersion"}
    - {name: appVersion, path: "helm:release.appVersion", optional: true}
    - {name: revision, path: "helm:release.revision", type: int}
    - {name: lastDeployed, path: "helm:release.lastDeployed"}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: helm-releases
spec:
  profileRef: helm-releases
  includedNamespaces: [default]
  labelSelector:
    matchLabels: {owner: helm, status: deployed}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterInventory
metadata:
  name: helm-releases
spec:
  targetRefs: [helm-releases]
  sinkRefs: [git]
