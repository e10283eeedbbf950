# What a cluster admin sets up for a team, on an install with the tenants component. The team then
# applies team.yaml. The sink's token goes into the Secret team-a/git-credentials.
apiVersion: v1
kind: Namespace
metadata:
  name: team-a
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: team-a-edit
  namespace: team-a
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: team-a}
---
# The team's targets collect what this account may list.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kollect
  namespace: team-a
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kollect-view
  namespace: team-a
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
  - {kind: ServiceAccount, name: kollect, namespace: team-a}
---
# The collector may read this one Secret of the team's.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kollect-sink-credentials
  namespace: team-a
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [git-credentials]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kollect-sink-credentials
  namespace: team-a
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kollect-sink-credentials}
subjects:
  - {kind: ServiceAccount, name: kollect-collector, namespace: kollect-system}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectScope
metadata:
  name: limits
  namespace: team-a
spec:
  allowedGVKs:
    - {group: apps, version: v1, kind: Deployment}
    - {version: v1, kind: Service}
  allowedNamespaces: [team-a]
  sinkRefs: [git]
  minExportInterval: 1m
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSink
metadata:
  name: git
  namespace: team-a
spec:
  type: git
  endpoint: https://git.example.com/team-a/inventory.git
  secretRef: {name: git-credentials}
  batchWindow: 10s
