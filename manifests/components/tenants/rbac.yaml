apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [kollect.dev]
    resources:
      - kollectconnectiontests
      - kollectinventories
      - kollectprofiles
      - kollectscopes
      - kollectsinks
      - kollecttargets
    verbs: [get, list, watch]
---
# Not scopes, which are the limits on a tenant, and not sinks.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [kollect.dev]
    resources: [kollectconnectiontests, kollectinventories, kollectprofiles, kollecttargets]
    verbs: [create, update, patch, delete, deletecollection]
---
# Bind this in a namespace on purpose: a scope allows sinks by name, and whoever edits a sink
# chooses where that name points.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-sink-edit
rules:
  - apiGroups: [kollect.dev]
    resources: [kollectsinks]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
