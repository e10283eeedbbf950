# Lets the collector list and watch every kind, for profiles with wildcards.
#
# WARNING: RBAC has no exceptions, so this includes every Secret of the cluster. No wildcard exports
# Secrets, but whoever takes over the collector's pod or token can read them, and with them can
# usually become the cluster's admin. Whoever may write a target that runs under no ServiceAccount
# of its own can export any kind that the scopes allow.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - rbac.yaml
