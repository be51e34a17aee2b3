//! Which failures still stand. The queries spell the expressions of their indexes.

use asl::Millis;
use aws_lc_rs::digest::{SHA256, digest};

use super::{ExecutionId, Result, Transaction};

/// A machine's failures that nothing has settled.
pub(crate) struct StandingFailures {
    pub(crate) latest: ExecutionId,
    pub(crate) count: u64,
}

/// The same for two JSON texts that differ only in white space between their tokens.
pub(crate) fn json_digest(json: &str) -> i64 {
    let (mut in_string, mut escaped) = (false, false);
    let mut tokens = json.as_bytes().to_vec();
    tokens.retain(|&byte| {
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        in_string || !byte.is_ascii_whitespace()
    });
    digest(&SHA256, &tokens).as_ref().first_chunk().map_or(0, |first| i64::from_be_bytes(*first))
}

impl Transaction<'_> {
    /// Settles the failures that started before a success, with its machine and its input.
    pub(super) fn make_good(&self, success: ExecutionId) -> Result<()> {
        self.execute(
            "UPDATE statuses SET stands = 0, made_good_by = ?1
             WHERE stands <> 0 AND execution + 0 < ?1
             AND job_digest = (SELECT job_digest FROM statuses WHERE execution = ?1)",
            &[&success],
        )
    }

    /// Of those that had ended by a time.
    pub(crate) fn dismiss_failures(&self, machine: &str, until: Millis) -> Result<()> {
        self.execute(
            "UPDATE statuses SET stands = 0 WHERE stands = 1 AND machine || '' = ?1 AND stopped_at + 0 <= ?2",
            &[&machine, &until],
        )
    }

    /// For each machine that has any, the latest first.
    pub(crate) fn standing_failures(&self) -> Result<Vec<StandingFailures>> {
        let sql = "SELECT max(execution + 0), count(*) FROM statuses WHERE stands = 1
                   GROUP BY machine || '' ORDER BY 1 DESC";
        self.all(sql, &[], |row| Ok(StandingFailures { latest: row.take()?, count: row.take()? }))
    }
}

#[cfg(test)]
mod tests {
    use super::json_digest;

    #[test]
    fn only_white_space_between_tokens_is_ignored() {
        let same = |one, other| json_digest(one) == json_digest(other);
        assert!(same(r#"{"a":[1,"\\"],"b":2}"#, "{ \"a\": [1, \"\\\\\"],\r\n\t\"b\": 2 }"));
        assert!(!same(r#"{"a":"b c"}"#, r#"{"a":"bc"}"#));
        assert!(!same(r#"["\" "]"#, r#"["\""]"#));
    }
}
