//! Telling the orchestrator how a task ended.

use activities::Failure;
use protocol::{ApiError, Client, ClientError, Operation, SendTaskFailure, SendTaskSuccess, code};
use serde_json::Value;
use stores::{Error, ErrorKind, Result};
use tracing::{info, warn};

use crate::backoff::Backoff;

/// AWS's limit, assumed of every orchestrator that does not state its own.
pub(crate) const DEFAULT_MAX_OUTPUT_BYTES: usize = 262_144;
const MAX_CAUSE_BYTES: usize = 32_768;
const CUT_MARK: &str = " [cut]";

/// The output as text, unless the orchestrator would refuse it.
pub(crate) fn output_text(output: &Value, max_bytes: usize) -> Result<String> {
    let text = output.to_string();
    if text.len() > max_bytes {
        return Err(unreportable(&format!(
            "it has {} bytes and the orchestrator takes {max_bytes}",
            text.len()
        )));
    }
    Ok(text)
}

/// Reports a success. An error says that the orchestrator refuses the output.
pub(crate) async fn success(client: &Client, token: &str, output: String) -> Result<()> {
    let request = SendTaskSuccess { task_token: token.to_owned(), output };
    deliver(client, &request).await.map_err(|refusal| unreportable(&refusal.to_string()))
}

pub(crate) async fn failure(client: &Client, token: &str, failure: &Failure) {
    let request = SendTaskFailure {
        task_token: token.to_owned(),
        error: Some(failure.error.to_owned()),
        cause: Some(shortened(&failure.cause)),
    };
    if let Err(refusal) = deliver(client, &request).await {
        warn!("the orchestrator refused the report of the failure: {refusal}");
    }
}

/// Repeats a report for as long as that can help: a task without a time-out has no other end.
async fn deliver(client: &Client, report: &impl Operation) -> Result<(), ApiError> {
    let mut backoff = Backoff::brief();
    let mut repeated = false;
    loop {
        match client.call(report).await {
            Ok(_) => return Ok(()),
            Err(ClientError::TaskGone(_)) if repeated => {
                // An earlier try may have arrived, with only its reply lost.
                info!("the orchestrator no longer waits for the report");
                return Ok(());
            }
            Err(ClientError::TaskGone(refusal)) => {
                warn!("the orchestrator gave up on the task ({refusal})");
                return Ok(());
            }
            Err(ClientError::Api(refusal)) if is_about_content(&refusal) => return Err(refusal),
            Err(error) if !repeated => {
                warn!("the report was not acknowledged and is sent again: {error}")
            }
            Err(_) => {}
        }
        repeated = true;
        backoff.pause().await;
    }
}

fn is_about_content(refusal: &ApiError) -> bool {
    [code::INVALID_OUTPUT, code::VALIDATION, code::SERIALIZATION, "HTTP 413"]
        .contains(&refusal.code.as_str())
}

fn unreportable(why: &str) -> Error {
    ErrorKind::Unhandled
        .because(format!("the work is done, but its output cannot be reported: {why}"))
}

/// The limit counts characters. Counting bytes keeps within it however a server counts those.
fn shortened(cause: &str) -> String {
    if cause.len() <= MAX_CAUSE_BYTES {
        return cause.to_owned();
    }
    let end = cause.floor_char_boundary(MAX_CAUSE_BYTES - CUT_MARK.len());
    format!("{}{CUT_MARK}", &cause[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_cause_is_cut_between_characters() {
        for lead in ["", "a", "ab"] {
            let cut = shortened(&format!("{lead}{}", "€".repeat(20_000)));
            assert!(cut.len() <= MAX_CAUSE_BYTES && cut.ends_with("€ [cut]"));
        }
        let longest = "a".repeat(MAX_CAUSE_BYTES);
        assert_eq!(shortened(&longest), longest);
    }
}
