//! The stores that hold files.

pub(crate) mod conformance;
mod ftp;
mod gitlab;
mod interruption;
mod local;
mod network;
mod replacing;
mod s3;
mod s3_answers;
mod sftp;
