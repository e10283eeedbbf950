apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - ../../../collector/deployment

labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/instance: shard-b
  - pairs:
      app.kubernetes.io/part-of: kollect

# Not a nameSuffix, after which this copy would still answer to patches for the original.
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /metadata/name, value: kollect-collector-b}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --shard=b}
