//! Whole files, unparsed: `FileList`, `FileCopy`, `FileMove` and `FileDelete`, and what `GZip` and `Http` share.

mod carry;
mod delete;
mod list;
mod original;
mod place;
mod plan;
mod recode;
mod report;
mod rest;
mod same_file;
mod selection;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use stores::{Error, ErrorKind, Result};

pub(crate) use self::carry::{copy_activity, move_activity};
pub(crate) use self::delete::activity as delete_activity;
pub(crate) use self::list::activity as list_activity;
pub(crate) use self::original::Original;
pub(crate) use self::place::{Place, dotnet_ticks};
pub(crate) use self::recode::recoded;
pub(crate) use self::rest::{await_rest, note_own_file};
pub(crate) use self::same_file::{find_same, may_be_equal};
use crate::Task;

/// How many files a task works on at once.
#[derive(Clone, Copy)]
struct AtOnce(usize);

impl AtOnce {
    fn new(given: Option<usize>) -> Result<Self> {
        match given.unwrap_or(4) {
            files @ 1..=16 => Ok(Self(files)),
            _ => Err(ErrorKind::InvalidInput.because("FilesAtOnce must be from 1 to 16")),
        }
    }

    /// Works on a few items at once, and keeps their order. The first error drops the work under way.
    async fn each<T, R, F>(self, items: Vec<T>, work: impl Fn(T) -> F) -> Result<Vec<R>>
    where
        F: Future<Output = Result<R>>,
    {
        let (mut waiting, mut running) = (items.into_iter().enumerate(), FuturesUnordered::new());
        let mut done = Vec::new();
        loop {
            for (index, item) in waiting.by_ref().take(self.0 - running.len()) {
                let working = work(item);
                running.push(async move { (index, working.await) });
            }
            let Some((index, outcome)) = running.next().await else { break };
            done.push((index, outcome?));
        }
        done.sort_by_key(|(index, _)| *index);
        Ok(done.into_iter().map(|(_, outcome)| outcome).collect())
    }
}

/// The error for a source that is missing. Without an orchestrator that keeps notes, a result that exists may be an
/// earlier attempt's as well as yesterday's.
pub(crate) async fn missing_source(task: &Task, source: &Place, result: &Place) -> Error {
    if task.supervisor.task_key().is_some() || !matches!(result.stat().await, Ok(Some(_))) {
        return source.missing();
    }
    source.missing().and(format!(
        "{result} does, but nothing tells whether it is from an earlier attempt or from an earlier file"
    ))
}
