# Inferwatch with PostgreSQL, and with `--profile runner` a runner for this machine's NVIDIA GPUs.
# docs/runners.md lists the variables, which go in `.env`.

x-images: &images
  RUNTIME_IMAGE: ${RUNTIME_IMAGE:-buildpack-deps:trixie-curl}
  RUST_IMAGE: ${RUST_IMAGE:-rust:1-trixie}
  DOCKER_IMAGE: ${DOCKER_IMAGE:-docker:cli}

services:
  server:
    build:
      context: .
      target: ${SERVER_TARGET:-server}
      args: *images
    environment:
      INFERWATCH_DATABASE: postgres://inferwatch@postgres/inferwatch
      # Not in the URL, where some characters would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a password of your own, in .env}
      INFERWATCH_ADMIN_PASSWORD: ${INFERWATCH_ADMIN_PASSWORD:-}
    ports: ["${PUBLISH:-127.0.0.1:8080}:8080"]
    volumes: ["data:/data"]
    depends_on:
      postgres: { condition: service_healthy }
    restart: unless-stopped

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    environment:
      POSTGRES_USER: inferwatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a password of your own, in .env}
      PGDATA: /var/lib/postgresql/data
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since during its first start it answers on its socket before it is ready.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=inferwatch]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

  runner:
    profiles: [runner]
    build:
      context: .
      target: runner
      args: *images
    # Engines are started beside it, on the host's network.
    network_mode: host
    init: true
    group_add: ["${DOCKER_GID:-999}"]
    environment:
      INFERWATCH_SERVER: ${INFERWATCH_SERVER:-http://127.0.0.1:8080}
      INFERWATCH_TOKEN: ${INFERWATCH_TOKEN:-}
      INFERWATCH_POOL: ${INFERWATCH_POOL:-}
      INFERWATCH_STATE_DIR: ${RUNNER_DIR:-/var/lib/inferwatch}
      INFERWATCH_ALLOW_MOUNT: ${RUNNER_DIR:-/var/lib/inferwatch}/models:ro
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
      # At the same path inside and out, since Docker mounts parts of it into engines.
      - ${RUNNER_DIR:-/var/lib/inferwatch}:${RUNNER_DIR:-/var/lib/inferwatch}
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu, utility] }
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  data:
  postgres:
