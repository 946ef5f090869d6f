# For `promtool test rules`. Samples are a minute apart. Topic "fine" must never raise an alert.
rule_files: [../../deploy/prometheus/alerts.yaml]
tests:
  - name: a blip is quiet, and an outage is not
    interval: 1m
    input_series:
      - {series: 'redisstream_ready{instance="down"}', values: 1 0x10}
      - {series: 'redisstream_ready{instance="blip"}', values: 1x8 0 0}
      - {series: 'redisstream_publish_failures_total{topic="t"}', values: 0+5x10}
      - {series: 'redisstream_publish_failures_total{topic="fine"}', values: 0x8 5 5}
      - {series: 'redisstream_stuck_subscriptions{topic="t",group="g"}', values: 1x10}
      - {series: 'redisstream_stuck_subscriptions{topic="fine",group="g"}', values: 0x9 1}
    alert_rule_test:
      - eval_time: 10m
        alertname: RedisStreamNotReady
        exp_alerts:
          - exp_labels: {severity: critical, instance: down}
            exp_annotations: {summary: down is not ready; its /readyz gives the reason}
      - eval_time: 10m
        alertname: RedisStreamPublishesFailing
        exp_alerts:
          - exp_labels: {severity: critical, topic: t}
            exp_annotations: {summary: Publishes to t keep failing}
      - eval_time: 10m
        alertname: RedisStreamSubscriptionStuck
        exp_alerts:
          - exp_labels: {severity: critical, topic: t, group: g}
            exp_annotations: {summary: A handler of g on t does not answer}

  - name: one loss counts, and drops by design do not
    interval: 1m
    input_series:
      - {series: 'redisstream_dropped_total{topic="t",group="g",reason="given_up"}', values: 0x8 1 1}
      - {series: 'redisstream_dropped_total{topic="t",group="g",reason="lagged"}', values: 0+9x10}
      - {series: 'redisstream_dropped_total{topic="fine",reason="skipped"}', values: 0+9x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: RedisStreamMessagesLost
        exp_alerts:
          - exp_labels: {severity: critical, topic: t, group: g, reason: given_up}
            exp_annotations: {summary: "g lost messages of t: given_up"}
      - eval_time: 10m
        alertname: RedisStreamConsumerLagging
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, group: g, reason: lagged}
            exp_annotations: {summary: g keeps dropping messages of t at maxLag}

  - name: a skip counts only where nobody chose the policy
    interval: 1m
    input_series:
      - {series: 'redisstream_dropped_total{topic="t",group="opened",reason="skipped"}', values: _x15 7x5}
      - {series: 'redisstream_policy_unset{topic="t",group="opened"}', values: _x15 1x5}
      - {series: 'redisstream_dropped_total{topic="t",group="closed",reason="skipped"}', values: 0x15 2 stale}
      - {series: 'redisstream_policy_unset{topic="t",group="closed"}', values: 1x15 stale}
      - {series: 'redisstream_dropped_total{topic="t",group="failing",reason="stale"}', values: 0x18 1 1}
      - {series: 'redisstream_policy_unset{topic="t",group="failing"}', values: 1x20}
      - {series: 'redisstream_dropped_total{topic="fine",group="chosen",reason="skipped"}', values: 0+9x20}
      - {series: 'redisstream_policy_unset{topic="fine",group="chosen"}', values: 0x20}
      - {series: 'redisstream_dropped_total{topic="fine",group="long ago",reason="skipped"}', values: 7x20}
      - {series: 'redisstream_dropped_total{topic="fine",group="long ago",reason="filtered"}', values: 0+9x20}
      - {series: 'redisstream_policy_unset{topic="fine",group="long ago"}', values: 1x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: RedisStreamSkippedByDefault
        exp_alerts:
          - exp_labels: {severity: critical, topic: t, group: opened, reason: skipped}
            exp_annotations: {summary: "opened has no deliverPolicy, and dropped messages of t: skipped"}
          - exp_labels: {severity: critical, topic: t, group: closed, reason: skipped}
            exp_annotations: {summary: "closed has no deliverPolicy, and dropped messages of t: skipped"}
          - exp_labels: {severity: critical, topic: t, group: failing, reason: stale}
            exp_annotations: {summary: "failing has no deliverPolicy, and dropped messages of t: stale"}

  - name: an app that restarts is quiet, and one that stays away is not
    interval: 1m
    input_series:
      - {series: 'redisstream_paused_subscriptions{topic="t",group="g"}', values: 0 1x10}
      - {series: 'redisstream_paused_subscriptions{topic="fine",group="g"}', values: 0x7 1 1 1}
    alert_rule_test:
      - eval_time: 10m
        alertname: RedisStreamSubscriptionPaused
        exp_alerts:
          - exp_labels: {severity: critical, topic: t, group: g}
            exp_annotations: {summary: "daprd cannot reach the app of g, so t waits"}

  - name: the manager's alerts, while its role moves from a to b
    interval: 1m
    input_series:
      - {series: 'redisstream_role{role="manager",instance="a"}', values: 1x9 0x10}
      - {series: 'redisstream_role{role="manager",instance="b"}', values: 0x9 1x10}
      - {series: 'redisstream_alert{alert="trim_blocked",topic="t",group="g",instance="a"}', values: 1x9 stale}
      - {series: 'redisstream_alert{alert="trim_blocked",topic="t",group="g",instance="b"}', values: _x10 1x10}
      - {series: 'redisstream_alert{alert="dead_letters",topic="t"}', values: _x19 1}
      - {series: 'redisstream_alert{alert="unread_trimmed",topic="t",group="g"}', values: _x19 1}
      - {series: 'redisstream_group_oldest_age_seconds{topic="t",group="g"}', values: 0+60x20}
      - {series: 'redisstream_group_members{topic="t",group="g"}', values: 1x20}
      - {series: 'redisstream_group_oldest_age_seconds{topic="fine",group="gone"}', values: 0+60x20}
      - {series: 'redisstream_group_members{topic="fine",group="gone"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 19m, alertname: RedisStreamNoManager}
      - eval_time: 19m
        alertname: RedisStreamGroupNeglected
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, group: g, alert: trim_blocked}
            exp_annotations: {summary: "g on t: trim_blocked"}
      - eval_time: 19m
        alertname: RedisStreamDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning, topic: t}
            exp_annotations: {summary: "New dead letters: t"}
      - eval_time: 19m
        alertname: RedisStreamUnreadTrimmed
        exp_alerts:
          - exp_labels: {severity: critical, topic: t, group: g}
            exp_annotations: {summary: t was trimmed before g read it}
      - eval_time: 19m
        alertname: RedisStreamBacklogOld
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, group: g}
            exp_annotations: {summary: g is over 10 minutes behind on t}

  - name: nobody is the manager
    interval: 1m
    input_series:
      - {series: 'redisstream_role{role="manager"}', values: 0x10}
      - {series: 'redisstream_role{role="janitor"}', values: 1x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: RedisStreamNoManager
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No instance is the system manager, so group figures and their alerts are missing

  - name: a loss before the first scrape counts, for ten minutes
    interval: 1m
    input_series:
      - {series: 'redisstream_dropped_total{topic="t",group="g",reason="trimmed"}', values: _x15 3x5}
      - {series: 'redisstream_dropped_total{topic="t",group="closed",reason="trimmed"}', values: _x15 3 stale}
      - {series: 'redisstream_dropped_total{topic="fine",reason="trimmed"}', values: 3x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: RedisStreamMessagesLost
        exp_alerts:
          - exp_labels: {severity: critical, topic: t, group: g, reason: trimmed}
            exp_annotations: {summary: "g lost messages of t: trimmed"}
          - exp_labels: {severity: critical, topic: t, group: closed, reason: trimmed}
            exp_annotations: {summary: "closed lost messages of t: trimmed"}

  - name: one sidecar dies, and then the last is removed
    interval: 1m
    input_series:
      - {series: 'redisstream_ready{instance="dead"}', values: 1 1 stale}
      - {series: 'up{instance="dead"}', values: 1 1 0x20}
      - {series: 'redisstream_ready{instance="removed"}', values: 1x10 stale}
      - {series: 'up{instance="removed"}', values: 1x10 stale}
      - {series: 'up{instance="not ours"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: RedisStreamAbsent}
      - eval_time: 20m
        alertname: RedisStreamDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: dead}
            exp_annotations: {summary: dead no longer answers scrapes}
      - eval_time: 20m
        alertname: RedisStreamAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No sidecar exports metrics, so the other alerts are blind"}
