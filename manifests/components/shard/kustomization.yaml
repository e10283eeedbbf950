# A second collector, for the Kollect resources in namespaces labelled kollect.dev/shard=b.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - deployment

replacements:
  - source:
      kind: Deployment
      name: kollect-collector
      fieldPath: spec.template.spec.containers.0.image
    targets:
      - select: {kind: Deployment, labelSelector: app.kubernetes.io/instance=shard-b}
        fieldPaths: [spec.template.spec.containers.0.image]
