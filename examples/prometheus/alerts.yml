# Alert rules for Tidings. They expect a scrape job named "tidings".
groups:
  - name: tidings
    rules:
      - alert: TidingsDown
        expr: up{job="tidings"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A node does not respond to scrapes.
          description: Check that the process is running, and that the metrics key is still valid.

      - alert: TidingsDatabaseDown
        expr: tidings_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A node cannot read its database.
          description: Publish requests are rejected and deliveries are delayed. Check the database and the node's log.

      - alert: TidingsCommitsFailing
        expr: increase(tidings_commit_failures_total[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Commits are failing repeatedly.
          description: Check the database's free space and the node's log.

      - alert: TidingsPublishesRefused
        expr: sum by (job) (increase(tidings_publishes_refused_total{code=~"unavailable|internal"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Publish requests are repeatedly getting 5xx responses.
          description: The server is overloaded or cannot commit. Check the commit duration and the log.

      - alert: TidingsDeliveriesLate
        expr: max by (job) (tidings_oldest_due_age_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A delivery has been due for more than 5 minutes.
          description: Check for a destination with a growing backlog; if many have one, add capacity.

      - alert: TidingsCommitsSlow
        expr: histogram_quantile(0.99, rate(tidings_commit_duration_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of commits take longer than 0.5 seconds.
          description: Check the database's disk and its locks.

      - alert: TidingsMostAttemptsFailing
        expr: |
          sum by (job) (rate(tidings_attempts_total{outcome!="2xx"}[5m]))
            / sum by (job) (rate(tidings_attempts_total[5m])) > 0.5
          and sum by (job) (rate(tidings_attempts_total[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than half of all attempts fail.
          description: Group tidings_attempts_total by outcome, then check DNS, the proxy and the firewall.

      - alert: TidingsDestinationCorrupt
        expr: increase(tidings_deliveries_failed_total{reason="destination_corrupt"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A stored destination is corrupt or was tampered with.
          description: List the deliveries with reason destination_corrupt, and identify the process that modified the database.

      - alert: TidingsJobFailing
        expr: increase(tidings_job_failures_total[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A background job is failing repeatedly: {{ $labels.task }}."
          description: See the node's log for the error.

      - alert: TidingsOutboxInvalidRows
        expr: max by (job) (tidings_outbox_invalid_rows) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The outbox has invalid rows.
          description: Read the outbox table's error column; correct the rows and set error to NULL, or delete them.

      - alert: TidingsDispatchPaused
        expr: max by (job) (tidings_dispatch_paused) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No delivery is sent, because the database was restored.
          description: Repeat the erasures, suppressions, key revocations and secret rotations made after the backup, then run tidings dispatch resume.
