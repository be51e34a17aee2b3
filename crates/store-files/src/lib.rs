//! The file stores on other machines: S3, SFTP, FTP and GitLab.

mod cleanup;
mod failure;
pub mod ftp;
pub mod gitlab;
mod replacing;
pub mod s3;
pub mod sftp;
mod trust;
