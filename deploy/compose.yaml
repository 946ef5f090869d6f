# Redis, the component, daprd and examples/order_worker.py, with the Components of deploy/components.
# From the host, daprd is at 127.0.0.1:3500 (HTTP) and 127.0.0.1:50001 (gRPC).
services:
  # The others share this one's network, as in a pod. Each finds the rest at localhost, and may
  # restart without them.
  pod:
    image: redis:7
    command: [sleep, infinity]
    init: true
    ports: ["127.0.0.1:3500:3500", "127.0.0.1:50001:50001", "127.0.0.1:9190:9190"]

  redis:
    image: redis:7
    network_mode: service:pod
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s

  redisstream:
    image: dapr-redisstream:0.2.0
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    network_mode: service:pod
    restart: unless-stopped
    read_only: true
    environment:
      REDISSTREAM_HTTP_ADDRESS: 0.0.0.0:9190
      REDISSTREAM_RESTART_DAPRD: 127.0.0.1:3500
    volumes: ["sockets:/tmp/dapr-components-sockets"]
    healthcheck:
      test: [CMD, dapr-redisstream, wait, --timeout, 1s]
      interval: 2s

  worker:
    image: python:3.11-slim
    command: [python3, /examples/order_worker.py, --port, "8080", --database, /tmp/shop.db]
    init: true
    network_mode: service:pod
    volumes: ["../examples:/examples:ro"]

  daprd:
    image: daprio/daprd:1.18.1
    command: [/daprd, --app-id, order-worker, --app-port, "8080", --resources-path, /components]
    network_mode: service:pod
    # Self-healing makes daprd exit, and relies on this to start it again.
    restart: unless-stopped
    volumes: ["sockets:/tmp/dapr-components-sockets", "./components:/components:ro"]
    depends_on:
      redis: {condition: service_healthy}
      redisstream: {condition: service_healthy}
      worker: {condition: service_started}

volumes:
  sockets:
