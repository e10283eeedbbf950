# Which host names the cluster answers to, and which of them have TLS.
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: ingress-hosts
spec:
  targetGVK: {group: networking.k8s.io, version: v1, kind: Ingress}
  attributes:
    - {name: hosts, path: "$.spec.rules[*].host", type: list}
    - {name: tlsHosts, path: "$.spec.tls[*].hosts[*]", type: list, optional: true}
    - {name: services, path: $.spec..service.name, type: list, optional: true}
    - {name: class, path: $.spec.ingressClassName, optional: true}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: ingress-hosts
spec:
  profileRef: ingress-hosts
  # No owner of an Ingress can opt out of this audit.
  watchMode: Always
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterInventory
metadata:
  name: ingress-hosts
spec:
  targetRefs: [ingress-hosts]
  sinkRefs: [git]
