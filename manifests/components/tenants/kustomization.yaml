# Namespace editors run inventories of their own. A target then collects only what a ServiceAccount
# of its namespace may list, and no sink borrows the collector's cloud identity.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - rbac.yaml

configMapGenerator:
  - name: kollect-policy
    namespace: kollect-system
    behavior: merge
    literals:
      - KOLLECT_DEFAULT_SERVICE_ACCOUNT=kollect
      - KOLLECT_NO_AMBIENT_CREDENTIALS=true
