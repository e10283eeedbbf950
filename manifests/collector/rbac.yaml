apiVersion: v1
kind: ServiceAccount
metadata:
  name: kollect-collector
  namespace: kollect-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-collector
rules:
  - apiGroups: [kollect.dev]
    resources:
      - kollectclusterinventories
      - kollectclusterprofiles
      - kollectclusterscopes
      - kollectclustertargets
      - kollectconnectiontests
      - kollectinventories
      - kollectprofiles
      - kollectscopes
      - kollectsinks
      - kollecttargets
    verbs: [get, list, watch]
  - apiGroups: [kollect.dev]
    resources: ["*/status"]
    verbs: [patch]
  # To set an inventory's finalizer, and to clear a sink's test-connection annotation.
  - apiGroups: [kollect.dev]
    resources: [kollectclusterinventories, kollectinventories, kollectsinks]
    verbs: [patch]
  - apiGroups: [kollect.dev]
    resources: [kollectconnectiontests]
    verbs: [delete]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  # To notice a grant without polling for it. Only the metadata is read.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [list, watch]
  - apiGroups: [authorization.k8s.io]
    resources: [selfsubjectaccessreviews, subjectaccessreviews]
    verbs: [create]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kollect-collector
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kollect-collector}
subjects:
  - {kind: ServiceAccount, name: kollect-collector, namespace: kollect-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kollect-collector
  namespace: kollect-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kollect-collector
  namespace: kollect-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kollect-collector}
subjects:
  - {kind: ServiceAccount, name: kollect-collector, namespace: kollect-system}
