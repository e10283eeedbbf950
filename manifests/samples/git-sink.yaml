# The sink that the samples beside it write to. Put in your repository, and give it a token:
#   kubectl -n kollect-system create secret generic git-credentials --from-literal=token=…
apiVersion: kollect.dev/v1alpha1
kind: KollectSink
metadata:
  name: git
  namespace: kollect-system
spec:
  type: git
  endpoint: https://git.example.com/platform/inventory.git
  secretRef: {name: git-credentials}
  serialization: {format: yaml}
  # A rollout then makes one commit and not twenty.
  batchWindow: 10s
