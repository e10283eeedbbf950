# For the Prometheus Operator, and for a Grafana whose sidecar loads labelled ConfigMaps.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - pod-monitor.yaml
  - alerts.yaml

configMapGenerator:
  - name: kollect-dashboard
    namespace: kollect-system
    files: [kollect.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
