apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-read-everything
  labels:
    kollect.dev/aggregate-to-collector: "true"
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list, watch]
