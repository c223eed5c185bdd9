# promtool test rules alerts_test.yml
# Each test asserts the full set of firing alerts twice: before and after the alert is expected to fire.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a node stops responding to scrapes
    interval: 1m
    input_series:
      - series: up{job="tidings"}
        values: 1x4 0x10
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 6m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 7m
        exp_samples:
          - labels: ALERTS{alertname="TidingsDown", alertstate="firing", job="tidings", severity="critical"}
            value: 1

  - name: the database becomes unavailable
    interval: 1m
    input_series:
      - series: tidings_database_up{job="tidings"}
        values: 1x4 0x10
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 5m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 6m
        exp_samples:
          - labels: ALERTS{alertname="TidingsDatabaseDown", alertstate="firing", job="tidings", severity="critical"}
            value: 1

  - name: one commit fails, then commits fail repeatedly
    interval: 1m
    input_series:
      - series: tidings_commit_failures_total{job="tidings"}
        values: 0 1x9 2+1x10
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 6m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 17m
        exp_samples:
          - labels: ALERTS{alertname="TidingsCommitsFailing", alertstate="firing", job="tidings", severity="critical"}
            value: 1

  - name: code invalid does not fire, code unavailable does
    interval: 1m
    input_series:
      - series: tidings_publishes_refused_total{job="tidings", code="invalid"}
        values: 0+9x20
      - series: tidings_publishes_refused_total{job="tidings", code="unavailable"}
        values: 0x9 1+1x10
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 9m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 16m
        exp_samples:
          - labels: ALERTS{alertname="TidingsPublishesRefused", alertstate="firing", job="tidings", severity="critical"}
            value: 1

  - name: the age of the oldest due delivery grows
    interval: 1m
    input_series:
      - series: tidings_oldest_due_age_seconds{job="tidings"}
        values: 0+60x20
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 10m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 11m
        exp_samples:
          - labels: ALERTS{alertname="TidingsDeliveriesLate", alertstate="firing", job="tidings", severity="warning"}
            value: 1

  - name: commits become slow
    interval: 1m
    input_series:
      - series: tidings_commit_duration_seconds_bucket{job="tidings", le="0.5"}
        values: 0+100x15 1500x20
      - series: tidings_commit_duration_seconds_bucket{job="tidings", le="1"}
        values: 0+100x35
      - series: tidings_commit_duration_seconds_bucket{job="tidings", le="+Inf"}
        values: 0+100x35
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 15m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 30m
        exp_samples:
          - labels: ALERTS{alertname="TidingsCommitsSlow", alertstate="firing", job="tidings", severity="warning"}
            value: 1

  - name: 10% of attempts fail, then 99%
    interval: 1m
    input_series:
      - series: tidings_attempts_total{job="tidings", outcome="2xx"}
        values: 0+900x20 18001+1x25
      - series: tidings_attempts_total{job="tidings", outcome="dns"}
        values: 0+100x45
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 20m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 42m
        exp_samples:
          - labels: ALERTS{alertname="TidingsMostAttemptsFailing", alertstate="firing", job="tidings", severity="warning"}
            value: 1

  - name: a destination is corrupt
    interval: 1m
    input_series:
      - series: tidings_deliveries_failed_total{job="tidings", reason="gone"}
        values: 0+1x10
      - series: tidings_deliveries_failed_total{job="tidings", reason="destination_corrupt"}
        values: 0x4 1x5
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 4m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 5m
        exp_samples:
          - labels: ALERTS{alertname="TidingsDestinationCorrupt", alertstate="firing", job="tidings", severity="critical", reason="destination_corrupt"}
            value: 1

  - name: a job fails once, then repeatedly
    interval: 1m
    input_series:
      - series: tidings_job_failures_total{job="tidings", task="outbox"}
        values: 0 1x19 2+1x20
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 17m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 38m
        exp_samples:
          - labels: ALERTS{alertname="TidingsJobFailing", alertstate="firing", job="tidings", severity="warning", task="outbox"}
            value: 1

  - name: an invalid row remains in the outbox
    interval: 1m
    input_series:
      - series: tidings_outbox_invalid_rows{job="tidings"}
        values: 0x9 2x10
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 9m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - labels: ALERTS{alertname="TidingsOutboxInvalidRows", alertstate="firing", job="tidings", severity="warning"}
            value: 1

  - name: dispatch stays paused after a restore
    interval: 1m
    input_series:
      - series: tidings_dispatch_paused{job="tidings"}
        values: 0x9 1x10
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 14m
      - expr: ALERTS{alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - labels: ALERTS{alertname="TidingsDispatchPaused", alertstate="firing", job="tidings", severity="critical"}
            value: 1
