# cert-manager issues the webhook's certificate and injects its authority. The webhook then needs
# no access to any Secret or to its own configuration.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - certificate.yaml

patches:
  - path: deployment.yaml
  - patch: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata:
        name: kollect-webhook
        annotations:
          cert-manager.io/inject-ca-from: kollect-system/kollect-webhook
  - target: {name: kollect-webhook-certificate}
    patch: |
      $patch: delete
      kind: Any
      metadata: {name: any}
