//! Consistent subsets.

mod extract;
mod extract_engines;
mod extract_postgres;
mod inject;
mod random;
