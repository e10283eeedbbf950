# WARNING: Helm keeps releases in Secrets, and RBAC cannot tell them from others, so this lets the
# collector read every Secret of the cluster. To grant less, remove the label, bind this role with a
# RoleBinding in each namespace that you want, and list those in the target's includedNamespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-catalog-helm-releases
  labels:
    kollect.dev/aggregate-to-collector: "true"
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
