# The demo creates the two sinks, since their addresses differ from run to run.
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterInventory
metadata:
  name: shop
spec:
  sinkRefs:
    - {name: postgres, exportMinInterval: 2s}
    - {name: git, exportMinInterval: 1h}
