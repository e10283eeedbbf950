# Every object that no controller made, redacted and without its status. New kinds are followed.
# For some namespaces only, give the target includedNamespaces.
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: everything
spec:
  targetGVKs: [{group: "*", kind: "*"}]
  export:
    mode: Resource
    include: All
    prune:
      jsonPointers: [/status]
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: everything
spec:
  profileRef: everything
  skipOwned: true
