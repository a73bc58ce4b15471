# A whole cluster on one Docker host: `docker compose up -d --scale executor=3`.
# `init` generates every key on the first start. See docs/deployment.md.
name: covey

x-covey: &covey
  image: covey
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    nats: {condition: service_healthy}

x-agent: &agent
  <<: *covey
  healthcheck:
    test: [CMD-SHELL, "covey agent $$ROLE --probe"]
    interval: 30s
    timeout: 20s
    start_period: 30s

x-after-init: &after-init
  init: {condition: service_completed_successfully}

x-with-qdrant: &with-qdrant
  <<: *agent
  depends_on:
    nats: {condition: service_healthy}
    qdrant: {condition: service_healthy}

services:
  init:
    image: covey
    build: {context: ., dockerfile: deploy/Dockerfile}
    pull_policy: build
    user: root
    network_mode: none
    entrypoint: [compose-init.sh, /volumes, "10001"]
    volumes:
      - keys:/volumes/keys
      - nats-keys:/volumes/nats
      - qdrant-keys:/volumes/qdrant
      - coordinator-keys:/volumes/coordinator
      - planner-keys:/volumes/planner
      - reasoning-keys:/volumes/reasoning
      - search-keys:/volumes/search
      - indexer-keys:/volumes/indexer
      - executor-keys:/volumes/executor
      - web-keys:/volumes/web

  nats:
    image: nats:2.10.29-alpine
    restart: unless-stopped
    depends_on: *after-init
    working_dir: /run/covey
    command: [--config, nats-1.conf]
    environment: {COVEY_BUS_DATA: /data}
    ports: ["127.0.0.1:4222:4222"]
    volumes: ["nats-keys:/run/covey:ro", "nats-data:/data"]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz"]
      interval: 5s
      start_period: 60s

  qdrant:
    image: qdrant/qdrant:v1.16.0
    restart: unless-stopped
    depends_on: *after-init
    command: [./entrypoint.sh, --config-path, /run/covey/config.yaml]
    volumes: ["qdrant-keys:/run/covey:ro", "qdrant-data:/qdrant/storage"]
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/6333"]
      interval: 10s
      start_period: 60s

  coordinator:
    <<: *agent
    command: [agent, coordinator]
    environment: {ROLE: coordinator}
    volumes: ["coordinator-keys:/run/covey:ro"]

  planner:
    <<: *agent
    command: [agent, planner]
    environment: {ROLE: planner}
    volumes: ["planner-keys:/run/covey:ro"]

  # The only service that sees the model's key. The three variables come from your shell or .env.
  reasoning:
    <<: *agent
    command: [agent, reasoning]
    environment: {ROLE: reasoning, COVEY_MODEL: null, COVEY_BASE_URL: null, COVEY_API_KEY: null}
    volumes: ["reasoning-keys:/run/covey:ro"]

  search:
    <<: *with-qdrant
    command: [agent, search]
    environment: {ROLE: search, SSL_CERT_FILE: /run/covey/authorities.pem}
    volumes: ["search-keys:/run/covey:ro", "search-state:/var/lib/covey"]

  indexer:
    <<: *with-qdrant
    command: [agent, indexer]
    environment: {ROLE: indexer, SSL_CERT_FILE: /run/covey/authorities.pem}
    volumes: ["indexer-keys:/run/covey:ro", "indexer-state:/var/lib/covey"]

  executor:
    <<: *agent
    command: [agent, executor]
    environment: {ROLE: executor}
    # Without it, Docker's seccomp profile leaves sandboxed commands no loopback.
    cap_add: [SYS_PTRACE]
    volumes: ["executor-keys:/run/covey:ro"]

  web:
    <<: *covey
    command: web --no-repo --host 0.0.0.0 --port 8420 --tls /run/covey --token-file /run/covey/token
    ports: ["127.0.0.1:8420:8420"]
    volumes: ["web-keys:/run/covey:ro"]
    healthcheck:
      test:
        - CMD
        - /opt/covey/bin/python
        - -c
        - import httpx; httpx.get("https://localhost:8420/healthz", verify="/run/covey/ca.pem").raise_for_status()
      interval: 30s
      start_period: 30s

volumes:
  keys:
  nats-keys:
  qdrant-keys:
  coordinator-keys:
  planner-keys:
  reasoning-keys:
  search-keys:
  indexer-keys:
  executor-keys:
  web-keys:
  nats-data:
  qdrant-data:
  search-state:
  indexer-state:
