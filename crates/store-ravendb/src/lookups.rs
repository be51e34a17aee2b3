//! `load()` and attachments.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use bytes::Bytes;
use reqwest::StatusCode;
use stores::Result;
use stores::documents::{Found, Lookups};

use crate::api::{Api, MAX_MEBIBYTES};

const CACHE_BYTES: usize = 32 << 20;
const ENTRY_BYTES: usize = 128;

/// Those of one run. Many documents load the same few, so it keeps what it has fetched.
pub(crate) struct RavenLookups {
    api: Arc<Api>,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    answers: HashMap<String, Option<Found>>,
    bytes: usize,
}

impl Cache {
    fn keep(&mut self, id: &str, answer: Option<Found>) {
        if self.bytes > CACHE_BYTES {
            *self = Self::default();
        }
        self.bytes += ENTRY_BYTES + id.len() + answer.as_ref().map_or(0, |found| found.json.len());
        self.answers.insert(id.to_owned(), answer);
    }
}

impl RavenLookups {
    pub(crate) fn new(api: Arc<Api>) -> Self {
        Self { api, cache: Mutex::default() }
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Lookups for RavenLookups {
    async fn load(&self, ids: &[String]) -> Result<Vec<Option<Found>>> {
        let mut answers: Vec<_> =
            ids.iter().map(|id| self.cache().answers.get(id).cloned()).collect();
        let open: Vec<_> = (0..ids.len()).filter(|at| answers[*at].is_none()).collect();
        if !open.is_empty() {
            let asked: Vec<_> = open.iter().map(|at| ids[*at].as_str()).collect();
            for (at, document) in open.into_iter().zip(self.api.look_up(&asked, false).await?) {
                let found =
                    document.map(|it| Found { id: it.metadata.id, json: it.json.get().into() });
                self.cache().keep(&ids[at], found.clone());
                answers[at] = Some(found);
            }
        }
        Ok(answers.into_iter().map(Option::flatten).collect())
    }

    async fn attachment(&self, id: &str, name: &str) -> Result<Option<Bytes>> {
        let api = &self.api;
        let response = api.exchange(api.get("attachments", &[("id", id), ("name", name)])).await?;
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        if response.status() == StatusCode::NOT_FOUND && header("Raven-Server-Version").is_some() {
            return Ok(None);
        }
        let size = header("Attachment-Size").and_then(|size| size.parse::<usize>().ok());
        if size.is_some_and(|size| size > MAX_MEBIBYTES << 20) {
            return Err(api.too_large());
        }
        let content = api.whole(api.accept(response).await?, MAX_MEBIBYTES).await?;
        match size == Some(content.len()) {
            true => Ok(Some(content)),
            false => Err(api.strange()),
        }
    }
}
