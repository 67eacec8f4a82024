# A team server on one machine. See docs/operations.md.
name: research-forge

x-service: &service
  restart: unless-stopped
  logging: {driver: local} # It rotates, as the default does not.

x-confined: &confined
  <<: *service
  image: research-forge
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-forge: &forge
  <<: *confined
  env_file: .env
  environment:
    DATABASE_URL: postgresql://forge:${POSTGRES_PASSWORD:?Set it in deploy/.env}@postgres/forge
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in deploy/.env}@redis
    FORGE_BROKER_SOCKET: /run/forge-broker/socket
    # A proxy on this machine arrives from the gateway of `outside`.
    FORGE_TRUSTED_PROXIES: ${FORGE_TRUSTED_PROXIES:-172.30.77.1}
  networks: [services, outside]
  stop_grace_period: 40s
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *forge
    build: {context: .., dockerfile: deploy/Dockerfile}
    # The same port inside and outside, since sign-in links name it.
    command: [forge, serve, --no-workers, --host=0.0.0.0, "--port=${FORGE_PORT:-8000}"]
    ports: ["127.0.0.1:${FORGE_PORT:-8000}:${FORGE_PORT:-8000}"]
    volumes: ["home:/var/lib/forge"]

  worker:
    <<: *forge
    command: [forge, worker]
    volumes: ["home:/var/lib/forge", "broker-socket:/run/forge-broker:ro"]

  # Alone in reaching Docker. It has no network, and is given none of the settings or secrets.
  broker:
    <<: *confined
    # Sandboxes run as this user too, so it needs no capability to watch them.
    user: forge-broker
    group_add: ["${DOCKER_GID:?Set it in deploy/.env}"]
    network_mode: none
    command:
      - forge-broker
      - &folder ${FORGE_BROKER_FOLDER:-/var/lib/forge-broker}
      - --socket=/run/forge-broker/socket
      - --backend=docker
    # Without these it would miss a refused fork, and disk held by deleted files.
    pid: host
    uts: host
    cgroup: host
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
      - /sys/fs/cgroup:/sys/fs/cgroup:ro
      - broker-socket:/run/forge-broker
      # The engine mounts workspaces from here, so the path must be the same on both sides.
      - {type: bind, source: *folder, target: *folder, bind: {create_host_path: false}}
    stop_grace_period: 90s

  postgres:
    <<: *service
    image: postgres:17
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
    <<: *service
    image: redis:7
    # The host's own users can reach even an internal network.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in deploy/.env}"]
    networks: [services]

networks:
  services: {internal: true}
  outside:
    ipam: {config: [{subnet: 172.30.77.0/24}]}

volumes:
  home:
  postgres:
  broker-socket:
