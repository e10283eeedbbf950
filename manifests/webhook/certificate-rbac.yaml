# The webhook creates its Secret by server-side apply, the one way of creating that RBAC can
# limit to a name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kollect-webhook-certificate
  namespace: kollect-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [kollect-webhook-tls]
    verbs: [get, list, watch, create, patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kollect-webhook-certificate
  namespace: kollect-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kollect-webhook-certificate}
subjects:
  - {kind: ServiceAccount, name: kollect-webhook, namespace: kollect-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-webhook-certificate
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [kollect-webhook]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kollect-webhook-certificate
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kollect-webhook-certificate}
subjects:
  - {kind: ServiceAccount, name: kollect-webhook, namespace: kollect-system}
