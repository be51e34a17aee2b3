//! `DocumentEtl` and its sources.

mod ravendb_feed;
mod ravendb_tls;
