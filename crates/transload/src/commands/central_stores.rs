//! `transload stores push`, `remove` and `central`.

use std::path::Path;
use std::time::Duration;

use protocol::{
    CentralStore, CheckStores, Client, ClientError, DeleteStores, EnvironmentStatus, ListStores,
    ListStoresOutput, Operation, PutStores, code, store_status,
};
use settings::{Sources, WorkersSettings, WrittenStore};
use stores::Store;
use tokio::time::{Instant, sleep};

use crate::arguments::CentralCommand;
use crate::exit::Failed;
use crate::{DRIVERS, terminal};

/// Twice what a connection may take by default.
const CHECK_WAIT: Duration = Duration::from_secs(30);
const LOOK_PAUSE: Duration = Duration::from_millis(100);

pub(super) async fn run(command: CentralCommand) -> Result<(), Failed> {
    let settings = WorkersSettings::load(&Sources::of_process(None))?.step_functions;
    let keys = settings.keys.clone().ok_or_else(|| {
        Failed::usage(
            "no keys for the orchestrator: start `transload states` here, or set \
             DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationKey and __AuthenticationSecret",
        )
    })?;
    let client = workers::client(&settings, keys).map_err(Failed::usage)?;
    match command {
        CentralCommand::Push { file } => push(&client, &file).await,
        CentralCommand::Remove { names } => {
            call(&client, &DeleteStores { names: names.clone() }).await?;
            terminal::print(format_args!("removed  {}", names.join(", ")))
        }
        CentralCommand::Central { check, json } => show(&client, check, json).await,
    }
}

async fn push(client: &Client, file: &Path) -> Result<(), Failed> {
    let mut stores = Vec::new();
    for WrittenStore { settings, kind, config } in WrittenStore::read_all(file)? {
        if DRIVERS.iter().any(|(known, _)| *known == settings.kind) {
            Store::open(&settings, DRIVERS)?;
        } else {
            let name = &settings.name;
            tracing::warn!(
                "store '{name}' has the type '{kind}', which only other workers can use"
            );
        }
        stores.push(CentralStore {
            name: settings.name,
            kind: Some(kind),
            config,
            enable_health_check: Some(settings.health_check),
            health_check_delay_seconds: settings.health_check_delay,
        });
    }
    if stores.is_empty() {
        return Err(Failed::usage(format!("{} holds no store", file.display())));
    }
    let put = call(client, &PutStores { stores }).await?;
    let outcomes = [("added", put.added), ("changed", put.changed), ("unchanged", put.unchanged)];
    let rows = outcomes.into_iter().filter(|(_, names)| !names.is_empty());
    let rows = Vec::from_iter(rows.map(|(outcome, names)| [outcome.to_owned(), names.join(", ")]));
    terminal::print(terminal::table(&rows))
}

async fn show(client: &Client, check: bool, json: bool) -> Result<(), Failed> {
    if check {
        call(client, &CheckStores::default()).await?;
    }
    let deadline = Instant::now() + CHECK_WAIT;
    let mut list = call(client, &ListStores {}).await?;
    while check && is_awaited(&list) && Instant::now() < deadline {
        sleep(LOOK_PAUSE).await;
        list = call(client, &ListStores {}).await?;
    }
    let lines = lines(&list);
    if json {
        terminal::print_json(&serde_json::json!(list))?;
    } else {
        let header = ["NAME", "TYPE", "ENVIRONMENT", "STATUS", "DETAIL"].map(str::to_owned);
        let rows = [header].into_iter().chain(lines.iter().map(Line::cells));
        terminal::print(terminal::table(&Vec::from_iter(rows)))?;
    }
    if let Some(fault) = &list.key_fault {
        return Err(Failed::Work { error: code::STORES_KEY.to_owned(), cause: fault.clone() });
    }
    let mut down = Vec::from_iter(lines.iter().filter(|line| line.is_down()).map(|line| line.name));
    down.dedup();
    if check && !down.is_empty() {
        return Err(Failed::unhealthy(format!("the check failed for {}", down.join(", "))));
    }
    Ok(())
}

fn is_awaited(list: &ListStoresOutput) -> bool {
    let lines = lines(list);
    let mut statuses = lines.iter().filter_map(|line| line.status);
    list.key_fault.is_none() && statuses.any(|status| status.pending && !status.silent)
}

/// One store in one environment.
struct Line<'a> {
    name: &'a str,
    kind: &'a str,
    /// Nothing when no worker has reported.
    status: Option<&'a EnvironmentStatus>,
}

fn lines(list: &ListStoresOutput) -> Vec<Line<'_>> {
    let central = list.stores.iter().map(|store| (&store.name, &*store.kind, &store.environments));
    let local = list.local_stores.iter().map(|store| (&store.name, "(local)", &store.environments));
    let mut lines = Vec::new();
    for (name, kind, environments) in central.chain(local) {
        let statuses = environments.iter().map(Some).chain(environments.is_empty().then_some(None));
        lines.extend(statuses.map(|status| Line { name, kind, status }));
    }
    lines
}

impl Line<'_> {
    /// The status and its detail.
    fn verdict(&self) -> (&str, &str) {
        let Some(status) = self.status else { return ("unknown", "no worker has reported") };
        let message = status.message.as_deref().unwrap_or_default();
        match status.status.as_deref() {
            _ if status.silent => ("unknown", "its workers have stopped reporting"),
            _ if status.pending => ("unknown", "its workers have not answered yet"),
            Some(store_status::SUCCESS) => ("ok", message),
            Some(store_status::DISABLED) => ("disabled", "a local store has its name"),
            _ => ("failed", message),
        }
    }

    fn is_down(&self) -> bool {
        !matches!(self.verdict().0, "ok" | "disabled")
    }

    fn cells(&self) -> [String; 5] {
        let environment = self.status.map_or("", |status| &status.environment_name);
        let (status, detail) = self.verdict();
        [self.name, self.kind, environment, status, detail]
            .map(|cell| cell.replace(char::is_control, " "))
    }
}

async fn call<O: Operation>(client: &Client, request: &O) -> Result<O::Output, Failed> {
    client.call(request).await.map_err(|error| match error {
        ClientError::Api(refusal) if refusal.code == code::UNKNOWN_OPERATION => {
            Failed::usage("this orchestrator is not `transload states`, so manage its stores there")
        }
        ClientError::Api(refusal) => Failed::Work { error: refusal.code, cause: refusal.message },
        other => Failed::unhandled(format!("cannot use the orchestrator: {other}")),
    })
}
