global:
  scrape_interval: 2s
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: pilaster
    static_configs:
      - targets: ["pilaster:5440"]
