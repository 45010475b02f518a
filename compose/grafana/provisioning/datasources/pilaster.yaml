apiVersion: 1
datasources:
  - name: Pilaster
    uid: pilaster
    type: grafana-postgresql-datasource
    url: pilaster:5439
    user: pilaster
    isDefault: true
    jsonData: {database: shop, sslmode: require, postgresVersion: 1500}
    secureJsonData: {password: demo}
  - name: Prometheus
    uid: prometheus
    type: prometheus
    url: http://prometheus:9090
    jsonData: {timeInterval: 2s}
