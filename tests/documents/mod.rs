//! `DocumentEtl` and its sources.

mod etl;
mod ravendb;
mod ravendb_feed;
mod ravendb_tls;
mod sources;
