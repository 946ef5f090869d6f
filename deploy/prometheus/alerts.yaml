# docs/operating.md says what to do about each of these.
groups:
  - name: dapr-redisstream
    rules:
      - alert: RedisStreamNotReady
        expr: redisstream_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready; its /readyz gives the reason"

      # A pod that was removed has no `up`, so it does not count.
      - alert: RedisStreamDown
        expr: up == 0 and on (job, instance) last_over_time(redisstream_ready[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} no longer answers scrapes"

      - alert: RedisStreamAbsent
        expr: absent(redisstream_ready)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No sidecar exports metrics, so the other alerts are blind

      - alert: RedisStreamPublishesFailing
        expr: rate(redisstream_publish_failures_total[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Publishes to {{ $labels.topic }} keep failing"

      - alert: RedisStreamSubscriptionStuck
        expr: redisstream_stuck_subscriptions > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A handler of {{ $labels.group }} on {{ $labels.topic }} does not answer"

      - alert: RedisStreamSubscriptionPaused
        expr: redisstream_paused_subscriptions > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "daprd cannot reach the app of {{ $labels.group }}, so {{ $labels.topic }} waits"

      # The other reasons are what filters and the live policy are meant to do. The second half
      # is for a series that is above zero at its first scrape, where `increase` sees nothing.
      - alert: RedisStreamMessagesLost
        expr: >-
          increase(redisstream_dropped_total{reason=~"given_up|trimmed"}[10m]) > 0
          or (max_over_time(redisstream_dropped_total{reason=~"given_up|trimmed"}[10m]) > 0
          unless redisstream_dropped_total offset 10m)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.group }} lost messages of {{ $labels.topic }}: {{ $labels.reason }}"

      # `live` is meant to skip, but here nobody asked for it, and the group looks like a queue's.
      - alert: RedisStreamSkippedByDefault
        expr: >-
          (increase(redisstream_dropped_total{reason=~"skipped|stale"}[10m]) > 0
          or (max_over_time(redisstream_dropped_total{reason=~"skipped|stale"}[10m]) > 0
          unless redisstream_dropped_total offset 10m))
          and ignoring (reason) max_over_time(redisstream_policy_unset[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.group }} has no deliverPolicy, and dropped messages of {{ $labels.topic }}:
            {{ $labels.reason }}

      - alert: RedisStreamConsumerLagging
        expr: rate(redisstream_dropped_total{reason="lagged"}[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} keeps dropping messages of {{ $labels.topic }} at maxLag"

      # The rest come from the system manager. Aggregating keeps them firing when that role moves.
      - alert: RedisStreamBacklogOld
        expr: >-
          max by (topic, group)
          (redisstream_group_oldest_age_seconds and redisstream_group_members > 0) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is over 10 minutes behind on {{ $labels.topic }}"

      - alert: RedisStreamDeadLetters
        expr: max by (topic) (redisstream_alert{alert="dead_letters"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "New dead letters: {{ $labels.topic }}"

      - alert: RedisStreamUnreadTrimmed
        expr: max by (topic, group) (redisstream_alert{alert="unread_trimmed"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topic }} was trimmed before {{ $labels.group }} read it"

      - alert: RedisStreamGroupNeglected
        expr: >-
          max by (topic, group, alert)
          (redisstream_alert{alert=~"unattended_backlog|trim_blocked"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} on {{ $labels.topic }}: {{ $labels.alert }}"

      - alert: RedisStreamNoManager
        expr: max(redisstream_role{role="manager"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No instance is the system manager, so group figures and their alerts are missing
