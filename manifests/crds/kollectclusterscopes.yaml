# Generated from shared/src/api by: KOLLECT_GENERATE=1 cargo test --workspace --test shared generated
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kollectclusterscopes.kollect.dev
spec:
  group: kollect.dev
  names:
    categories:
    - kollect
    kind: KollectClusterScope
    plural: kollectclusterscopes
    shortNames:
    - kcscope
    singular: kollectclusterscope
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.allowedNamespaces
      name: Namespaces
      type: string
    - jsonPath: .spec.sinkRefs
      name: Sinks
      type: string
    - jsonPath: .spec.minExportInterval
      name: Min-Interval
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Limits on what Kollect resources may do. An empty list allows everything, and a
          resource must pass every scope that applies to it.
        properties:
          spec:
            description: >-
              Limits on what Kollect resources may do. An empty list allows everything, and a
              resource must pass every scope that applies to it.
            properties:
              allowKeepKeys:
                description: >-
                  Grants the keys that profiles may list in `keepKeys`, in any letter case. `*`
                  grants all, and an empty list none.
                items:
                  type: string
                type: array
              allowResourceExport:
                description: >-
                  Grants whole-object export of Secrets. It forbids nothing, and no other kind
                  needs it.
                items:
                  properties:
                    group:
                      description: >-
                        The API group, such as `apps`. Leave it out, or write `core`, for Pods,
                        Services and Secrets.
                      type: string
                    kind:
                      description: The kind, such as `Deployment`.
                      type: string
                    version:
                      description: The API version, such as `v1`.
                      type: string
                  required:
                  - kind
                  - version
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              allowedGVKs:
                description: The kinds that targets may collect.
                items:
                  properties:
                    group:
                      description: >-
                        The API group, such as `apps`. Leave it out, or write `core`, for Pods,
                        Services and Secrets.
                      type: string
                    kind:
                      description: The kind, such as `Deployment`.
                      type: string
                    version:
                      description: The API version, such as `v1`.
                      type: string
                  required:
                  - kind
                  - version
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              allowedNamespaces:
                description: The namespaces that targets may collect in.
                items:
                  type: string
                type: array
              deniedNamespaces:
                description: The namespaces that targets may not collect in.
                items:
                  type: string
                type: array
              minExportInterval:
                description: The shortest interval at which unchanged rows may be sent again.
                type: string
              sinkRefs:
                description: The names of the sinks that inventories may write to.
                items:
                  type: string
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
