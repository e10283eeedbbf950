# Unit tests for `promtool test rules`. rules.yaml is the `spec` of alerts.yaml.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: one collector of two is enough
    interval: 1m
    input_series:
      - series: up{job="kollect-collector",pod="a"}
        values: 0x40
      - series: up{job="kollect-collector",pod="b"}
        values: 1x10 0x30
    alert_rule_test:
      - {alertname: KollectCollectorDown, eval_time: 14m, exp_alerts: []}
      - alertname: KollectCollectorDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No collector is running, so every sink is going stale.
  - name: a standby is fine, a shard without a leader is not
    interval: 1m
    input_series:
      - series: kollect_leader{app_kubernetes_io_instance="main",pod="a"}
        values: 1x40
      - series: kollect_leader{app_kubernetes_io_instance="main",pod="b"}
        values: 0x40
      - series: kollect_leader{app_kubernetes_io_instance="shard-b",pod="c"}
        values: 1x10 0x30
      - series: up{job="kollect-collector",app_kubernetes_io_instance="main",pod="a"}
        values: 1x40
      - series: up{job="kollect-collector",app_kubernetes_io_instance="dead",pod="d"}
        values: 1x10 0x30
      - series: kollect_leader{job="kollect-collector",app_kubernetes_io_instance="dead",pod="d"}
        values: 1x10 stale
    alert_rule_test:
      - {alertname: KollectNoLeader, eval_time: 14m, exp_alerts: []}
      - alertname: KollectNoLeader
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, app_kubernetes_io_instance: shard-b}
            exp_annotations:
              summary: No replica of the collector shard-b holds its Lease.
          - exp_labels: {severity: critical, app_kubernetes_io_instance: dead}
            exp_annotations:
              summary: No replica of the collector dead holds its Lease.
  - name: a webhook that has vanished is down too
    interval: 1m
    input_series:
      - series: up{job="kollect-webhook"}
        values: 1x10 stale
    alert_rule_test:
      - {alertname: KollectWebhookDown, eval_time: 14m, exp_alerts: []}
      - alertname: KollectWebhookDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No webhook is running, so no Kollect resource can be created or edited.
  - name: rejections and a single failure are no fault
    interval: 1m
    input_series:
      - series: kollect_admission_total{verdict="rejected"}
        values: 0+5x60
      - series: kollect_admission_total{verdict="failed"}
        values: 0 1x29 2+1x30
    alert_rule_test:
      - {alertname: KollectAdmissionFailing, eval_time: 20m, exp_alerts: []}
      - alertname: KollectAdmissionFailing
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The webhook refuses resources because it cannot reach a verdict.
  - name: the replica with the oldest certificate counts
    interval: 1m
    input_series:
      - series: kollect_webhook_certificate_expiry_timestamp_seconds{pod="a"}
        values: 1213200x180
      - series: kollect_webhook_certificate_expiry_timestamp_seconds{pod="b"}
        values: 31536000x180
    alert_rule_test:
      - {alertname: KollectCertificateExpiring, eval_time: 90m, exp_alerts: []}
      - alertname: KollectCertificateExpiring
        eval_time: 150m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The webhook's certificate expires within 14 days and has not been renewed.
  - name: a change of reason does not restart the clock, and suspension is no fault
    interval: 1m
    input_series:
      - series: kollect_resource_ready{kind="KollectInventory",resource_namespace="shop",name="apps",reason="Progressing"}
        values: 0x8 stale
      - series: kollect_resource_ready{kind="KollectInventory",resource_namespace="shop",name="apps",reason="SinkUnreachable"}
        values: _x9 0x30
      - series: kollect_resource_ready{kind="KollectTarget",resource_namespace="shop",name="paused",reason="Suspended"}
        values: 0x40
    alert_rule_test:
      - {alertname: KollectResourceNotReady, eval_time: 14m, exp_alerts: []}
      - alertname: KollectResourceNotReady
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, kind: KollectInventory, resource_namespace: shop, name: apps}
            exp_annotations:
              summary: KollectInventory shop/apps is not ready.
  - name: only the sink that lags
    interval: 1m
    input_series:
      - series: kollect_oldest_change_age_seconds{inventory_namespace="shop",inventory="apps",sink="git"}
        values: 0+60x40
      - series: kollect_oldest_change_age_seconds{inventory_namespace="shop",inventory="apps",sink="postgres"}
        values: 2x40
    alert_rule_test:
      - {alertname: KollectSinkBehind, eval_time: 18m, exp_alerts: []}
      - alertname: KollectSinkBehind
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, inventory_namespace: shop, inventory: apps, sink: git}
            exp_annotations:
              summary: A change of shop/apps has waited over 15 minutes for the sink git.
  - name: trials do not hide an outage, and a short one is no alert
    interval: 1m
    input_series:
      - series: kollect_sink_breaker_open{sink_namespace="shop",sink="git"}
        values: 1 1 0 1 1 0 1 1 0 1 1 0 1 1
      - series: kollect_sink_breaker_open{sink_namespace="shop",sink="postgres"}
        values: 1 1 0x12
    alert_rule_test:
      - {alertname: KollectSinkUnreachable, eval_time: 8m, exp_alerts: []}
      - alertname: KollectSinkUnreachable
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, sink_namespace: shop, sink: git}
            exp_annotations:
              summary: The circuit breaker of the sink shop/git keeps opening.
  - name: a namespace that is forbidden on purpose is no fault
    interval: 1m
    input_series:
      - series: kollect_watch_errors_total{gvk="apps/v1/Deployment",error_class="transient"}
        values: 0+2x40
      - series: kollect_watch_errors_total{gvk="v1/Secret",error_class="forbidden"}
        values: 0+2x40
    alert_rule_test:
      - {alertname: KollectWatchFailing, eval_time: 10m, exp_alerts: []}
      - alertname: KollectWatchFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, gvk: apps/v1/Deployment}
            exp_annotations:
              summary: The watch of apps/v1/Deployment keeps failing, so its rows may be stale.
