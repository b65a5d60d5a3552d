# Prometheus rules for rdsd. Scrape the daemons as job "rdsd". operations.md says what to do.
groups:
  - name: rdsd
    rules:
      - alert: RdsdDown
        expr: up{job="rdsd"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The daemon does not answer."}

      - alert: RdsdPeerUnreachable
        expr: rdsd_peer_up == 0 and rdsd_peer_unacknowledged_datagrams > 0
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "Datagrams wait for {{ $labels.peer }}, which has no link."}

      - alert: RdsdDatagramsStuck
        expr: rdsd_oldest_unacknowledged_age_seconds > 30
        labels: {severity: critical}
        annotations: {summary: "A datagram has waited {{ $value | humanizeDuration }}."}

      - alert: RdsdSlowReader
        expr: rdsd_congested_ports > 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "A process on this node holds its senders back."}

      - alert: RdsdDatagramsLost
        expr: >-
          increase(rdsd_discards_total{
            reason=~"in_doubt_.*|arrived_kernel_overrun", reason!="in_doubt_cancelled"}[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Datagrams may have been lost: {{ $labels.reason }}."}

      - alert: RdsdRedundancyLost
        expr: rdsd_peer_redundancy > 0 < max_over_time(rdsd_peer_redundancy[1d])
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.peer }} has lost a standby link."}

      - alert: RdsdLinkFlapping
        expr: increase(rdsd_link_resets_total[15m]) > 5
        labels: {severity: warning}
        annotations: {summary: "The link from {{ $labels.rail }} to {{ $labels.peer }} keeps failing."}

      - alert: RdsdSlowRoundTrips
        expr: histogram_quantile(0.99, rate(rdsd_round_trip_seconds_bucket{of="data"}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "One round trip in a hundred takes {{ $value | humanizeDuration }}."}

      - alert: RdsdUserNearLimit
        expr: rdsd_user_limit_usage_ratio > 0.8
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A user is near its limit of {{ $labels.resource }}."}

      - alert: RdsdShortOfDescriptors
        expr: rdsd_descriptors_open / rdsd_descriptors_limit > 0.8
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The daemon is near its limit of descriptors."}

      - alert: RdsdWrongKeys
        expr: increase(rdsd_authentication_failures_total[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Links keep failing over a missing or wrong key."}
