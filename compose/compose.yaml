# A shop under live writes, its replica, and dashboards on both. See docs/deploying.md.
# The passwords here are for this demo only, which is why every port is on loopback.
name: pilaster-demo

# Each service names its image for itself, since builds that share a name collide when they run at once.
x-pilaster: &pilaster
  build: ..
  pull_policy: build
  restart: on-failure
  read_only: true
  environment: &settings
    PILASTER_PASSWORD: demo
    PILASTER_MEMORY: 1GB
    PILASTER_OPEN_METRICS: "true"
  healthcheck:
    test: [CMD, /usr/local/bin/pilaster, status, --ready]
    interval: 5s
    start_period: 5m

x-bucket: &bucket
  PILASTER_STORE: s3://pilaster/shop
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_REGION: us-east-1
  AWS_SECRET_ACCESS_KEY: demo
  AWS_EC2_METADATA_DISABLED: "true"

x-patient: &patient
  interval: 5s
  start_period: 5m

services:
  postgres:
    image: postgres:18.1
    command: [postgres, -c, wal_level=logical, -c, max_slot_wal_keep_size=4GB]
    environment:
      POSTGRES_PASSWORD: demo
      POSTGRES_DB: shop
    volumes:
      - postgres:/var/lib/postgresql
      - ../demo/schema.sql:/docker-entrypoint-initdb.d/1-schema.sql:ro
      - ./postgres/orders.sql:/docker-entrypoint-initdb.d/2-orders.sql:ro
    ports: ["127.0.0.1:5438:5432"]
    healthcheck:
      <<: *patient
      # By TCP, on which the server that runs the scripts above does not listen.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]

  shop:
    image: postgres:18.1
    user: postgres
    command: [pgbench, --no-vacuum, --rate=100, --time=31536000, --file=/trade.sql, "postgres://postgres:demo@postgres:5432/shop"]
    init: true
    restart: on-failure
    volumes: ["./postgres/trade.sql:/trade.sql:ro"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *patient
      test: [CMD, pg_isready, --host=postgres]

  pilaster:
    <<: *pilaster
    command: [run, "postgres://postgres:demo@postgres:5432/shop"]
    volumes: ["pilaster:/data"]
    ports: ["127.0.0.1:5439:5439", "127.0.0.1:5440:5440"]
    depends_on:
      postgres: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes: ["./prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      <<: *patient
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.3.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: demo
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/shop.json
      GF_DASHBOARDS_MIN_REFRESH_INTERVAL: 1s
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on:
      pilaster: {condition: service_healthy}
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *patient
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:3000/api/health"]

  mysql:
    profiles: [mysql]
    image: mysql:8.4.6
    command: [--gtid-mode=ON, --enforce-gtid-consistency=ON]
    environment:
      MYSQL_ROOT_PASSWORD: demo
    volumes:
      - mysql:/var/lib/mysql
      - ./mysql/support.sql:/docker-entrypoint-initdb.d/support.sql:ro
    ports: ["127.0.0.1:3307:3306"]
    healthcheck:
      <<: *patient
      test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]

  pilaster-mysql:
    <<: *pilaster
    profiles: [mysql]
    command: [run, "mysql://pilaster:demo@mysql:3306/support"]
    volumes: ["pilaster-mysql:/data"]
    ports: ["127.0.0.1:5449:5439", "127.0.0.1:5450:5440"]
    depends_on:
      mysql: {condition: service_healthy}

  kafka:
    profiles: [kafka]
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_RETENTION_MS: "-1"
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *patient
      test: [CMD, nc, -z, 127.0.0.1, "9092"]

  debezium:
    profiles: [kafka]
    image: quay.io/debezium/connect:3.7.1.Final
    environment:
      BOOTSTRAP_SERVERS: kafka:9092
      GROUP_ID: debezium
      CONFIG_STORAGE_TOPIC: debezium-configs
      OFFSET_STORAGE_TOPIC: debezium-offsets
      STATUS_STORAGE_TOPIC: debezium-statuses
      # Each record repeats its schema, and the topics keep them all.
      CONNECT_PRODUCER_COMPRESSION_TYPE: zstd
    volumes: ["./debezium/shop.json:/shop.json:ro"]
    depends_on:
      kafka: {condition: service_healthy}
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *patient
      # The first check that finds Kafka Connect up gives it the connector.
      test:
        - CMD-SHELL
        - >-
          curl --silent --fail http://127.0.0.1:8083/connectors/shop/status | grep -q RUNNING ||
          { curl --silent --request PUT --header 'Content-Type: application/json' --data @/shop.json http://127.0.0.1:8083/connectors/shop/config; false; }

  pilaster-kafka:
    <<: *pilaster
    profiles: [kafka]
    command: [run, "kafka://kafka:9092/shop"]
    volumes: ["pilaster-kafka:/data"]
    ports: ["127.0.0.1:5459:5439", "127.0.0.1:5460:5440"]
    depends_on:
      debezium: {condition: service_healthy}

  s3:
    profiles: [scale-out]
    image: chrislusf/seaweedfs:4.18
    command: [server, -s3, -s3.config=/s3.json, -master.peers=none, -master.telemetry=false, -ip.bind=0.0.0.0]
    volumes: ["s3:/data", "./seaweedfs/s3.json:/s3.json:ro"]
    ports: ["127.0.0.1:8333:8333"]
    healthcheck:
      <<: *patient
      # The first check that finds the server up makes the bucket.
      test:
        - CMD-SHELL
        - >-
          wget --quiet --spider http://127.0.0.1:8333/healthz &&
          { echo s3.bucket.list | weed shell | grep -q pilaster || { echo s3.bucket.create -name pilaster | weed shell; false; }; }

  # It has no volume of its own: removing its container loses nothing.
  writer:
    <<: *pilaster
    profiles: [scale-out]
    command: [run, "postgres://postgres:demo@postgres:5432/shop"]
    environment:
      <<: [*settings, *bucket]
      AWS_ACCESS_KEY_ID: writer
      PILASTER_ADVERTISE: writer:5440
      PILASTER_ICEBERG: s3://pilaster/lake
      PILASTER_ICEBERG_EVERY: 15s
    ports: ["127.0.0.1:5469:5439", "127.0.0.1:5470:5440"]
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}

  reader:
    <<: *pilaster
    profiles: [scale-out]
    command: [serve]
    environment:
      <<: [*settings, *bucket]
      AWS_ACCESS_KEY_ID: reader
    ports: ["127.0.0.1:5479:5439", "127.0.0.1:5480:5440"]
    depends_on:
      writer: {condition: service_healthy}

  # Try: docker compose exec trino trino --execute 'SELECT count(*) FROM lake.public.orders'
  trino:
    profiles: [scale-out]
    image: trinodb/trino:476
    environment:
      <<: *bucket
      AWS_ACCESS_KEY_ID: reader
      PILASTER_URL: http://writer:5440
      PILASTER_PASSWORD: demo
    volumes: ["./trino/lake.properties:/etc/trino/catalog/lake.properties:ro"]
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      writer: {condition: service_healthy}
    healthcheck:
      <<: *patient
      test: [CMD, /usr/lib/trino/bin/health-check]

volumes: {s3: , postgres: , pilaster: , mysql: , pilaster-mysql: , kafka: , pilaster-kafka: }
