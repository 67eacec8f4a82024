# A team server on one machine. See docs/operations.md.
name: research-forge

x-forge: &forge
  image: research-forge
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: .env
  environment: &environment
    DATABASE_URL: postgresql://forge:${POSTGRES_PASSWORD:?Set it in deploy/.env}@postgres/forge
    REDIS_URL: redis://redis
    FORGE_LOG_LEVEL: ${FORGE_LOG_LEVEL:-INFO}
    FORGE_BROKER_SOCKET: /run/forge-broker/socket
  networks: [services, outside]
  stop_grace_period: 40s
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *forge
    build: {context: .., dockerfile: deploy/Dockerfile}
    environment:
      <<: *environment
      # A proxy on this machine arrives from the gateway of `outside`.
      FORGE_TRUSTED_PROXIES: 172.30.77.1
    ports: ["127.0.0.1:${FORGE_PORT:-8000}:8000"]
    volumes: ["home:/var/lib/forge"]

  worker:
    <<: *forge
    pull_policy: never
    command: [forge, worker]
    volumes: ["home:/var/lib/forge", "broker-socket:/run/forge-broker:ro"]

  # Alone in reaching Docker. It has no network, and none of the settings or secrets.
  broker:
    image: research-forge
    pull_policy: never
    restart: unless-stopped
    init: true
    user: "0:10000"
    network_mode: none
    command:
      - forge-broker
      - ${FORGE_BROKER_FOLDER:-/var/lib/forge-broker}
      - --socket=/run/forge-broker/socket
      - --backend=docker
    # With these it can see a sandbox's processes and cgroup, and so say which limit was hit.
    pid: host
    uts: host
    cgroup: host
    cap_add: [SYS_PTRACE]
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
      - /sys/fs/cgroup:/sys/fs/cgroup:ro
      - broker-socket:/run/forge-broker
      # The engine mounts workspaces from here, so the path must be the same on both sides.
      - ${FORGE_BROKER_FOLDER:-/var/lib/forge-broker}:${FORGE_BROKER_FOLDER:-/var/lib/forge-broker}
    stop_grace_period: 90s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: forge
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in deploy/.env}
    networks: [services]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=forge]
      interval: 2s
      retries: 60

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --protected-mode, "no"]
    networks: [services]

networks:
  services: {internal: true}
  outside:
    ipam: {config: [{subnet: 172.30.77.0/24}]}

volumes:
  home:
  postgres:
  broker-socket:
