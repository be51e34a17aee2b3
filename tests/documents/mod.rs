//! `DocumentEtl` and its sources.

mod etl;
mod ravendb_feed;
mod ravendb_tls;
