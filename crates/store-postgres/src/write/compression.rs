//! How the server compresses a load's long values.
//!
//! Its own method, pglz, takes most of the time of a load of documents. LZ4 is several times as fast, and the default
//! from PostgreSQL 19 on. A column's `COMPRESSION`, or a method that someone has configured, still wins.

use super::target::Target;
use crate::connection::Connection;

const FIRST_WITH_LZ4: u32 = 14;
/// So many characters of four bytes fit an index entry without compression.
const SHORT_CHARACTERS: u32 = 550;

/// Leaves the choice open for the transaction's next load.
pub(super) const RESET: &str = "SET LOCAL default_toast_compression TO DEFAULT";

/// A statement that chooses LZ4 for the rest of a transaction, if the server has it and was not told otherwise.
///
/// An index entry has a limit, which a value may meet under pglz and miss under LZ4. So a table keeps pglz if one of
/// its indexes can hold long values. It also does if a column asks for it, since a stage would not know of that.
pub(super) fn prefer_lz4(connection: &Connection, target: &Target) -> Option<String> {
    (connection.version() >= FIRST_WITH_LZ4).then(|| {
        format!(
            "{} SELECT set_config(name, 'lz4', true) FROM pg_settings
             WHERE name = 'default_toast_compression' AND source = 'default' AND 'lz4' = ANY(enumvals)
               AND NOT EXISTS (SELECT FROM tree JOIN pg_attribute ON attrelid = id WHERE attcompression = 'p')
               AND NOT EXISTS (
                   SELECT FROM tree JOIN pg_index ON indrelid = id JOIN pg_attribute ON attrelid = indexrelid
                   WHERE attlen = -1 AND atttypid <> 'numeric'::regtype
                   GROUP BY indexrelid
                   HAVING sum(atttypmod - 4) > {SHORT_CHARACTERS}
                       OR bool_or(atttypmod < 0 OR atttypid NOT IN ('varchar'::regtype, 'bpchar'::regtype)))",
            target.with_tree()
        )
    })
}
