# PostgreSQL and two replicas. Keep the password: the database is made with it at first start.
#   export POSTGRES_PASSWORD=$(openssl rand -hex 24)
#   docker compose -f docker/compose.cluster.yaml up -d --wait
name: engram-cluster

x-replica: &replica
  image: engram
  environment:
    ENGRAM_POSTGRES: postgresql://engram@postgres/engram
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
  volumes:
    - token:/var/lib/engram
  networks:
    default:
      aliases: [engram]  # one name for both replicas
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: engram
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=engram]
      interval: 2s
      retries: 30
    restart: unless-stopped

  replica1:
    <<: *replica
    build:
      context: ..
      dockerfile: docker/Dockerfile
    # This machine only. Set up TLS before you publish the ports to a network.
    ports:
      - "127.0.0.1:7411:7411"
    depends_on:
      postgres:
        condition: service_healthy

  # The first replica's service builds the image and makes the token that both use.
  replica2:
    <<: *replica
    pull_policy: never
    ports:
      - "127.0.0.1:7412:7411"
    depends_on:
      replica1:
        condition: service_healthy

volumes:
  data:
  token:
