//! Layered configuration, connection strings and secrets.
