//! How the server compresses a load's long values.
//!
//! Its own method, pglz, takes most of the time of a load of documents. LZ4 is several times as fast, and the default
//! from PostgreSQL 19 on. A column's `COMPRESSION`, or a method that someone has configured, still wins.

use super::target::Target;
use crate::connection::Connection;

const FIRST_WITH_LZ4: u32 = 14;
/// Up to this length, a value in an index is not worth compressing.
const SHORT_CHARACTERS: u32 = 255;

/// Leaves the choice open for the transaction's next load.
pub(super) const RESET: &str = "SET LOCAL default_toast_compression TO DEFAULT";

/// A statement that chooses LZ4 for the rest of a transaction, if the server has it and was not told otherwise.
///
/// An index entry has a limit, which a value may meet under pglz and miss under LZ4. So a table keeps pglz if one of
/// its indexes can hold long values.
pub(super) fn prefer_lz4(connection: &Connection, target: &Target) -> Option<String> {
    (connection.version() >= FIRST_WITH_LZ4).then(|| {
        format!(
            "{} SELECT set_config(name, 'lz4', true) FROM pg_settings
             WHERE name = 'default_toast_compression' AND source = 'default' AND 'lz4' = ANY(enumvals)
               AND NOT EXISTS (
                   SELECT FROM tree JOIN pg_index ON indrelid = id JOIN pg_attribute ON attrelid = indexrelid
                   WHERE attlen = -1 AND atttypid <> 'numeric'::regtype
                     AND atttypmod - 4 NOT BETWEEN 0 AND {SHORT_CHARACTERS})",
            target.with_tree()
        )
    })
}
