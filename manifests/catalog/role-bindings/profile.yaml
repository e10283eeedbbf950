# Who has which role: a row for each subject of each RoleBinding and ClusterRoleBinding.
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: role-bindings
spec:
  targetGVKs:
    - {group: rbac.authorization.k8s.io, kind: RoleBinding}
    - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding}
  forEach:
    path: $.subjects
    key: "cel:[item.kind, ?item.?namespace, item.name].join('/')"
  attributes:
    - {name: subjectKind, path: "cel:item.kind", type: string}
    - {name: subject, path: "cel:item.name", type: string}
    - {name: subjectNamespace, path: "cel:item.?namespace", type: string, optional: true}
    - {name: roleKind, path: $.roleRef.kind, type: string}
    - {name: role, path: $.roleRef.name, type: string}
    - {name: team, path: "cel:namespaceObject.?metadata.?labels.?team", type: string, optional: true}
    - {name: namespaceLabels, path: "cel:namespaceObject.?metadata.?labels", type: map, optional: true}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: role-bindings
spec:
  profileRef: role-bindings
  # No owner of a binding can opt out of this audit.
  watchMode: Always
