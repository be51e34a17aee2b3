//! `transload stores`.

use std::time::Instant;

use futures_util::future::join_all;
use stores::NamedStore;

use super::open_stores;
use crate::arguments::StoresFile;
use crate::exit::Failed;
use crate::terminal;

pub(super) async fn check(file: StoresFile) -> Result<(), Failed> {
    let (settings, stores) = open_stores(file)?;
    if settings.stores.is_empty() {
        return Err(Failed::usage(
            "no store is configured: write stores.json, give --stores FILE, \
             or set the DFAKTO_WORKERS_STORES variables",
        ));
    }
    let outcomes = join_all(stores.iter().map(timed_check)).await;
    stores.close().await;

    let mut rows = vec![["NAME", "TYPE", "STATUS", "DETAIL"].map(str::to_owned)];
    let mut down = Vec::new();
    for (store, outcome) in stores.iter().zip(outcomes) {
        let (status, detail) = match outcome {
            Ok(milliseconds) => ("ok", format!("{milliseconds} ms")),
            Err(error) => {
                down.push(store.name.as_str());
                ("failed", error.to_string().replace('\n', " "))
            }
        };
        rows.push([store.name.clone(), store.kind.clone(), status.to_owned(), detail]);
    }
    terminal::print(terminal::table(&rows))?;
    if down.is_empty() {
        return Ok(());
    }
    Err(Failed::unhealthy(format!("the check failed for {}", down.join(", "))))
}

async fn timed_check(store: &NamedStore) -> stores::Result<u128> {
    let start = Instant::now();
    workers::check_store(store).await.map(|()| start.elapsed().as_millis())
}
