# A folder of its own, so that each shard can be a renamed copy.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
