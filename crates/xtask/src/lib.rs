//! What the project's tasks and its end-to-end tests have in common.

pub mod cluster;
pub mod dist;
pub mod loopback;
pub mod minio;
pub mod mysql;
pub mod pgbouncer;
pub mod process;
pub mod proftpd;
pub mod psql;
pub mod ravendb;
pub mod relay;
pub mod service;
pub mod sshd;
pub mod vsftpd;
