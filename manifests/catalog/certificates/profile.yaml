# When each of cert-manager's certificates expires. It reads Certificates, never their Secrets.
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: certificates
spec:
  targetGVKs: [{group: cert-manager.io, kind: Certificate}]
  attributes:
    - {name: dnsNames, path: $.spec.dnsNames, type: list, optional: true}
    - {name: issuer, path: $.spec.issuerRef.name, type: string}
    - {name: notAfter, path: $.status.notAfter, type: string, optional: true}
    - {name: renewalTime, path: $.status.renewalTime, type: string, optional: true}
    - name: ready
      type: bool
      path: "cel:object.?status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')"
    - {name: owner, path: "cel:owner.kind + '/' + owner.name", type: string}
    - {name: team, path: "cel:namespaceObject.?metadata.?labels.?team", type: string, optional: true}
    - {name: namespaceLabels, path: "cel:namespaceObject.?metadata.?labels", type: map, optional: true}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: certificates
spec:
  profileRef: certificates
