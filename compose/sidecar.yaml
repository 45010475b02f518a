# A replica beside a database that you have:
#   PILASTER_SOURCES=postgres://user:password@host/shop PILASTER_PASSWORD=... docker compose -f sidecar.yaml up -d
# A database on this machine is host.docker.internal.
name: pilaster

services:
  pilaster:
    build: ..
    image: pilaster:local
    pull_policy: build
    restart: unless-stopped
    read_only: true
    environment:
      PILASTER_SOURCES: ${PILASTER_SOURCES:?set it to the URL of your database}
      PILASTER_PASSWORD: ${PILASTER_PASSWORD:?set it to the password that clients are to log in with}
    extra_hosts: ["host.docker.internal:host-gateway"]
    volumes: ["data:/data"]
    ports: ["127.0.0.1:5439:5439", "127.0.0.1:5440:5440"]
    healthcheck:
      test: [CMD, /usr/local/bin/pilaster, status, --ready]
      interval: 10s
      start_period: 1h

volumes:
  data:
