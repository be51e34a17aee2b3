//! Consistent subsets.

mod archive;
mod archive_schema;
mod extract;
mod extract_engines;
mod extract_postgres;
mod inject;
mod mask;
mod random;
