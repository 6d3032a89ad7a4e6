# Start with `make up`, which first writes the secrets to .env. See docs/deployment.md.
name: sqlduel

x-logging: &logging
  driver: json-file
  options: { max-size: 10m, max-file: "3" }

x-app: &app
  image: sqlduel:latest
  pull_policy: never
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  logging: *logging
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-worker: &worker
  <<: *app
  stop_grace_period: 2m # time to save a reply that is being paid for
  healthcheck:
    test: [CMD-SHELL, "find /tmp/pulse -mmin -0.5 | grep -q ."]
    interval: 5s
    start_period: 2m

x-broker: &broker
  SQLDUEL_BROKER: &broker-url redis://:${REDIS_PASSWORD:?run make up}@redis:6379/0

x-queue: &queue
  <<: *broker
  SQLDUEL_STORE: postgresql://sqlduel:${STORE_PASSWORD:?run make up}@postgres/sqlduel
  SQLDUEL_ATTEMPTS: ${SQLDUEL_ATTEMPTS:-}
  SQLDUEL_STALL_SECONDS: ${SQLDUEL_STALL_SECONDS:-}
  SQLDUEL_PROGRAM_SECONDS: ${SQLDUEL_PROGRAM_SECONDS:-}

x-socket: &socket
  user: root # the socket is root on the host, whoever holds it
  volumes: ["${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock"]

services:
  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    command: [postgres, -c, max_connections=300, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make up}
      OWNER_PASSWORD: ${OWNER_PASSWORD:?run make up}
      STORE_PASSWORD: ${STORE_PASSWORD:?run make up}
      SCRATCH_PASSWORD: ${SCRATCH_PASSWORD:?run make up}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./infra/postgres/roles.sql:/docker-entrypoint-initdb.d/roles.sql:ro
    ports: ["127.0.0.1:${POSTGRES_PORT:-5433}:5432"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres] # over TCP, which is closed while the roles are made
      interval: 2s
      start_period: 1m

  redis:
    image: ${REDIS_IMAGE:-redis:7}
    command: [redis-server, --appendonly, "yes", --save, "", --maxmemory-policy, noeviction, --dir, /data,
              --requirepass, "${REDIS_PASSWORD:?run make up}"]
    user: redis
    restart: unless-stopped
    cap_drop: [ALL]
    logging: *logging
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make up}
    volumes: [redis:/data]
    networks: [default, sandbox]
    ports: ["127.0.0.1:${REDIS_PORT:-6380}:6379"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 1m

  migrate:
    <<: *app
    build:
      context: .
      dockerfile: infra/Dockerfile
      args:
        PYTHON_IMAGE: ${PYTHON_IMAGE:-python:3.11-slim}
    command: [sqlduel, migrate]
    restart: "no"
    environment:
      SQLDUEL_STORE: postgresql://sqlduel_owner:${OWNER_PASSWORD:?run make up}@postgres/sqlduel
    depends_on:
      postgres: { condition: service_healthy }

  sandbox-image:
    <<: [*socket, *app]
    command: [sqlduel, build-sandbox, --base, "${SANDBOX_BASE_IMAGE:-python:3.11-slim}"]
    restart: "no"
    network_mode: none
    depends_on: {}

  database:
    <<: *worker
    command: [sqlduel-worker, database, --pulse, /tmp/pulse]
    environment:
      <<: *queue
      SQLDUEL_SCRATCH: postgresql://sqlduel_scratch:${SCRATCH_PASSWORD:?run make up}@postgres/scratch
      SQLDUEL_DATABASES: ${SQLDUEL_DATABASES:-}
      SQLDUEL_MODEL: ${SQLDUEL_MODEL:-}
      SQLDUEL_SHARE_VALUES: ${SQLDUEL_SHARE_VALUES:-}
      SQLDUEL_QUERY_SECONDS: ${SQLDUEL_QUERY_SECONDS:-}
    # The same path inside and out, so that `batch --queue` can match a path on the host to a name.
    volumes: ["${DATABASES_FOLDER:?run make up}:${DATABASES_FOLDER}:ro"]
    extra_hosts: ["host.docker.internal:host-gateway"]

  model:
    <<: *worker
    command: [sqlduel-worker, model, --pulse, /tmp/pulse]
    environment:
      <<: *queue
      SQLDUEL_MODEL: ${SQLDUEL_MODEL:-}
      SQLDUEL_API_BASE: ${SQLDUEL_API_BASE:-}
      SQLDUEL_API_KEY: ${SQLDUEL_API_KEY:-}
      SQLDUEL_MODEL_SECONDS: ${SQLDUEL_MODEL_SECONDS:-}
      SQLDUEL_CONCURRENCY: ${SQLDUEL_CONCURRENCY:-}
    extra_hosts: ["host.docker.internal:host-gateway"]

  sandbox:
    <<: [*socket, *worker]
    command: [sqlduel-worker, sandbox, --pulse, /tmp/pulse]
    environment:
      <<: *broker
      SQLDUEL_SANDBOX: docker
      SQLDUEL_PROGRAM_SECONDS: ${SQLDUEL_PROGRAM_SECONDS:-}
    networks: [sandbox]
    depends_on:
      sandbox-image: { condition: service_completed_successfully }
      redis: { condition: service_healthy }

  sweep:
    <<: *worker
    command: [sqlduel-worker, sweep, --pulse, /tmp/pulse]
    environment: *queue

  api:
    <<: *app
    command: [sqlduel, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *queue
      SQLDUEL_API_TOKEN: ${SQLDUEL_API_TOKEN:?run make up}
      SQLDUEL_MODEL: ${SQLDUEL_MODEL:-}
      SQLDUEL_ALLOWED_MODELS: ${SQLDUEL_ALLOWED_MODELS:-}
      SQLDUEL_MAX_CALLS: ${SQLDUEL_MAX_CALLS:-}
      SQLDUEL_MAX_TOKENS: ${SQLDUEL_MAX_TOKENS:-}
      SQLDUEL_MAX_WAITING: ${SQLDUEL_MAX_WAITING:-}
    ports: ["127.0.0.1:${API_PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health')"]
      interval: 10s
      start_period: 2m

  flower:
    <<: *app
    command: [celery, flower, --read_only, --max_tasks=10000, --purge_offline_workers=600]
    environment:
      CELERY_BROKER_URL: *broker-url
      FLOWER_BASIC_AUTH: admin:${FLOWER_PASSWORD:?run make up}
    ports: ["127.0.0.1:${FLOWER_PORT:-5555}:5555"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:5555/healthcheck')"]
      interval: 10s
      start_period: 2m

networks:
  sandbox:
    internal: true # the broker and nothing else

volumes:
  postgres:
  redis:
