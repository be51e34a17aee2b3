//! What lies between a task and a server: locks, pools, TLS and PgBouncer.

mod locks;
