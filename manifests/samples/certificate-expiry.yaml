# When each of cert-manager's certificates expires. It reads Certificates, never their Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kollect-certificate-expiry
  labels:
    kollect.dev/aggregate-to-collector: "true"
rules:
  - apiGroups: [cert-manager.io]
    resources: [certificates]
    verbs: [list, watch]
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: certificate-expiry
spec:
  targetGVK: {group: cert-manager.io, version: v1, kind: Certificate}
  attributes:
    - {name: dnsNames, path: $.spec.dnsNames, type: list, optional: true}
    - {name: issuer, path: $.spec.issuerRef.name}
    - {name: notAfter, path: $.status.notAfter, optional: true}
    - {name: renewalTime, path: $.status.renewalTime, optional: true}
    - {name: ready, path: "$.status.conditions[?@.type == 'Ready'].status", optional: true}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: certificate-expiry
spec:
  profileRef: certificate-expiry
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterInventory
metadata:
  name: certificate-expiry
spec:
  targetRefs: [certificate-expiry]
  sinkRefs: [git]
