# From this folder:
#
#   docker compose up --build                            one server, on http://localhost:8080
#   docker compose --profile replicas up --build proxy   two replicas on PostgreSQL, on http://localhost:8081
#
# Settings go in a .env file beside this one. See docs/deploy.md.
name: thinktwice

x-environment: &environment
  # Fixed here, since the ports below and the proxy rely on it.
  THINKTWICE_LISTEN: 0.0.0.0:8080
  THINKTWICE_CONFIG: /etc/thinktwice.toml
  # Stops a web page from reaching a loopback port by pointing its own name at it.
  THINKTWICE_ALLOWED_HOSTS: ${THINKTWICE_ALLOWED_HOSTS:-localhost}

x-server: &server
  build:
    context: ..
    args:
      CARGO_FLAGS: ${CARGO_FLAGS:-}
  env_file:
    - path: .env
      required: false
  environment: *environment
  volumes:
    - data:/data
    - type: bind
      source: ${CONFIG_FILE:-/dev/null}
      target: /etc/thinktwice.toml
      read_only: true
  extra_hosts:
    - host.docker.internal:host-gateway
  # The server drains for 30 s and then saves its work, and Docker would kill it after 10.
  stop_grace_period: 45s
  restart: unless-stopped
  read_only: true
  # The sandbox's scratch folders.
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-replica: &replica
  <<: *server
  profiles: [replicas]
  environment:
    <<: *environment
    THINKTWICE_DATABASE_URL: postgres://thinktwice@postgres/thinktwice
    # Outside the URL, a password needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:-thinktwice}
  networks: [default, database]
  depends_on:
    postgres:
      condition: service_healthy

# nginx looks its replicas up once, so it restarts when compose replaces one.
x-proxied: &proxied
  condition: service_healthy
  restart: true

services:
  thinktwice:
    <<: *server
    ports:
      - ${PUBLISH:-127.0.0.1:8080}:8080

  replica-1: *replica
  replica-2: *replica

  proxy:
    image: docker.io/library/nginx:stable-alpine
    profiles: [replicas]
    ports:
      - ${PUBLISH_PROXY:-127.0.0.1:8081}:8080
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
    depends_on:
      replica-1: *proxied
      replica-2: *proxied
    # The proxy stops first, and must let its open streams end.
    stop_signal: SIGQUIT
    stop_grace_period: 45s
    restart: unless-stopped

  postgres:
    image: docker.io/pgvector/pgvector:pg18
    profiles: [replicas]
    environment:
      POSTGRES_USER: thinktwice
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-thinktwice}
    volumes:
      - postgres:/var/lib/postgresql
    networks: [database]
    healthcheck:
      # Over TCP, because the temporary server that sets the database up answers on the Unix socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=thinktwice]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

networks:
  database:
    internal: true

volumes:
  data:
  postgres:
