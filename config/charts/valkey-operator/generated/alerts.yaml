# Prometheus alert rules for the operator and its servers. docs/reference/metrics.md explains each.
groups:
  - name: valkey-operator
    rules:
      - alert: ValkeyOperatorDown
        expr: absent(valkey_operator_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Valkey operator leads, or none is scraped.
          description: Nothing is repaired, no Valkey fails over, and the alerts about objects are blind. Check the operator's pods and their logs.
      - alert: ValkeyOperatorReconcileErrors
        # Other operators export the same names, hence the join.
        expr: |
          sum by (namespace, controller) (rate(controller_runtime_reconcile_errors_total[5m]) and on (job, instance) valkey_operator_leader)
          /
          sum by (namespace, controller) (rate(controller_runtime_reconcile_total[5m]) and on (job, instance) valkey_operator_leader)
          > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over a quarter of the passes of the controller {{ $labels.controller }} fail.
          description: The leader's log has the errors.
      - alert: ValkeyOperatorAdmissionErrors
        expr: sum by (namespace, webhook) (increase(valkey_operator_admission_requests_total{result="error"}[10m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The webhook {{ $labels.webhook }} could not judge a request.
          description: The write failed, and not because of a rule. Whoever made it got the error.
      - alert: ValkeyOperatorAdmissionSlow
        expr: histogram_quantile(0.99, sum by (namespace, le) (rate(valkey_operator_admission_duration_seconds_bucket[10m]))) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Admission takes over 100 ms at the 99th percentile.
          description: Check whether the operator's pods are short of CPU.
      - alert: ValkeyOperatorConversionErrors
        expr: sum by (namespace) (increase(valkey_operator_conversion_requests_total{result="error"}[10m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Conversion between the versions of valkey.io fails.
          description: One object that does not convert fails every list of its kind. The API server's log has the cause.
      - alert: ValkeyOperatorCertificateExpiring
        # Renewal is due with a third of the life left, so at a sixth it is overdue whatever the life.
        expr: |
          valkey_operator_webhook_certificate_expiration_timestamp_seconds - time() > 0
          < clamp_max(
            (valkey_operator_webhook_certificate_expiration_timestamp_seconds - valkey_operator_webhook_certificate_not_before_timestamp_seconds) / 6,
            30 * 86400)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The webhook certificate of {{ $labels.pod }} has not been renewed.
          description: Check that pod's log, and cert-manager or whatever else issues the certificate.
      - alert: ValkeyOperatorCertificateInvalid
        expr: valkey_operator_webhook_certificate_expiration_timestamp_seconds <= time()
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The webhook certificate of {{ $labels.pod }} has expired or was never issued.
          description: Writes that reach this pod fail. Check its log, and cert-manager or whatever else issues the certificate.

  # "max by" drops the operator's pod, so that an alert keeps its identity when the leader changes.
  - name: valkey-objects
    rules:
      - alert: ValkeyDataLost
        expr: max by (kind, target_namespace, name) (valkey_operator_condition{condition="DataLost"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.target_namespace }}/{{ $labels.name }} lost some data."
          description: Its status.losses says when. Restore the data, then set the annotation valkey.io/acknowledge-loss.
      - alert: ValkeyPrimaryDown
        expr: max by (kind, target_namespace, name) (valkey_operator_reason_info{reason=~"PrimaryDown|PrimaryUnreachable"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.target_namespace }}/{{ $labels.name }} has a primary that does not answer and was not replaced."
          description: kubectl valkey status shows what blocks the failover.
      - alert: ValkeyDiskError
        expr: max by (kind, target_namespace, name) (valkey_operator_reason_info{reason=~"DiskError|DataNotStored"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.target_namespace }}/{{ $labels.name }} has a server that cannot write to its volume."
          description: Its status.message names the server. Raise persistence.size, or mend the volume.
      - alert: ValkeyVolumeFilling
        expr: max by (kind, target_namespace, name) (valkey_operator_condition{condition="VolumeFilling"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.target_namespace }}/{{ $labels.name }} has a volume that is over 85% full."
          description: A full volume stops writes. Raise persistence.size.
      - alert: ValkeyOOMKilled
        expr: max by (kind, target_namespace, name) (valkey_operator_condition{condition="OOMKilled"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.target_namespace }}/{{ $labels.name }} had a server killed for lack of memory."
          description: Its OOMKilled condition names the server. Raise the memory limit, or lower maxmemory.
      - alert: ValkeyBackupStale
        expr: time() - max by (kind, target_namespace, name) (valkey_operator_backup_due_timestamp_seconds) > 7200
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.target_namespace }}/{{ $labels.name }} has a backup that is over two hours late."
          description: Its status.backup names the cause, and so does kubectl valkey backups.
      - alert: ValkeyArchiveLagging
        expr: time() - max by (kind, target_namespace, name) (valkey_operator_archive_timestamp_seconds) > 120
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.target_namespace }}/{{ $labels.name }} has an archive that is over two minutes behind."
          description: Later writes cannot be recovered. Its status.backup names the cause.
      - alert: ValkeyStalled
        expr: max by (kind, target_namespace, name) (valkey_operator_condition{condition="Stalled"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.target_namespace }}/{{ $labels.name }} has a spec that cannot be carried out."
          description: What runs keeps running. The message of its Stalled condition names the fix.
      - alert: ValkeyDegraded
        expr: |
          max by (kind, target_namespace, name) (
            valkey_operator_cluster_state_info{state="Degraded"} or valkey_operator_instance_state_info{state="Degraded"}
          ) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.target_namespace }}/{{ $labels.name }} has a fault that does not pass."
          description: Its status.message has the cause.
      - alert: ValkeyNotReady
        expr: |
          max by (kind, target_namespace, name) (valkey_operator_condition{condition="Ready"}) == 0
          unless on (kind, target_namespace, name) valkey_operator_paused == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.target_namespace }}/{{ $labels.name }} has not been Ready for an hour."
          description: The message of its Ready condition says what it waits for.
      - alert: ValkeyFrequentFailovers
        expr: sum by (kind, target_namespace, name) (increase(valkey_operator_failovers_total{type="unplanned"}[1h])) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.target_namespace }}/{{ $labels.name }} keeps losing its primaries."
          description: Each failover can lose the last writes. Look for pods that are killed for memory, and for failing nodes.
      - alert: ValkeyStrayNodes
        expr: max by (kind, target_namespace, name) (valkey_operator_condition{condition="StrayNodes"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: ValkeyNodes claim {{ $labels.kind }} {{ $labels.target_namespace }}/{{ $labels.name }} and are not its members.
          description: Its StrayNodes condition names them. Repair or delete them.
      - alert: ValkeyConfigurationWarning
        expr: max by (kind, target_namespace, name) (valkey_operator_condition{condition="ConfigurationWarning"}) == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.target_namespace }}/{{ $labels.name }} breaks an admission rule."
          description: Its ConfigurationWarning condition names the field and the fix.
      - alert: ValkeyPaused
        expr: max by (kind, target_namespace, name) (valkey_operator_paused) == 1
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.target_namespace }}/{{ $labels.name }} has been paused for six hours."
          description: The operator repairs nothing there. kubectl valkey resume ends the pause.

  # These need the exporter sidecars to be scraped. The pod's name keeps other Redis exporters out.
  - name: valkey-servers
    rules:
      - alert: ValkeyServerDown
        expr: redis_up{pod=~"valkey-.+"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The server in {{ $labels.namespace }}/{{ $labels.pod }} does not answer its exporter.
          description: Check the log of the pod's container "server".
      - alert: ValkeyClusterDown
        expr: redis_cluster_state{pod=~"valkey-.+"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The server in {{ $labels.namespace }}/{{ $labels.pod }} reports cluster_state:fail.
          description: It refuses commands, because slots have no live owner or it is cut off. See kubectl valkey status.
      - alert: ValkeyMemoryAlmostFull
        # A cache that evicts is meant to be full. A volatile policy evicts only keys that expire, so it counts while there are none.
        expr: |
          redis_memory_used_bytes{pod=~"valkey-.+"} / (redis_memory_max_bytes > 0) > 0.9
          and on (namespace, pod) (
            redis_instance_info{maxmemory_policy="noeviction"}
            or redis_instance_info{maxmemory_policy=~"volatile-.+"} unless on (namespace, pod) redis_db_keys_expiring > 0
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The server in {{ $labels.namespace }}/{{ $labels.pod }} uses over 90% of maxmemory and does not evict.
          description: It refuses writes once it is full. Raise the memory, add shards or set maxmemory-policy.
      - alert: ValkeyPersistenceFailing
        expr: redis_rdb_last_bgsave_status{pod=~"valkey-.+"} == 0 or redis_aof_last_write_status{pod=~"valkey-.+"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The server in {{ $labels.namespace }}/{{ $labels.pod }} cannot write to its disk.
          description: It may refuse writes. Check whether the volume is full, and raise persistence.size.
      - alert: ValkeyConnectionsRejected
        expr: increase(redis_rejected_connections_total{pod=~"valkey-.+"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The server in {{ $labels.namespace }}/{{ $labels.pod }} turns clients away.
          description: It has usually reached maxclients. Look for a client that leaks connections, or raise the limit.
