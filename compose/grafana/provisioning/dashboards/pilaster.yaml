apiVersion: 1
providers:
  - name: Pilaster
    options: {path: /dashboards}
