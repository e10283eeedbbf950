apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: kollect
  namespace: kollect-system
spec:
  # The alerts and the dashboard expect the jobs kollect-collector and kollect-webhook.
  jobLabel: app.kubernetes.io/name
  selector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [kollect-collector, kollect-webhook]}
  podTargetLabels: [app.kubernetes.io/instance]
  podMetricsEndpoints:
    - {port: http, interval: 30s}
