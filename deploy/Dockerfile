# From the root of the checkout: docker build --file deploy/Dockerfile --tag transload:local .
ARG RUST_IMAGE=rust:1.95-slim-bookworm
ARG DEBIAN_IMAGE=debian:bookworm-slim

# The workspace with empty crates. It changes only with a manifest, so the dependencies' layer stays cached.
FROM ${RUST_IMAGE} AS skeleton
WORKDIR /source
COPY . .
RUN find crates -type f ! -name Cargo.toml ! -name lib.rs ! -name main.rs ! -name build.rs -delete \
    && find crates -type d -empty -delete \
    && find crates -name '*.rs' | while read -r file; do \
        printf '//! Empty.\n#![allow(dead_code)]\nfn main() {}\n' >"$file"; \
    done

FROM ${RUST_IMAGE} AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends unixodbc-dev \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY --from=skeleton /source .
RUN cargo build --locked --release --features odbc
COPY crates crates
# Cargo goes by file times, and would take the empty crates for up to date.
RUN find crates -type f -exec touch {} + \
    && cargo build --locked --release --features odbc

FROM ${DEBIAN_IMAGE} AS runtime
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libodbc2 odbcinst \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
    && groupadd --gid 10001 transload \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/transload --shell /usr/sbin/nologin transload \
    && install --directory --owner transload --group transload --mode 700 /var/lib/transload \
    && mkdir /etc/transload
COPY --from=build /source/target/release/transload /usr/local/bin/transload
ENV TRANSLOAD_DATA_DIR=/var/lib/transload \
    TRANSLOAD_VOLUME=/var/lib/transload \
    DFAKTO_STATES_HTTP__Listen=0.0.0.0:5500 \
    DFAKTO_WORKERS_HTTP__Listen=0.0.0.0:5501
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /etc/transload
EXPOSE 5500 5501
# An orchestrator's container replaces this with `transload health --states`.
HEALTHCHECK --interval=5s --timeout=10s --retries=2 --start-period=30s CMD ["transload", "health"]
ENTRYPOINT ["transload"]
CMD ["workers"]
