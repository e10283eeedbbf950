# Which host names the cluster answers to: a row for each host of an Ingress or a Gateway API route.
# One that names no host has the host `*`.
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: hosts
spec:
  # With a wildcard, a cluster that lacks the Gateway API has no absent kind.
  targetGVKs:
    - {group: networking.k8s.io, kind: Ingress}
    - {group: gateway.networking.k8s.io, kind: "*"}
  forEach:
    key: cel:item
    path: >-
      cel:object.kind == 'Ingress' ? object.spec.?rules.orValue([{}]).map(r, r.?host.orValue('*')).distinct()
        : object.kind in ['HTTPRoute', 'GRPCRoute', 'TLSRoute'] ? object.spec.?hostnames.orValue(['*'])
        : []
  attributes:
    - {name: host, path: "cel:item", type: string}
    # A route does not say whether its Gateway has TLS.
    - name: tls
      type: bool
      optional: true
      path: >-
        cel:object.kind != 'Ingress' ? null : object.spec.?tls.orValue([]).exists(t,
          t.?hosts.orValue([item]).exists(h, h == item || h == '*' + item.find('[.].*')))
    - name: services
      type: list
      path: >-
        cel:(object.kind != 'Ingress'
          ? object.spec.?rules.orValue([]).map(r, r.?backendRefs.orValue([]).map(b, b.name)).flatten()
          : (object.spec.?rules.orValue([]).filter(r, r.?host.orValue('*') == item)
              .map(r, r.?http.?paths.orValue([]).map(p, p.backend.?service.?name)).flatten()
            + [object.spec.?defaultBackend.?service.?name]).unwrapOpt()).distinct()
    - {name: class, path: $.spec.ingressClassName, type: string, optional: true}
    - {name: gateways, path: "$.spec.parentRefs[*].name", type: list, optional: true}
    - {name: owner, path: "cel:owner.kind + '/' + owner.name", type: string}
    - {name: team, path: "cel:namespaceObject.?metadata.?labels.?team", type: string, optional: true}
    - {name: namespaceLabels, path: "cel:namespaceObject.?metadata.?labels", type: map, optional: true}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: hosts
spec:
  profileRef: hosts
  # No owner of a route can opt out of this audit.
  watchMode: Always
