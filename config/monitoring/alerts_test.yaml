# promtool test rules config/monitoring/alerts_test.yaml
# Beside each series that fires an alert stands one that nearly does.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: the leader goes and the standby does not take over
    interval: 1m
    input_series:
      - {series: 'valkey_operator_leader{pod="a"}', values: 1x10 stale}
      - {series: 'valkey_operator_leader{pod="b"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: ValkeyOperatorDown, exp_alerts: []}
      - {eval_time: 14m, alertname: ValkeyOperatorDown, exp_alerts: []}
      - eval_time: 17m
        alertname: ValkeyOperatorDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No Valkey operator leads, or none is scraped.
              description: Nothing is repaired, no Valkey fails over, and the alerts about objects are blind. Check the operator's pods and their logs.

  - name: nothing is scraped
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: ValkeyOperatorDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No Valkey operator leads, or none is scraped.
              description: Nothing is repaired, no Valkey fails over, and the alerts about objects are blind. Check the operator's pods and their logs.

  - name: errors of ours, a few errors, and another operator's
    interval: 1m
    input_series:
      - {series: 'valkey_operator_leader{job="ours", instance="a"}', values: 1x30}
      - {series: 'controller_runtime_reconcile_errors_total{job="ours", instance="a", namespace="ops", controller="valkey"}', values: 0+5x30}
      - {series: 'controller_runtime_reconcile_total{job="ours", instance="a", namespace="ops", controller="valkey"}', values: 0+10x30}
      - {series: 'controller_runtime_reconcile_errors_total{job="ours", instance="a", namespace="ops", controller="valkeynode"}', values: 0+2x30}
      - {series: 'controller_runtime_reconcile_total{job="ours", instance="a", namespace="ops", controller="valkeynode"}', values: 0+10x30}
      - {series: 'controller_runtime_reconcile_errors_total{job="theirs", instance="a", namespace="ops", controller="other"}', values: 0+10x30}
      - {series: 'controller_runtime_reconcile_total{job="theirs", instance="a", namespace="ops", controller="other"}', values: 0+10x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: ValkeyOperatorReconcileErrors, exp_alerts: []}
      - eval_time: 20m
        alertname: ValkeyOperatorReconcileErrors
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, controller: valkey}
            exp_annotations:
              summary: Over a quarter of the passes of the controller valkey fail.
              description: The leader's log has the errors.

  - name: a refusal is no error
    interval: 1m
    input_series:
      - {series: 'valkey_operator_admission_requests_total{namespace="ops", webhook="/validate-valkey", result="error"}', values: 0x10 1x30}
      - {series: 'valkey_operator_admission_requests_total{namespace="ops", webhook="/validate-valkeynode", result="refused"}', values: 0+9x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: ValkeyOperatorAdmissionErrors, exp_alerts: []}
      - eval_time: 17m
        alertname: ValkeyOperatorAdmissionErrors
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, webhook: /validate-valkey}
            exp_annotations:
              summary: The webhook /validate-valkey could not judge a request.
              description: The write failed, and not because of a rule. Whoever made it got the error.
      - {eval_time: 30m, alertname: ValkeyOperatorAdmissionErrors, exp_alerts: []}

  - name: two requests in a hundred are slow, or one in a thousand
    interval: 1m
    input_series:
      - {series: 'valkey_operator_admission_duration_seconds_bucket{namespace="slow", le="0.1"}', values: 0+98x30}
      - {series: 'valkey_operator_admission_duration_seconds_bucket{namespace="slow", le="1"}', values: 0+100x30}
      - {series: 'valkey_operator_admission_duration_seconds_bucket{namespace="slow", le="+Inf"}', values: 0+100x30}
      - {series: 'valkey_operator_admission_duration_seconds_bucket{namespace="fast", le="0.1"}', values: 0+999x30}
      - {series: 'valkey_operator_admission_duration_seconds_bucket{namespace="fast", le="1"}', values: 0+1000x30}
      - {series: 'valkey_operator_admission_duration_seconds_bucket{namespace="fast", le="+Inf"}', values: 0+1000x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: ValkeyOperatorAdmissionSlow, exp_alerts: []}
      - eval_time: 20m
        alertname: ValkeyOperatorAdmissionSlow
        exp_alerts:
          - exp_labels: {severity: warning, namespace: slow}
            exp_annotations:
              summary: Admission takes over 100 ms at the 99th percentile.
              description: Check whether the operator's pods are short of CPU.

  - name: one conversion fails
    interval: 1m
    input_series:
      - {series: 'valkey_operator_conversion_requests_total{namespace="ops", result="error"}', values: 0x10 1x30}
      - {series: 'valkey_operator_conversion_requests_total{namespace="ops", result="converted"}', values: 0+9x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: ValkeyOperatorConversionErrors, exp_alerts: []}
      - eval_time: 17m
        alertname: ValkeyOperatorConversionErrors
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ops}
            exp_annotations:
              summary: Conversion between the versions of valkey.io fails.
              description: One object that does not convert fails every list of its kind. The API server's log has the cause.
      - {eval_time: 30m, alertname: ValkeyOperatorConversionErrors, exp_alerts: []}

  - name: 14 and 16 of 90 days left, 1 of 2 days, 60 days of ten years, and no certificate
    interval: 1m
    input_series:
      - {series: 'valkey_operator_webhook_certificate_not_before_timestamp_seconds{pod="overdue"}', values: -6566400+0x10}
      - {series: 'valkey_operator_webhook_certificate_expiration_timestamp_seconds{pod="overdue"}', values: 1209600+0x10}
      - {series: 'valkey_operator_webhook_certificate_not_before_timestamp_seconds{pod="due"}', values: -6393600+0x10}
      - {series: 'valkey_operator_webhook_certificate_expiration_timestamp_seconds{pod="due"}', values: 1382400+0x10}
      - {series: 'valkey_operator_webhook_certificate_not_before_timestamp_seconds{pod="short"}', values: -86400+0x10}
      - {series: 'valkey_operator_webhook_certificate_expiration_timestamp_seconds{pod="short"}', values: 86400+0x10}
      - {series: 'valkey_operator_webhook_certificate_not_before_timestamp_seconds{pod="long"}', values: -310176000+0x10}
      - {series: 'valkey_operator_webhook_certificate_expiration_timestamp_seconds{pod="long"}', values: 5184000+0x10}
      - {series: 'valkey_operator_webhook_certificate_not_before_timestamp_seconds{pod="none"}', values: 0+0x10}
      - {series: 'valkey_operator_webhook_certificate_expiration_timestamp_seconds{pod="none"}', values: 0+0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: ValkeyOperatorCertificateExpiring, exp_alerts: []}
      - eval_time: 6m
        alertname: ValkeyOperatorCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, pod: overdue}
            exp_annotations:
              summary: The webhook certificate of overdue has not been renewed.
              description: Check that pod's log, and cert-manager or whatever else issues the certificate.

  - name: expired, never issued, and issued soon after the start
    interval: 1m
    input_series:
      - {series: 'valkey_operator_webhook_certificate_expiration_timestamp_seconds{pod="expired"}', values: 300x20}
      - {series: 'valkey_operator_webhook_certificate_expiration_timestamp_seconds{pod="none"}', values: 0x20}
      - {series: 'valkey_operator_webhook_certificate_expiration_timestamp_seconds{pod="starting"}', values: 0 0 86400x18}
    alert_rule_test:
      - {eval_time: 4m, alertname: ValkeyOperatorCertificateInvalid, exp_alerts: []}
      - eval_time: 11m
        alertname: ValkeyOperatorCertificateInvalid
        exp_alerts:
          - exp_labels: {severity: critical, pod: expired}
            exp_annotations:
              summary: The webhook certificate of expired has expired or was never issued.
              description: Writes that reach this pod fail. Check its log, and cert-manager or whatever else issues the certificate.
          - exp_labels: {severity: critical, pod: none}
            exp_annotations:
              summary: The webhook certificate of none has expired or was never issued.
              description: Writes that reach this pod fail. Check its log, and cert-manager or whatever else issues the certificate.

  - name: a loss, until it is acknowledged
    interval: 1m
    input_series:
      - {series: 'valkey_operator_condition{kind="ValkeyCluster", target_namespace="shop", name="db", condition="DataLost"}', values: 0 0 1 1 0}
      - {series: 'valkey_operator_condition{kind="ValkeyCluster", target_namespace="shop", name="db", condition="Ready"}', values: 1x4}
    alert_rule_test:
      - {eval_time: 1m, alertname: ValkeyDataLost, exp_alerts: []}
      - eval_time: 2m
        alertname: ValkeyDataLost
        exp_alerts:
          - exp_labels: {severity: critical, kind: ValkeyCluster, target_namespace: shop, name: db}
            exp_annotations:
              summary: ValkeyCluster shop/db lost some data.
              description: Its status.losses says when. Restore the data, then set the annotation valkey.io/acknowledge-loss.
      - {eval_time: 4m, alertname: ValkeyDataLost, exp_alerts: []}

  - name: a primary stays down under changing reasons, and another is replaced
    interval: 1m
    input_series:
      - {series: 'valkey_operator_reason_info{kind="ValkeyCluster", target_namespace="shop", name="db", reason="PrimaryUnreachable"}', values: 1 1 stale}
      - {series: 'valkey_operator_reason_info{kind="ValkeyCluster", target_namespace="shop", name="db", reason="PrimaryDown"}', values: _ _ 1x5}
      - {series: 'valkey_operator_reason_info{kind="ValkeyCluster", target_namespace="shop", name="healed", reason="PrimaryDown"}', values: 1 stale}
      - {series: 'valkey_operator_reason_info{kind="ValkeyCluster", target_namespace="shop", name="healed", reason="ClusterHealthy"}', values: _ 1x5}
    alert_rule_test:
      - {eval_time: 1m, alertname: ValkeyPrimaryDown, exp_alerts: []}
      - eval_time: 3m
        alertname: ValkeyPrimaryDown
        exp_alerts:
          - exp_labels: {severity: critical, kind: ValkeyCluster, target_namespace: shop, name: db}
            exp_annotations:
              summary: ValkeyCluster shop/db has a primary that does not answer and was not replaced.
              description: kubectl valkey status shows what blocks the failover.

  - name: a stall lasts through a change of leader
    interval: 1m
    input_series:
      - {series: 'valkey_operator_condition{kind="ValkeyNode", target_namespace="shop", name="db", condition="Stalled", pod="a"}', values: 1x3 stale}
      - {series: 'valkey_operator_condition{kind="ValkeyNode", target_namespace="shop", name="db", condition="Stalled", pod="b"}', values: _x3 1x5}
      - {series: 'valkey_operator_condition{kind="ValkeyCluster", target_namespace="shop", name="fine", condition="Stalled"}', values: 0x8}
    alert_rule_test:
      - {eval_time: 4m, alertname: ValkeyStalled, exp_alerts: []}
      - eval_time: 6m
        alertname: ValkeyStalled
        exp_alerts:
          - exp_labels: {severity: warning, kind: ValkeyNode, target_namespace: shop, name: db}
            exp_annotations:
              summary: ValkeyNode shop/db has a spec that cannot be carried out.
              description: What runs keeps running. The message of its Stalled condition names the fix.

  - name: both kinds stay degraded, and a third object heals
    interval: 1m
    input_series:
      - {series: 'valkey_operator_cluster_state_info{kind="ValkeyCluster", target_namespace="shop", name="db", state="Degraded"}', values: 1x15}
      - {series: 'valkey_operator_instance_state_info{kind="Valkey", target_namespace="shop", name="cache", state="Degraded"}', values: 1x15}
      - {series: 'valkey_operator_cluster_state_info{kind="ValkeyCluster", target_namespace="shop", name="healed", state="Degraded"}', values: 1x5 0x10}
      - {series: 'valkey_operator_cluster_state_info{kind="ValkeyCluster", target_namespace="shop", name="healed", state="Ready"}', values: 0x5 1x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: ValkeyDegraded, exp_alerts: []}
      - eval_time: 11m
        alertname: ValkeyDegraded
        exp_alerts:
          - exp_labels: {severity: warning, kind: ValkeyCluster, target_namespace: shop, name: db}
            exp_annotations:
              summary: ValkeyCluster shop/db has a fault that does not pass.
              description: Its status.message has the cause.
          - exp_labels: {severity: warning, kind: Valkey, target_namespace: shop, name: cache}
            exp_annotations:
              summary: Valkey shop/cache has a fault that does not pass.
              description: Its status.message has the cause.

  - name: stuck, paused and ready
    interval: 1m
    input_series:
      - {series: 'valkey_operator_condition{kind="ValkeyCluster", target_namespace="shop", name="db", condition="Ready"}', values: 0x70}
      - {series: 'valkey_operator_paused{kind="ValkeyCluster", target_namespace="shop", name="db"}', values: 0x70}
      - {series: 'valkey_operator_condition{kind="ValkeyCluster", target_namespace="shop", name="held", condition="Ready"}', values: 0x70}
      - {series: 'valkey_operator_paused{kind="ValkeyCluster", target_namespace="shop", name="held"}', values: 1x70}
      - {series: 'valkey_operator_condition{kind="ValkeyCluster", target_namespace="shop", name="fine", condition="Ready"}', values: 1x70}
    alert_rule_test:
      - {eval_time: 59m, alertname: ValkeyNotReady, exp_alerts: []}
      - eval_time: 61m
        alertname: ValkeyNotReady
        exp_alerts:
          - exp_labels: {severity: warning, kind: ValkeyCluster, target_namespace: shop, name: db}
            exp_annotations:
              summary: ValkeyCluster shop/db has not been Ready for an hour.
              description: The message of its Ready condition says what it waits for.

  - name: three failures, one failure, and a roll
    interval: 1m
    input_series:
      - {series: 'valkey_operator_failovers_total{kind="ValkeyCluster", target_namespace="shop", name="db", type="unplanned"}', values: 0x60 1x5 2x5 3x70}
      - {series: 'valkey_operator_failovers_total{kind="ValkeyCluster", target_namespace="shop", name="once", type="unplanned"}', values: 0x60 1x80}
      - {series: 'valkey_operator_failovers_total{kind="ValkeyCluster", target_namespace="shop", name="once", type="planned"}', values: 0+1x140}
    alert_rule_test:
      - {eval_time: 70m, alertname: ValkeyFrequentFailovers, exp_alerts: []}
      - eval_time: 75m
        alertname: ValkeyFrequentFailovers
        exp_alerts:
          - exp_labels: {severity: warning, kind: ValkeyCluster, target_namespace: shop, name: db}
            exp_annotations:
              summary: ValkeyCluster shop/db keeps losing its primaries.
              description: Each failover can lose the last writes. Look for pods that are killed for memory, and for failing nodes.
      - {eval_time: 135m, alertname: ValkeyFrequentFailovers, exp_alerts: []}

  - name: a stray stays, and another is deleted
    interval: 1m
    input_series:
      - {series: 'valkey_operator_condition{kind="ValkeyCluster", target_namespace="shop", name="db", condition="StrayNodes"}', values: 1x35}
      - {series: 'valkey_operator_condition{kind="ValkeyCluster", target_namespace="shop", name="mended", condition="StrayNodes"}', values: 1x20 0x15}
    alert_rule_test:
      - {eval_time: 29m, alertname: ValkeyStrayNodes, exp_alerts: []}
      - eval_time: 31m
        alertname: ValkeyStrayNodes
        exp_alerts:
          - exp_labels: {severity: warning, kind: ValkeyCluster, target_namespace: shop, name: db}
            exp_annotations:
              summary: ValkeyNodes claim ValkeyCluster shop/db and are not its members.
              description: Its StrayNodes condition names them. Repair or delete them.

  - name: a warning stays, and another is corrected
    interval: 1m
    input_series:
      - {series: 'valkey_operator_condition{kind="ValkeyCluster", target_namespace="shop", name="db", condition="ConfigurationWarning"}', values: 1x65}
      - {series: 'valkey_operator_condition{kind="ValkeyCluster", target_namespace="shop", name="mended", condition="ConfigurationWarning"}', values: 1x20 0x45}
    alert_rule_test:
      - {eval_time: 59m, alertname: ValkeyConfigurationWarning, exp_alerts: []}
      - eval_time: 61m
        alertname: ValkeyConfigurationWarning
        exp_alerts:
          - exp_labels: {severity: info, kind: ValkeyCluster, target_namespace: shop, name: db}
            exp_annotations:
              summary: ValkeyCluster shop/db breaks an admission rule.
              description: Its ConfigurationWarning condition names the field and the fix.

  - name: a pause is forgotten, and another ends
    interval: 1m
    input_series:
      - {series: 'valkey_operator_paused{kind="ValkeyCluster", target_namespace="shop", name="db"}', values: 1x370}
      - {series: 'valkey_operator_paused{kind="ValkeyCluster", target_namespace="shop", name="resumed"}', values: 1x100 0x270}
    alert_rule_test:
      - {eval_time: 359m, alertname: ValkeyPaused, exp_alerts: []}
      - eval_time: 361m
        alertname: ValkeyPaused
        exp_alerts:
          - exp_labels: {severity: warning, kind: ValkeyCluster, target_namespace: shop, name: db}
            exp_annotations:
              summary: ValkeyCluster shop/db has been paused for six hours.
              description: The operator repairs nothing there. kubectl valkey resume ends the pause.

  - name: ours is down, ours restarts, and someone else's is down
    interval: 1m
    input_series:
      - {series: 'redis_up{namespace="shop", pod="valkey-a"}', values: 0x10}
      - {series: 'redis_up{namespace="shop", pod="valkey-b"}', values: 0 0 1x8}
      - {series: 'redis_up{namespace="shop", pod="redis-0"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: ValkeyServerDown, exp_alerts: []}
      - eval_time: 6m
        alertname: ValkeyServerDown
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, pod: valkey-a}
            exp_annotations:
              summary: The server in shop/valkey-a does not answer its exporter.
              description: Check the log of the pod's container "server".

  - name: a cluster stays down, and another forms
    interval: 1m
    input_series:
      - {series: 'redis_cluster_state{namespace="shop", pod="valkey-a"}', values: 0x10}
      - {series: 'redis_cluster_state{namespace="shop", pod="valkey-b"}', values: 0 0 1x8}
    alert_rule_test:
      - {eval_time: 4m, alertname: ValkeyClusterDown, exp_alerts: []}
      - eval_time: 6m
        alertname: ValkeyClusterDown
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, pod: valkey-a}
            exp_annotations:
              summary: The server in shop/valkey-a reports cluster_state:fail.
              description: It refuses commands, because slots have no live owner or it is cut off. See kubectl valkey status.

  - name: full, with room, evicting, with no limit, and volatile without and with keys that expire
    interval: 1m
    input_series:
      - {series: 'redis_memory_used_bytes{namespace="shop", pod="valkey-a"}', values: 91x15}
      - {series: 'redis_memory_max_bytes{namespace="shop", pod="valkey-a"}', values: 100x15}
      - {series: 'redis_instance_info{namespace="shop", pod="valkey-a", maxmemory_policy="noeviction"}', values: 1x15}
      - {series: 'redis_memory_used_bytes{namespace="shop", pod="valkey-b"}', values: 89x15}
      - {series: 'redis_memory_max_bytes{namespace="shop", pod="valkey-b"}', values: 100x15}
      - {series: 'redis_instance_info{namespace="shop", pod="valkey-b", maxmemory_policy="noeviction"}', values: 1x15}
      - {series: 'redis_memory_used_bytes{namespace="shop", pod="valkey-c"}', values: 99x15}
      - {series: 'redis_memory_max_bytes{namespace="shop", pod="valkey-c"}', values: 100x15}
      - {series: 'redis_instance_info{namespace="shop", pod="valkey-c", maxmemory_policy="allkeys-lru"}', values: 1x15}
      - {series: 'redis_memory_used_bytes{namespace="shop", pod="valkey-d"}', values: 99x15}
      - {series: 'redis_memory_max_bytes{namespace="shop", pod="valkey-d"}', values: 0x15}
      - {series: 'redis_instance_info{namespace="shop", pod="valkey-d", maxmemory_policy="noeviction"}', values: 1x15}
      - {series: 'redis_memory_used_bytes{namespace="shop", pod="valkey-e"}', values: 99x15}
      - {series: 'redis_memory_max_bytes{namespace="shop", pod="valkey-e"}', values: 100x15}
      - {series: 'redis_instance_info{namespace="shop", pod="valkey-e", maxmemory_policy="volatile-lru"}', values: 1x15}
      - {series: 'redis_db_keys_expiring{namespace="shop", pod="valkey-e", db="db0"}', values: 0x15}
      - {series: 'redis_memory_used_bytes{namespace="shop", pod="valkey-f"}', values: 99x15}
      - {series: 'redis_memory_max_bytes{namespace="shop", pod="valkey-f"}', values: 100x15}
      - {series: 'redis_instance_info{namespace="shop", pod="valkey-f", maxmemory_policy="volatile-lru"}', values: 1x15}
      - {series: 'redis_db_keys_expiring{namespace="shop", pod="valkey-f", db="db0"}', values: 5x15}
    alert_rule_test:
      - {eval_time: 9m, alertname: ValkeyMemoryAlmostFull, exp_alerts: []}
      - eval_time: 11m
        alertname: ValkeyMemoryAlmostFull
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, pod: valkey-a}
            exp_annotations:
              summary: The server in shop/valkey-a uses over 90% of maxmemory and does not evict.
              description: It refuses writes once it is full. Raise the memory, add shards or set maxmemory-policy.
          - exp_labels: {severity: warning, namespace: shop, pod: valkey-e}
            exp_annotations:
              summary: The server in shop/valkey-e uses over 90% of maxmemory and does not evict.
              description: It refuses writes once it is full. Raise the memory, add shards or set maxmemory-policy.

  - name: snapshots fail, the append-only file fails, both fail, and neither
    interval: 1m
    input_series:
      - {series: 'redis_rdb_last_bgsave_status{namespace="shop", pod="valkey-a"}', values: 0x10}
      - {series: 'redis_aof_last_write_status{namespace="shop", pod="valkey-a"}', values: 1x10}
      - {series: 'redis_rdb_last_bgsave_status{namespace="shop", pod="valkey-b"}', values: 1x10}
      - {series: 'redis_aof_last_write_status{namespace="shop", pod="valkey-b"}', values: 0x10}
      - {series: 'redis_rdb_last_bgsave_status{namespace="shop", pod="valkey-c"}', values: 0x10}
      - {series: 'redis_aof_last_write_status{namespace="shop", pod="valkey-c"}', values: 0x10}
      - {series: 'redis_rdb_last_bgsave_status{namespace="shop", pod="valkey-d"}', values: 1x10}
      - {series: 'redis_aof_last_write_status{namespace="shop", pod="valkey-d"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: ValkeyPersistenceFailing, exp_alerts: []}
      - eval_time: 6m
        alertname: ValkeyPersistenceFailing
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, pod: valkey-a}
            exp_annotations:
              summary: The server in shop/valkey-a cannot write to its disk.
              description: It may refuse writes. Check whether the volume is full, and raise persistence.size.
          - exp_labels: {severity: critical, namespace: shop, pod: valkey-b}
            exp_annotations:
              summary: The server in shop/valkey-b cannot write to its disk.
              description: It may refuse writes. Check whether the volume is full, and raise persistence.size.
          - exp_labels: {severity: critical, namespace: shop, pod: valkey-c}
            exp_annotations:
              summary: The server in shop/valkey-c cannot write to its disk.
              description: It may refuse writes. Check whether the volume is full, and raise persistence.size.

  - name: rejections now, and long ago
    interval: 1m
    input_series:
      - {series: 'redis_rejected_connections_total{namespace="shop", pod="valkey-a"}', values: 0x10 5x20}
      - {series: 'redis_rejected_connections_total{namespace="shop", pod="valkey-b"}', values: 7x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: ValkeyConnectionsRejected, exp_alerts: []}
      - eval_time: 12m
        alertname: ValkeyConnectionsRejected
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, pod: valkey-a}
            exp_annotations:
              summary: The server in shop/valkey-a turns clients away.
              description: It has usually reached maxclients. Look for a client that leaks connections, or raise the limit.
      - {eval_time: 25m, alertname: ValkeyConnectionsRejected, exp_alerts: []}

  - name: a failing disk, a filling one, a kill for memory, and none of them
    interval: 1m
    input_series:
      - {series: 'valkey_operator_reason_info{kind="Valkey", target_namespace="shop", name="a", reason="DiskError"}', values: _ 1x10}
      - {series: 'valkey_operator_reason_info{kind="Valkey", target_namespace="shop", name="b", reason="Rolling"}', values: 1x10}
      - {series: 'valkey_operator_condition{kind="Valkey", target_namespace="shop", name="a", condition="VolumeFilling"}', values: 0 1x10}
      - {series: 'valkey_operator_condition{kind="Valkey", target_namespace="shop", name="b", condition="VolumeFilling"}', values: 0x10}
      - {series: 'valkey_operator_condition{kind="Valkey", target_namespace="shop", name="a", condition="OOMKilled"}', values: 0 1x10}
      - {series: 'valkey_operator_condition{kind="Valkey", target_namespace="shop", name="b", condition="OOMKilled"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 0m, alertname: ValkeyDiskError, exp_alerts: []}
      - eval_time: 7m
        alertname: ValkeyDiskError
        exp_alerts:
          - exp_labels: {severity: critical, kind: Valkey, target_namespace: shop, name: a}
            exp_annotations:
              summary: Valkey shop/a has a server that cannot write to its volume.
              description: Its status.message names the server. Raise persistence.size, or mend the volume.
      - {eval_time: 0m, alertname: ValkeyVolumeFilling, exp_alerts: []}
      - eval_time: 7m
        alertname: ValkeyVolumeFilling
        exp_alerts:
          - exp_labels: {severity: warning, kind: Valkey, target_namespace: shop, name: a}
            exp_annotations:
              summary: Valkey shop/a has a volume that is over 85% full.
              description: A full volume stops writes. Raise persistence.size.
      - {eval_time: 0m, alertname: ValkeyOOMKilled, exp_alerts: []}
      - eval_time: 7m
        alertname: ValkeyOOMKilled
        exp_alerts:
          - exp_labels: {severity: warning, kind: Valkey, target_namespace: shop, name: a}
            exp_annotations:
              summary: Valkey shop/a had a server killed for lack of memory.
              description: Its OOMKilled condition names the server. Raise the memory limit, or lower maxmemory.
  - interval: 1m
    input_series:
      - {series: 'valkey_operator_backup_due_timestamp_seconds{kind="Valkey", target_namespace="shop", name="a"}', values: 0x130}
      - {series: 'valkey_operator_backup_due_timestamp_seconds{kind="Valkey", target_namespace="shop", name="b"}', values: 3600x130}
      - {series: 'valkey_operator_archive_timestamp_seconds{kind="Valkey", target_namespace="shop", name="a"}', values: 0x130}
      - {series: 'valkey_operator_archive_timestamp_seconds{kind="Valkey", target_namespace="shop", name="b"}', values: 0+60x130}
    alert_rule_test:
      - {eval_time: 119m, alertname: ValkeyBackupStale, exp_alerts: []}
      - eval_time: 122m
        alertname: ValkeyBackupStale
        exp_alerts:
          - exp_labels: {severity: critical, kind: Valkey, target_namespace: shop, name: a}
            exp_annotations:
              summary: Valkey shop/a has a backup that is over two hours late.
              description: Its status.backup names the cause, and so does kubectl valkey backups.
      - {eval_time: 6m, alertname: ValkeyArchiveLagging, exp_alerts: []}
      - eval_time: 9m
        alertname: ValkeyArchiveLagging
        exp_alerts:
          - exp_labels: {severity: critical, kind: Valkey, target_namespace: shop, name: a}
            exp_annotations:
              summary: Valkey shop/a has an archive that is over two minutes behind.
              description: Later writes cannot be recovered. Its status.backup names the cause.
