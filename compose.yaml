# Three nodes on one PostgreSQL, behind a load balancer. See docs/operations.md.
name: tidings

services:
  tidings:
    build: .
    deploy: {replicas: 3}
    environment:
      TIDINGS_DATABASE: postgres://tidings@postgres:5432/tidings?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      TIDINGS_ADMIN_KEY: ${TIDINGS_ADMIN_KEY:?set it in .env}
      TIDINGS_MASTER_KEY: ${TIDINGS_MASTER_KEY:?set it in .env}
      TIDINGS_PUBLIC_URL: ${TIDINGS_PUBLIC_URL:-http://127.0.0.1:8080}
    depends_on:
      postgres: {condition: service_healthy}
    restart: unless-stopped
    stop_grace_period: 45s # must exceed TIDINGS_DRAIN
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  balancer:
    image: haproxy:3.0
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./packaging/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    depends_on: [tidings]
    restart: unless-stopped

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: tidings
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Uses TCP, because the temporary server that initializes a new volume listens only on a Unix socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tidings]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
