apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-catalog-nodes
  labels:
    kollect.dev/aggregate-to-collector: "true"
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
