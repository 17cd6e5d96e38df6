# Prometheus alert rules for weblog-agent. They expect the scrape job to be named weblog-agent.
groups:
  - name: weblog-agent
    rules:
      - alert: WeblogAgentDown
        expr: up{job="weblog-agent"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "weblog-agent on {{ $labels.instance }} does not answer."

      - alert: WeblogAgentNotReady
        expr: weblog_agent_ready == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "weblog-agent on {{ $labels.instance }} takes no events. /readyz says why."

      - alert: WeblogAgentFailing
        expr: weblog_agent_component_failures > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.role }} {{ $labels.name }} on {{ $labels.instance }} is failing. weblog-agent status says why."

      - alert: WeblogAgentSinkStalled
        expr: weblog_agent_sink_stalled_seconds > 900
        labels: { severity: warning }
        annotations:
          summary: "The sink {{ $labels.sink }} on {{ $labels.instance }} has had work for 15 minutes and finished none."

      - alert: WeblogAgentChannelFilling
        expr: >-
          weblog_agent_channel_full_in_seconds < 4 * 3600
          or weblog_agent_channel_backlog_bytes / weblog_agent_channel_capacity_bytes > 0.8
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "The channel {{ $labels.channel }} on {{ $labels.instance }} is nearly full, or it or its disk will be full within four hours."

      # increase alone misses a loss that a series has from its first sample on, as after a long outage.
      # A sink counts over all runs, and a source from the start.
      - alert: WeblogAgentLostEvents
        expr: >-
          weblog_agent_sink_lost_events_total > (
            last_over_time(weblog_agent_sink_lost_events_total[30d] offset 1h) or 0 * weblog_agent_sink_lost_events_total
          )
          or increase(weblog_agent_source_lost_events_total[1h]) > 0
          or increase(weblog_agent_source_lost_bytes_total[1h]) > 0
          or (weblog_agent_source_lost_events_total > 0 or weblog_agent_source_lost_bytes_total > 0)
            and on (job, instance) time() - process_start_time_seconds < 3600
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.sink }}{{ $labels.source }} on {{ $labels.instance }} has lost events in the last hour."

      - alert: WeblogAgentDeadLetters
        expr: weblog_agent_sink_dead_letter_events > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The sink {{ $labels.sink }} on {{ $labels.instance }} has dead letters. See weblog-agent dead-letters list."

      - alert: WeblogAgentReloadFailed
        expr: weblog_agent_config_last_reload_successful == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "weblog-agent on {{ $labels.instance }} runs an earlier config, as the last reload failed."
