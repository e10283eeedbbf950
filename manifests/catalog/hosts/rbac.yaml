apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-catalog-hosts
  labels:
    kollect.dev/aggregate-to-collector: "true"
rules:
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: ["*"]
    verbs: [list, watch]
