# The part of a fleet that is the same in every cluster. Apply it with that cluster's own sink:
#   kubectl --context prod-eu apply -f prod-eu.yaml -f common.yaml
#   kubectl --context prod-us apply -f prod-us.yaml -f common.yaml
# Both write to one table:
#   SELECT cluster, resource_namespace, resource_name, payload #> '{attributes,images}' FROM fleet;
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: fleet
spec:
  targetGVK: {group: apps, version: v1, kind: Deployment}
  attributes:
    - {name: images, path: "$.spec.template.spec.containers[*].image", type: list}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata:
  name: fleet
spec:
  profileRef: fleet
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterInventory
metadata:
  name: fleet
spec:
  targetRefs: [fleet]
  sinkRefs: [fleet]
