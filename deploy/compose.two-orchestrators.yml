# Two orchestrators on one PostgreSQL, and three workers:
#
# docker compose --file docker-compose.yml --file deploy/compose.two-orchestrators.yml up --detach

x-shared: &shared
  environment:
    DFAKTO_STATES_STATECORE__Database_FILE: /run/secrets/states-database
    DFAKTO_STATES_STATECORE__AwsAccessKey_FILE: /run/secrets/access-key
    DFAKTO_STATES_STATECORE__AwsSecretKey_FILE: /run/secrets/secret-key
    DFAKTO_STATES_STATECORE__StoresKey_FILE: /run/secrets/stores-key
    DFAKTO_STATES_LOGIN__Password_FILE: /run/secrets/login-password
    DFAKTO_STATES_METRICS__Token_FILE: /run/secrets/metrics-token
    DFAKTO_STATES_STATECORE__Machines: /etc/transload/machines
  depends_on:
    states-database: { condition: service_healthy }

services:
  states: *shared

  states-2:
    <<: *shared
    image: ${TRANSLOAD_IMAGE:-transload:local}
    pull_policy: never
    init: true
    command: [states]
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    volumes:
      - ./config/machines:/etc/transload/machines:ro,z
      - secrets:/run/secrets:ro
    ports: ["127.0.0.1:${STATES_2_PORT:-5502}:5500"]
    networks:
      # The name `states` then gives the address of each orchestrator that runs.
      default: { aliases: [states] }
    healthcheck:
      test: [CMD, transload, health, --states]

  states-database:
    image: ${POSTGRES_IMAGE:-postgres:18}
    restart: unless-stopped
    environment:
      POSTGRES_DB: states
      POSTGRES_PASSWORD_FILE: /run/secrets/states-password
    volumes:
      - secrets:/run/secrets:ro
      - states-database:/var/lib/postgresql
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 3s
      start_period: 2m

  workers:
    deploy: { replicas: 3 }
    depends_on:
      states-2: { condition: service_healthy }

volumes:
  states-database:
