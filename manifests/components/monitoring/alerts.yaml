apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kollect
  namespace: kollect-system
spec:
  groups:
    - name: kollect
      rules:
        - alert: KollectCollectorDown
          expr: absent(up{job="kollect-collector"} == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "No collector is running, so every sink is going stale."
        - alert: KollectNoLeader
          expr: max by (app_kubernetes_io_instance) (kollect_leader or 0 * up{job="kollect-collector"}) == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "No replica of the collector {{ $labels.app_kubernetes_io_instance }} holds its Lease."
        - alert: KollectWebhookDown
          expr: absent(up{job="kollect-webhook"} == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "No webhook is running, so no Kollect resource can be created or edited."
        - alert: KollectAdmissionFailing
          expr: sum(rate(kollect_admission_total{verdict="failed"}[10m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "The webhook refuses resources because it cannot reach a verdict."
        - alert: KollectCertificateExpiring
          expr: min(kollect_webhook_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "The webhook's certificate expires within 14 days and has not been renewed."
        - alert: KollectResourceNotReady
          expr: max by (kind, resource_namespace, name) (kollect_resource_ready{reason!="Suspended"}) == 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.kind }} {{ $labels.resource_namespace }}/{{ $labels.name }} is not ready."
        - alert: KollectSinkBehind
          expr: max by (inventory_namespace, inventory, sink) (kollect_oldest_change_age_seconds) > 900
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "A change of {{ $labels.inventory_namespace }}/{{ $labels.inventory }} has waited over 15 minutes for the sink {{ $labels.sink }}."
        - alert: KollectSinkUnreachable
          expr: max by (sink_namespace, sink) (max_over_time(kollect_sink_breaker_open[3m])) == 1
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "The circuit breaker of the sink {{ $labels.sink_namespace }}/{{ $labels.sink }} keeps opening."
        - alert: KollectWatchFailing
          expr: sum by (gvk) (rate(kollect_watch_errors_total{error_class="transient"}[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "The watch of {{ $labels.gvk }} keeps failing, so its rows may be stale."
