# A second collector, for the Kollect resources in namespaces labelled kollect.dev/shard=b.
# Its pod is a copy of the first collector's, with the shard's name added.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - deployment.yaml

replacements:
  - source: {kind: Deployment, name: kollect-collector, fieldPath: spec.template.spec}
    targets:
      - select: {kind: Deployment, name: kollect-collector-b}
        fieldPaths: [spec.template.spec]
  - source: {kind: Deployment, name: kollect-collector-b, fieldPath: "metadata.labels.[kollect.dev/shard]"}
    targets:
      - select: {kind: Deployment, name: kollect-collector-b}
        fieldPaths: ["spec.template.spec.containers.0.env.[name=KOLLECT_SHARD].value"]
        options: {create: true}
