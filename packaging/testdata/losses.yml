# The agent is down from the end of the first hour to the end of the third.
rule_files: [../alerts.yml]
evaluation_interval: 5m
tests:
  - interval: 5m
    input_series:
      - { series: 'process_start_time_seconds{job="j", instance="i"}', values: "0x11 _x24 10800x30" }
      - { series: 'weblog_agent_sink_lost_events_total{job="j", instance="i", sink="at-start", reason="r"}', values: "0x11 _x24 5x30" }
      - { series: 'weblog_agent_sink_lost_events_total{job="j", instance="i", sink="new-reason", reason="r"}', values: "_x37 5x29" }
      - { series: 'weblog_agent_sink_lost_events_total{job="j", instance="i", sink="long-ago", reason="r"}', values: "5x11 _x24 5x30" }
      - { series: 'weblog_agent_sink_lost_events_total{job="j", instance="i", sink="never", reason="r"}', values: "0x11 _x24 0x30" }
      - { series: 'weblog_agent_source_lost_events_total{job="j", instance="i", source="topic"}', values: "9x11 _x24 5x30" }
      - { series: 'weblog_agent_source_lost_bytes_total{job="j", instance="i", source="topic"}', values: "0x11 _x24 0x30" }
      - { series: 'weblog_agent_source_lost_bytes_total{job="j", instance="i", source="file"}', values: "0x11 _x24 5x30" }
      - { series: 'weblog_agent_source_lost_events_total{job="j", instance="i", source="later"}', values: "0x11 _x24 0x16 5x13" }
    promql_expr_test:
      - expr: count by (sink, source) (ALERTS{alertname="WeblogAgentLostEvents"})
        eval_time: 3h30m
        exp_samples:
          - { labels: '{sink="at-start"}', value: 1 }
          - { labels: '{sink="new-reason"}', value: 1 }
          - { labels: '{source="topic"}', value: 1 }
          - { labels: '{source="file"}', value: 1 }
      - expr: count by (sink, source) (ALERTS{alertname="WeblogAgentLostEvents"})
        eval_time: 4h45m
        exp_samples:
          - { labels: '{source="later"}', value: 1 }
