//! End-to-end tests: the real binary against real servers. `cargo xtask test` runs them.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod api;
mod aws;
mod central_stores;
mod cli;
mod connections;
mod containers;
mod crates;
mod csv;
mod daemon;
mod deploy;
mod documents;
mod engines;
mod export;
mod extract;
mod file_stores;
mod fuzz;
mod http;
mod json;
mod limits;
mod load;
mod logs_and_traces;
mod manual;
mod metrics;
mod migrate;
pub mod pages;
mod pagila;
mod query;
mod schedules;
mod secrets;
mod secure;
mod sqlserver;
mod start;
mod stored;
mod subset;
pub mod support;
mod survival;
mod typed_files;
mod validate;
mod whole_files;
