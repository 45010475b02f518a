rule_files: [../../../compose/prometheus/alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="pilaster", instance="down"}', values: "0x10"}
      - {series: 'pilaster_source_up{database="ill"}', values: "0x10"}
      - {series: 'pilaster_behind_seconds{database="ill"}', values: "100x10"}
      - {series: 'pilaster_retained_wal_bytes{database="ill"}', values: "6x10"}
      - {series: 'pilaster_retained_wal_limit_bytes{database="ill"}', values: "10x10"}
      - {series: 'pilaster_retained_wal_bytes{database="unbounded"}', values: "20000000000x10"}
      - {series: 'pilaster_tables{database="ill", state="stopped"}', values: "1x10"}
      - {series: 'pilaster_disk_free_bytes{instance="ill"}', values: "1x10"}
      - {series: 'pilaster_disk_size_bytes{instance="ill"}', values: "20x10"}
      - {series: 'pilaster_store_up{instance="ill"}', values: "0x10"}

      - {series: 'pilaster_source_up{database="well"}', values: "1x10"}
      - {series: 'pilaster_behind_seconds{database="well"}', values: "1x10"}
      - {series: 'pilaster_retained_wal_bytes{database="well"}', values: "1x10"}
      - {series: 'pilaster_retained_wal_limit_bytes{database="well"}', values: "10x10"}
      - {series: 'pilaster_tables{database="well", state="stopped"}', values: "0x10"}
      - {series: 'pilaster_behind_seconds{database="copying"}', values: "100x10"}
      - {series: 'pilaster_tables{database="copying", state="streaming"}', values: "0x10"}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="PilasterDown"}', value: 1}
          - {labels: '{alertname="PilasterSourceInterrupted"}', value: 1}
          - {labels: '{alertname="PilasterLagging"}', value: 1}
          - {labels: '{alertname="PilasterRetainedWALHigh"}', value: 1}
          - {labels: '{alertname="PilasterRetainedWALUnbounded"}', value: 1}
          - {labels: '{alertname="PilasterTableStopped"}', value: 1}
          - {labels: '{alertname="PilasterDiskLow"}', value: 1}
          - {labels: '{alertname="PilasterStoreFailing"}', value: 1}
