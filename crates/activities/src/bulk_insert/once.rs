//! Loading once, however often the task is handed out.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use stores::{
    Database, Error, ErrorKind, Outcome, Param, Result, Rival, Selection, Table, Transaction,
};
use tokio::time::{Instant, sleep};

use super::output::Output;
use super::{Pending, stored};
use crate::Supervisor;

const LOAD_ID: &str = "load id";
pub(crate) const IF_UNKNOWN: &str =
    "Look at the table before you start a new execution; a LoadId would have settled it";
/// How long to try to reach a server that vanished during a commit.
const RECONNECT_TIME: Duration = Duration::from_secs(20);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

/// What an attempt leaves with the orchestrator just before it commits.
#[derive(Serialize, Deserialize)]
struct Note<O> {
    receipt: String,
    output: O,
}

/// What a load id's record has beside the fields of the output. Older records lack it.
#[derive(Deserialize)]
struct Origin {
    source: Option<String>,
}

/// A `LoadId`, with a digest of the keys that say which rows it names.
pub(super) struct LoadId<'a> {
    pub(super) id: &'a str,
    source: String,
}

impl<'a> LoadId<'a> {
    /// The digest is stored, so what goes into it must stay as it is.
    pub(super) fn new(id: &'a str, source: &Pending) -> Self {
        let value = |param: &Param| match param {
            Param::Null => json!(null),
            Param::Bool(value) => json!(value),
            Param::Number(value) => json!(value),
            Param::Text(value) => json!(value),
        };
        let keys = match source {
            Pending::Database(from, _) => match &from.selection {
                Selection::Table(name) => {
                    json!(["table", from.store.to_lowercase(), name.schema, name.table])
                }
                Selection::Query(query) => {
                    let mut params: Vec<_> =
                        query.params.iter().map(|(name, param)| (name, value(param))).collect();
                    params.sort_by_key(|(name, _)| *name);
                    json!(["query", from.store.to_lowercase(), query.text, params])
                }
            },
            Pending::Files(from) => {
                json!(["files", from.token.to_string(), from.options.sheet, from.options.json.path])
            }
            Pending::Json(text, options) => json!(["json", text, options.json.path]),
        };
        Self { id, source: hex::encode(Sha256::digest(keys.to_string())) }
    }
}

/// What each transaction of a task claims, so that a later attempt can end it.
pub(crate) fn task_claim(task_key: &str) -> String {
    format!("task {task_key}")
}

/// Ends any earlier attempt at this task, and gives its output if it committed.
///
/// A load that is `repeatable` does no harm a second time, so it runs when the outcome is unknown.
pub(crate) async fn earlier_attempt<O: DeserializeOwned>(
    supervisor: &dyn Supervisor,
    transaction: &mut dyn Transaction,
    repeatable: bool,
) -> Result<Option<O>> {
    if let Some(key) = supervisor.task_key().map(task_claim)
        && !transaction.claim(&key, Rival::Yield).await?
    {
        // Only one of the two attempts still has the task.
        supervisor.check().await?;
        tracing::warn!("ending the open transaction of an earlier attempt");
        transaction.claim(&key, Rival::Evict).await?;
    }
    let Some(note) = supervisor.earlier_note() else { return Ok(None) };
    let Note { receipt, output } = stored::read(note)?;
    match transaction.outcome(&receipt).await? {
        Outcome::Committed => Ok(Some(output)),
        Outcome::Unknown(why) if !repeatable => Err(unknown("an earlier attempt", why, IF_UNKNOWN)),
        Outcome::RolledBack | Outcome::Unknown(_) => Ok(None),
    }
}

/// Waits for any running load with this id, and gives the output of the one that committed.
pub(super) async fn earlier_load(
    transaction: &mut dyn Transaction,
    table: &Table,
    LoadId { id, source }: &LoadId<'_>,
) -> Result<Option<Output>> {
    transaction.claim(&format!("load {id} into {}", table.name), Rival::Await).await?;
    let Some(record) = transaction.record(table, LOAD_ID, id).await? else { return Ok(None) };
    if stored::read::<Origin>(&record)?.source.is_some_and(|earlier| earlier != *source) {
        return Err(ErrorKind::InvalidInput
            .because(format!(
                "LoadId {id} has been loaded from another source, so these rows were not loaded"
            ))
            .and("Give each load into a table an id of its own; in a Map, put the item into it"));
    }
    stored::read(&record).map(Some)
}

pub(super) async fn remember_load(
    transaction: &mut dyn Transaction,
    table: &Table,
    LoadId { id, source }: &LoadId<'_>,
    output: &Output,
) -> Result<()> {
    let mut record = json!(output);
    record["source"] = json!(source);
    transaction.keep_record(table, LOAD_ID, id, &stored::write(&record)).await
}

/// Commits if the task is still ours. When the answer is lost, asks the server what happened.
pub(crate) async fn commit(
    supervisor: &dyn Supervisor,
    mut transaction: Box<dyn Transaction>,
    database: &dyn Database,
    output: &(impl Serialize + Sync),
    if_unknown: &str,
) -> Result<()> {
    let note = Note { receipt: transaction.receipt().await?, output };
    supervisor.confirm(Some(stored::write(&note))).await?;
    let lost = match transaction.commit().await {
        Err(error) if error.kind() == ErrorKind::ConnectionFailed => error,
        answered => return answered,
    };
    let deadline = Instant::now() + RECONNECT_TIME;
    let ask = async || {
        database.connect().await?.begin(RECONNECT_TIME).await?.outcome(&note.receipt).await
    };
    let why = loop {
        match ask().await {
            Ok(Outcome::Committed) => return Ok(()),
            Ok(Outcome::RolledBack) => return Err(lost.and("Nothing was committed")),
            Ok(Outcome::Unknown(why)) => break why,
            Err(_) if Instant::now() < deadline => sleep(RECONNECT_PAUSE).await,
            Err(_) => break "the server cannot be reached",
        }
    };
    Err(unknown("the transaction", why, if_unknown).at(lost))
}

fn unknown(what: &str, why: &str, advice: &str) -> Error {
    ErrorKind::ConnectionFailed
        .because(format!("it cannot be known whether {what} committed, because {why}. {advice}"))
}
