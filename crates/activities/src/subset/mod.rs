//! Consistent subsets: rows with all that they refer to, taken into an archive and put into a database.

mod archive;
pub(crate) mod extract;
pub(crate) mod inject;
mod mask;
mod secret;
