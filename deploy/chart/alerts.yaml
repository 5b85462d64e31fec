# Prometheus rules for the workers that a job named "beliefd" scrapes. The chart narrows them to its release.
groups:
  - name: beliefd
    rules:
      - alert: BeliefdNoWorker
        expr: absent(up{job="beliefd"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No beliefd worker answers, so memory is going stale.
          runbook: docs/runbook.md#beliefdnoworker
      - alert: BeliefdStalled
        expr: max by (job, namespace, component) (beliefd_stalled{job="beliefd"}) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: beliefd is waiting for {{ $labels.component }}.
          runbook: docs/runbook.md#beliefdstalled
      - alert: BeliefdNoProgress
        expr: >-
          sum by (job, namespace, instance) (beliefd_kafka_lag{job="beliefd"}) > 0
          and on (instance) sum by (instance) (increase(beliefd_records_total{job="beliefd"}[10m])) == 0
          unless on (instance) max_over_time(beliefd_stalled{job="beliefd"}[5m]) == 1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: The worker {{ $labels.instance }} has records to read, finishes none and names no cause.
          runbook: docs/runbook.md#beliefdnoprogress
      - alert: BeliefdFallingBehind
        expr: >-
          sum by (job, namespace, topic) (beliefd_kafka_lag{job="beliefd"}) > 10000
          and on (topic) sum by (topic) (beliefd_kafka_lag{job="beliefd"})
          >= sum by (topic) (beliefd_kafka_lag{job="beliefd"} offset 15m)
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The backlog of {{ $labels.topic }} is large and does not shrink.
          runbook: docs/runbook.md#beliefdfallingbehind
      - alert: BeliefdMessagesExpired
        # Not `increase`, since a reset often comes before a new worker's first scrape.
        expr: >-
          beliefd_kafka_offset_resets_total{job="beliefd"} > 0
          unless beliefd_kafka_offset_resets_total{job="beliefd"} == beliefd_kafka_offset_resets_total{job="beliefd"} offset 1h
        labels: { severity: critical }
        annotations:
          summary: Kafka deleted messages before beliefd had read them.
          runbook: docs/runbook.md#beliefdmessagesexpired
      - alert: BeliefdDeadLetters
        expr: sum by (job, namespace) (increase(beliefd_records_total{job="beliefd", outcome="unreadable"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Unreadable messages went to the dead-letter topic.
          runbook: docs/runbook.md#beliefddeadletters
      - alert: BeliefdRecordsFailing
        expr: >-
          sum by (job, namespace) (increase(beliefd_records_total{job="beliefd", outcome="failed"}[30m]))
          / sum by (job, namespace) (increase(beliefd_records_total{job="beliefd", outcome=~"stored|failed"}[30m]))
          > 0.01
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The model cannot read more than 1% of new records.
          runbook: docs/runbook.md#beliefdrecordsfailing
      - alert: BeliefdSlowCommits
        expr: >-
          histogram_quantile(0.9,
          sum by (job, namespace, le) (rate(beliefd_stage_seconds_bucket{job="beliefd", stage="commit"}[10m]))) > 10
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: One commit in ten takes more than 10 seconds.
          runbook: docs/runbook.md#beliefdslowcommits
