apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-catalog-role-bindings
  labels:
    kollect.dev/aggregate-to-collector: "true"
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, rolebindings]
    verbs: [list, watch]
