apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-catalog-certificates
  labels:
    kollect.dev/aggregate-to-collector: "true"
rules:
  - apiGroups: [cert-manager.io]
    resources: [certificates]
    verbs: [list, watch]
