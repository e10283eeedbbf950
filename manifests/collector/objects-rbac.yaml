# What the collector may collect: the sum of the ClusterRoles that carry the label below.
# It has no `rules`, which a GitOps sync would put back over the aggregated ones.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-collector-objects
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        kollect.dev/aggregate-to-collector: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kollect-collector-objects
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kollect-collector-objects}
subjects:
  - {kind: ServiceAccount, name: kollect-collector, namespace: kollect-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-collector-workloads
  labels:
    kollect.dev/aggregate-to-collector: "true"
rules:
  - apiGroups: [""]
    resources: [pods, services]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, watch]
