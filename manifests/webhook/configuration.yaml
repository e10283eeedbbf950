apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: kollect-webhook
webhooks:
  - name: validate.kollect.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 15
    # The webhook fills in the caBundle. Leaving it out here keeps a GitOps sync from wiping it.
    clientConfig:
      service: {name: kollect-webhook, namespace: kollect-system, port: 9443, path: /validate}
    rules:
      - apiGroups: [kollect.dev]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources: ["*"]
    # Other updates skip the webhook, so that a finalizer can be removed while it is down.
    matchConditions:
      - name: spec-or-opt-in-changed
        expression: >-
          oldObject == null || object.?spec != oldObject.?spec ||
          ['kollect.dev/allow-secret-extraction', 'kollect.dev/allow-full-resource-export'].exists(key,
          object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
