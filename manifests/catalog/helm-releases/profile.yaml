# The Helm releases, with chart, versions and status, but no values and no manifests.
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: helm-releases
spec:
  targetGVKs: [{kind: Secret}]
  attributes:
    - {name: release, path: "helm:release.releaseName", type: string}
    - {name: revision, path: "helm:release.revision", type: int}
    - {name: status, path: "helm:release.status", type: string}
    - {name: chart, path: "helm:release.chartName", type: string}
    - {name: chartVersion, path: "helm:release.chartVersion", type: string}
    - {name: appVersion, path: "helm:release.appVersion", type: string, optional: true}
    - {name: lastDeployed, path: "helm:release.lastDeployed", type: string}
    - {name: team, path: "cel:namespaceObject.?metadata.?labels.?team", type: string, optional: true}
    - {name: namespaceLabels, path: "cel:namespaceObject.?metadata.?labels", type: map, optional: true}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: helm-releases
spec:
  profileRef: helm-releases
  labelSelector:
    matchLabels: {owner: helm}
    matchExpressions:
      - {key: status, operator: NotIn, values: [superseded]}
  # After a failed upgrade, the revision before it is still `deployed`.
  latest: {nameLabel: name, revisionLabel: version}
