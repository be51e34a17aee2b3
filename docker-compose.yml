# docker compose up --detach
# docker compose exec workers transload start extract-packages --wait
# docker compose exec states cat /run/secrets/login-password    # for http://127.0.0.1:5500
#
# docs/docker.md explains the rest.

x-transload: &transload
  image: ${TRANSLOAD_IMAGE:-transload:local}
  pull_policy: never # `states` builds it.
  init: true # So that Ctrl-C reaches a command of `docker compose run`.
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-postgres: &postgres
  image: ${POSTGRES_IMAGE:-postgres:18}
  restart: unless-stopped
  shm_size: 256m
  depends_on:
    secrets: { condition: service_completed_successfully }
  healthcheck:
    # Over TCP, which opens only after the first start's scripts have run.
    test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
    interval: 3s
    start_period: 2m

services:
  # Generates the passwords and keys at the first start, and exits.
  secrets:
    image: ${DEBIAN_IMAGE:-debian:bookworm-slim}
    entrypoint: [sh, /generate-secrets.sh]
    network_mode: none
    volumes:
      - ./deploy/generate-secrets.sh:/generate-secrets.sh:ro,z
      - secrets:/run/secrets

  states:
    <<: *transload
    build:
      context: .
      dockerfile: deploy/Dockerfile
      # With their defaults, because docker-compose 1 passes an unset one as empty.
      args:
        RUST_IMAGE: ${RUST_IMAGE:-rust:1.95-slim-bookworm}
        DEBIAN_IMAGE: ${DEBIAN_IMAGE:-debian:bookworm-slim}
    command: [states]
    environment:
      DFAKTO_STATES_STATECORE__AwsAccessKey_FILE: /run/secrets/access-key
      DFAKTO_STATES_STATECORE__AwsSecretKey_FILE: /run/secrets/secret-key
      DFAKTO_STATES_STATECORE__StoresKey_FILE: /run/secrets/stores-key
      DFAKTO_STATES_LOGIN__Password_FILE: /run/secrets/login-password
      DFAKTO_STATES_METRICS__Token_FILE: /run/secrets/metrics-token
      DFAKTO_STATES_STATECORE__Machines: /etc/transload/machines
    volumes:
      - ./config/machines:/etc/transload/machines:ro,z
      - secrets:/run/secrets:ro
      - states:/var/lib/transload
    ports: ["127.0.0.1:${STATES_PORT:-5500}:5500"]
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD, transload, health, --states]

  workers:
    <<: *transload
    command: [workers]
    # More than 25 s to drain, 30 s for a commit that is under way and 10 s to report.
    stop_grace_period: 2m
    # A change here needs `docker compose up --detach`: `restart` keeps the old variables.
    environment:
      DFAKTO_WORKERS_STEPFUNCTIONS__ServiceUrl: http://states:5500
      DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationKey_FILE: /run/secrets/access-key
      DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationSecret_FILE: /run/secrets/secret-key
      DFAKTO_WORKERS_STEPFUNCTIONS__EnvironmentName: Production

      # From 100, as the stores of stores.json are numbered from 0.
      DFAKTO_WORKERS_STORES__STORES__100__Name: system-odoo
      DFAKTO_WORKERS_STORES__STORES__100__Type: postgresql
      DFAKTO_WORKERS_STORES__STORES__100__Config__Host: source
      DFAKTO_WORKERS_STORES__STORES__100__Config__Database: odoo
      DFAKTO_WORKERS_STORES__STORES__100__Config__Username: postgres
      DFAKTO_WORKERS_STORES__STORES__100__Config__Password_FILE: /run/secrets/source-password

      DFAKTO_WORKERS_STORES__STORES__101__Name: bevault-staging
      DFAKTO_WORKERS_STORES__STORES__101__Type: postgresql
      DFAKTO_WORKERS_STORES__STORES__101__Config__Host: staging
      DFAKTO_WORKERS_STORES__STORES__101__Config__Database: staging
      DFAKTO_WORKERS_STORES__STORES__101__Config__Username: postgres
      DFAKTO_WORKERS_STORES__STORES__101__Config__Password_FILE: /run/secrets/staging-password

      DFAKTO_WORKERS_STORES__STORES__102__Name: source-code
      DFAKTO_WORKERS_STORES__STORES__102__Type: file
      DFAKTO_WORKERS_STORES__STORES__102__Config__BasePath: /srv/source-code
    volumes:
      # The folder of stores.json and not the file, which an editor may replace with a new one.
      - ./config/docker:/etc/transload:ro,z
      - ./config/source-code:/srv/source-code:ro,z
      - secrets:/run/secrets:ro
      # What SFTP and FTP servers showed at first use. All workers share it.
      - workers:/var/lib/transload
    # Any free port unless WORKERS_PORT is set, so that there can be several workers.
    ports: ["127.0.0.1:${WORKERS_PORT:-}:5501"]
    depends_on:
      states: { condition: service_healthy }
      source: { condition: service_healthy }
      staging: { condition: service_healthy }

  # A sample to extract from.
  source:
    <<: *postgres
    environment:
      POSTGRES_DB: odoo
      POSTGRES_PASSWORD_FILE: /run/secrets/source-password
    volumes:
      - ./config/sample/odoo.sql:/docker-entrypoint-initdb.d/odoo.sql:ro,z
      - secrets:/run/secrets:ro
      - source:/var/lib/postgresql

  staging:
    <<: *postgres
    environment:
      POSTGRES_DB: staging
      POSTGRES_PASSWORD_FILE: /run/secrets/staging-password
    volumes:
      - ./config/sample/staging.sql:/docker-entrypoint-initdb.d/staging.sql:ro,z
      - secrets:/run/secrets:ro
      - staging:/var/lib/postgresql

volumes:
  secrets:
  source:
  staging:
  states:
  workers:
