groups:
  - name: pilaster
    rules:
      - alert: PilasterDown
        expr: up{job="pilaster"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Pilaster at {{ $labels.instance }} does not answer, and its source holds back log meanwhile
          remedy: Start it, or run pilaster detach if it is gone for good.
      - alert: PilasterSourceInterrupted
        expr: pilaster_source_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Replication of {{ $labels.database }} is interrupted
          remedy: pilaster status gives the cause.
      - alert: PilasterLagging
        expr: pilaster_behind_seconds > 60 unless on (instance, database) pilaster_tables{state="streaming"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.database }} is {{ $value | humanizeDuration }} behind its source"
          remedy: If changes are being applied and this lasts, give Pilaster more processors or memory.
      - alert: PilasterRetainedWALHigh
        expr: pilaster_retained_wal_bytes / pilaster_retained_wal_limit_bytes > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The source of {{ $labels.database }} holds {{ $value | humanizePercentage }} of the WAL that it may
          remedy: End any long transaction on the source, or raise max_slot_wal_keep_size. Past the limit every table is copied again.
      - alert: PilasterRetainedWALUnbounded
        expr: pilaster_retained_wal_bytes > 10 * 2^30 unless pilaster_retained_wal_limit_bytes
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The source of {{ $labels.database }} holds {{ $value | humanize1024 }}B of WAL, without a limit
          remedy: Set max_slot_wal_keep_size before the source's disk fills.
      - alert: PilasterTableStopped
        expr: pilaster_tables{state="stopped"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} of the tables of {{ $labels.database }} cannot be read"
          remedy: pilaster status gives each one's reason and remedy.
      - alert: PilasterDiskLow
        expr: pilaster_disk_free_bytes / pilaster_disk_size_bytes < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Only {{ $value | humanizePercentage }} of the disk of Pilaster at {{ $labels.instance }} is free
          remedy: Free some space or enlarge the disk. Replication waits once it is full.
      - alert: PilasterStoreFailing
        expr: pilaster_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Pilaster at {{ $labels.instance }} cannot use its store, so readers stand still and the source holds back log
          remedy: pilaster status gives the cause.
