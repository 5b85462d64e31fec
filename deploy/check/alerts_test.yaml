# For `promtool test rules`. Each case lists every alert that fires, so it also shows which stay quiet.
rule_files: [../chart/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a backfill that drains is no trouble
    interval: 1m
    input_series:
      - series: up{job="beliefd", instance="a"}
        values: 1+0x60
      - series: beliefd_kafka_lag{job="beliefd", instance="a", topic="t", partition="0"}
        values: 900000-1000x60
      - series: beliefd_records_total{job="beliefd", instance="a", outcome="stored"}
        values: 0+1000x60
      - series: beliefd_records_total{job="beliefd", instance="a", outcome="failed"}
        values: 0+1x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples: []
  - name: an idle worker is no trouble
    interval: 1m
    input_series:
      - series: up{job="beliefd", instance="a"}
        values: 1+0x60
      - series: beliefd_kafka_lag{job="beliefd", instance="a", topic="t", partition="0"}
        values: 0+0x60
      - series: beliefd_records_total{job="beliefd", instance="a", outcome="stored"}
        values: 0+0x60
      - series: beliefd_records_total{job="beliefd", instance="a", outcome="failed"}
        values: 0+0x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples: []
  - name: the last worker goes
    interval: 1m
    input_series:
      - series: up{job="beliefd", instance="a"}
        values: 1+0x9 0+0x20
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples: [{ labels: '{alertname="BeliefdNoWorker"}', value: 1 }]
  - name: an outage is one alert, and ends
    interval: 1m
    input_series:
      - series: up{job="beliefd", instance="a"}
        values: 1+0x60
      - series: beliefd_kafka_lag{job="beliefd", instance="a", topic="t", partition="0"}
        values: 50+0x30 0+0x29
      - series: beliefd_records_total{job="beliefd", instance="a", outcome="stored"}
        values: 0+0x30 50+0x29
      - series: beliefd_stalled{job="beliefd", instance="a", component="model"}
        values: 1+0x30 0+0x29
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{ labels: '{alertname="BeliefdStalled"}', value: 1 }]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples: []
  - name: nothing moves and no cause is named
    interval: 1m
    input_series:
      - series: up{job="beliefd", instance="a"}
        values: 1+0x60
      - series: beliefd_kafka_lag{job="beliefd", instance="a", topic="t", partition="0"}
        values: 50+0x60
      - series: beliefd_records_total{job="beliefd", instance="a", outcome="stored"}
        values: 7+0x60
      - series: beliefd_stalled{job="beliefd", instance="a", component="model"}
        values: 0+0x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{ labels: '{alertname="BeliefdNoProgress"}', value: 1 }]
  - name: producers outrun the workers
    interval: 1m
    input_series:
      - series: up{job="beliefd", instance="a"}
        values: 1+0x60
      - series: beliefd_kafka_lag{job="beliefd", instance="a", topic="t", partition="0"}
        values: 20000+100x60
      - series: beliefd_records_total{job="beliefd", instance="a", outcome="stored"}
        values: 0+1000x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples: [{ labels: '{alertname="BeliefdFallingBehind"}', value: 1 }]
  - name: the first dead letter is noticed
    interval: 1m
    input_series:
      - series: up{job="beliefd", instance="a"}
        values: 1+0x60
      - series: beliefd_records_total{job="beliefd", instance="a", outcome="unreadable"}
        values: 0+0x9 1+0x50
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples: [{ labels: '{alertname="BeliefdDeadLetters"}', value: 1 }]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: one record in ten fails
    interval: 1m
    input_series:
      - series: up{job="beliefd", instance="a"}
        values: 1+0x60
      - series: beliefd_records_total{job="beliefd", instance="a", outcome="stored"}
        values: 0+90x60
      - series: beliefd_records_total{job="beliefd", instance="a", outcome="failed"}
        values: 0+10x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{ labels: '{alertname="BeliefdRecordsFailing"}', value: 1 }]
  - name: commits take 10 to 30 seconds
    interval: 1m
    input_series:
      - series: up{job="beliefd", instance="a"}
        values: 1+0x60
      - series: beliefd_stage_seconds_bucket{job="beliefd", instance="a", stage="commit", le="10"}
        values: 0+0x60
      - series: beliefd_stage_seconds_bucket{job="beliefd", instance="a", stage="commit", le="30"}
        values: 0+3x60
      - series: beliefd_stage_seconds_bucket{job="beliefd", instance="a", stage="commit", le="+Inf"}
        values: 0+3x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{ labels: '{alertname="BeliefdSlowCommits"}', value: 1 }]
  - name: messages had expired when the worker started
    interval: 1m
    input_series:
      - series: up{job="beliefd", instance="a"}
        values: 1+0x90
      - series: beliefd_kafka_offset_resets_total{job="beliefd", instance="a"}
        values: 1+0x90
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: [{ labels: '{alertname="BeliefdMessagesExpired"}', value: 1 }]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples: []
