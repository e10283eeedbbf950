# Generated from shared/src/api by: KOLLECT_GENERATE=1 cargo test --workspace --test shared generated
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kollectprofiles.yaml
  - kollectclusterprofiles.yaml
  - kollecttargets.yaml
  - kollectclustertargets.yaml
  - kollectinventories.yaml
  - kollectclusterinventories.yaml
  - kollectsinks.yaml
  - kollectscopes.yaml
  - kollectclusterscopes.yaml
  - kollectconnectiontests.yaml
