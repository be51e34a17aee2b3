//! `SQLBulkInsert`: copies the rows of a query, a table or files into a table, in one transaction.

pub(crate) mod columns;
pub(crate) mod incremental;
mod input;
pub(crate) mod once;
mod output;
pub(crate) mod stored;
mod table;

use std::cmp::Ordering;
use std::time::{Duration, Instant};

use formats::{InlineJson, ReadOptions};
use stores::{
    Database, Error, ErrorKind, Load, Mode, Rejects, Result, Session, Source, Stores, Table,
    TableName, Transaction,
};
use tracing::{Instrument, debug_span, field};

use self::input::Input;
pub(crate) use self::input::{Columns, Destination};
use self::output::Output;
use crate::source::{DatabaseSupply, FileSupply, Incremental, Supply};
use crate::{Activity, Task};

pub(crate) fn activity() -> Activity {
    Activity::new(
        "SQLBulkInsert",
        "Copies the rows of a query, a table or files into a table, all or nothing",
        run,
    )
    .repeatable()
    .fails_as_in_bevault(&[])
}

/// A load, whichever activity asks for it.
pub(crate) struct Request {
    pub(crate) rows: Rows,
    pub(crate) incremental: Option<Incremental>,
    pub(crate) to: Destination,
}

/// What to load.
pub(crate) enum Rows {
    Of(Supply),
    /// The text of the input's `Json`.
    Json(String, Box<ReadOptions>),
}

/// A task's input, checked and with its files read.
struct Job {
    task: Task,
    started: Instant,
    incremental: Option<Incremental>,
    name: TableName,
    to: Destination,
}

/// A source that is not opened yet.
enum Pending {
    Database(DatabaseSupply, Box<dyn Session>),
    Files(FileSupply),
    Json(String, Box<ReadOptions>),
}

async fn run(task: Task, input: Input) -> Result<Output> {
    let Input { source: mut from, destination: to } = input;
    let incremental = from.incremental.take();
    to.check(incremental.is_some())?;
    let rows = Rows::Of(from.resolve(&task.stores).await?);
    load(task, Request { rows, incremental, to }).await
}

/// Loads in one transaction, and once only however often the task is handed out.
pub(crate) async fn load(task: Task, request: Request) -> Result<Output> {
    let Request { rows, incremental, to } = request;
    let (started, name) = (Instant::now(), to.name());
    task.progress.set_label(name.to_string());
    let rejects = to.rejects.as_ref().map(|rejects| -> Result<_> {
        let token = rejects.file_token.parse()?;
        let rejects = Rejects::new(task.stores.files(&token)?, token, rejects.max);
        // The bad rows of a replace supersede those of the one before, as its good rows do.
        if to.truncate_first { Ok(rejects) } else { rejects.with_own_file(&run_name()) }
    });
    let rejects = rejects.transpose()?;

    let (pending, writing) =
        connect(&task.stores, rows, &to.connection_name).instrument(debug_span!("connect")).await?;
    let place = format!("loading {name} on store '{}'", to.connection_name);
    let job = Job { task, started, incremental, name, to };
    let output = job.load(pending, writing, rejects).await.map_err(|error| error.at(place))?;
    for note in &output.notes {
        tracing::info!("{note}");
    }
    Ok(Output { seconds: job.seconds(), ..output })
}

/// Sorts by time, and differs between loads that start together.
fn run_name() -> String {
    let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
    format!("{time}-{:08x}", uuid::Uuid::new_v4().as_fields().0)
}

/// Connects in the order of the stores' names, so that loads in opposite directions cannot each hold what the other
/// waits for.
async fn connect(
    stores: &Stores,
    rows: Rows,
    destination: &str,
) -> Result<(Pending, Box<dyn Session>)> {
    let only_writer = async || stores.database(destination)?.connect().await;
    let from = match rows {
        Rows::Of(Supply::Database(from)) => from,
        Rows::Of(Supply::Files(from)) => return Ok((Pending::Files(from), only_writer().await?)),
        Rows::Json(text, options) => {
            return Ok((Pending::Json(text, options), only_writer().await?));
        }
    };
    let (reading, writing) = (stores.database(&from.store)?, stores.database(destination)?);
    let [reader, writer] = match from.store.to_lowercase().cmp(&destination.to_lowercase()) {
        Ordering::Equal => reading.connect_twice().await?,
        Ordering::Less => connect_in_order(&*reading, &*writing).await?,
        Ordering::Greater => {
            let [writer, reader] = connect_in_order(&*writing, &*reading).await?;
            [reader, writer]
        }
    };
    Ok((Pending::Database(from, reader), writer))
}

/// The logins run at the same time. If both fail, the error is the first's.
async fn connect_in_order(
    first: &dyn Database,
    second: &dyn Database,
) -> Result<[Box<dyn Session>; 2]> {
    let (session, warmed) =
        tokio::try_join!(first.connect(), async { Ok::<_, Error>(second.warm_up().await) })?;
    warmed?;
    Ok([session, second.connect().await?])
}

impl Job {
    async fn load(
        &self,
        pending: Pending,
        writing: Box<dyn Session>,
        rejects: Option<Rejects>,
    ) -> Result<Output> {
        let (to, supervisor) = (&self.to, &*self.task.supervisor);
        let lock_timeout = Duration::from_secs(to.timeout.into());
        let mut transaction = writing.begin(lock_timeout).await?;
        let repeatable = to.truncate_first || to.merge_keys.is_some() || to.load_id.is_some();
        if let Some(output) =
            once::earlier_attempt(supervisor, &mut *transaction, repeatable).await?
        {
            return Ok(skipped(output, "an earlier attempt at this task had committed"));
        }

        // The lock comes before the source's snapshot, so that of two loads the later one has the later rows.
        let found =
            table::lock(&mut *transaction, &self.name, to).instrument(debug_span!("lock")).await?;
        let load_id = to.load_id.as_deref().map(|id| once::LoadId::new(id, &pending));
        if let (Some(table), Some(id)) = (&found, &load_id)
            && let Some(output) = once::earlier_load(&mut *transaction, table, id).await?
        {
            return Ok(skipped(output, &format!("LoadId {} had been loaded", id.id)));
        }
        let mut source = match pending {
            Pending::Database(from, session) => from.open(session, lock_timeout).await?,
            Pending::Files(from) => self.open_files(from, found.as_ref()).await?,
            Pending::Json(text, mut options) => {
                self.describe(found.as_ref(), &mut options);
                Box::new(InlineJson::open("Json", text, *options).await?)
            }
        };
        let mut output = Output::default();
        let load =
            table::plan(&mut *transaction, &mut *source, (&self.name, found), to, &mut output)
                .await?;
        let copy =
            debug_span!("copy", rows = field::Empty, bytes = field::Empty, route = field::Empty);
        self.write(&mut *transaction, &mut *source, &load, rejects, &mut output)
            .instrument(copy.clone())
            .await
            .map_err(|error| error.relocated(|row| source.place(row)))?;
        // OTLP has no unsigned numbers, and would get these as text.
        copy.record("rows", output.rows.cast_signed())
            .record("bytes", output.bytes.cast_signed())
            .record("route", &output.route);
        drop(copy);

        output.seconds = self.seconds();
        if let Some(id) = &load_id {
            once::remember_load(&mut *transaction, &load.table, id, &output).await?;
        }
        once::commit(
            supervisor,
            transaction,
            &*self.task.stores.database(&to.connection_name)?,
            &output,
            once::IF_UNKNOWN,
        )
        .instrument(debug_span!("commit"))
        .await?;
        if let Err(error) = source.finish().await {
            output
                .notes
                .push(format!("The rows are loaded, but the source could not commit: {error}."));
        }
        Ok(output)
    }

    /// Tells a reader what its rows are for.
    fn describe(&self, table: Option<&Table>, options: &mut ReadOptions) {
        options.table = table.map(|table| table.columns.clone()).unwrap_or_default();
        options.merges = self.to.merge_keys.is_some();
        options.ignores_extra = self.to.ignore_extra_columns && table.is_some();
        if let Some(Columns::Map(map)) = &self.to.columns {
            options.picked = Some(map.values().cloned().collect());
        }
    }

    async fn open_files(
        &self,
        mut from: FileSupply,
        table: Option<&Table>,
    ) -> Result<Box<dyn Source>> {
        self.describe(table, &mut from.options);
        // The rows that an empty file should have brought would be removed from the table.
        from.options.skips_empty.get_or_insert(!self.to.truncate_first && !self.to.delete_missing);
        let token = from.token.clone();
        let source = from.open(&self.task.stores).await?;
        if source.is_blank() && (table.is_none() || self.to.truncate_first) {
            return Err(ErrorKind::BadData
                .because(format!("{token} is empty, without even a header"))
                .and("An upload that failed leaves such a file, so no table is emptied or created for it"));
        }
        Ok(source)
    }

    async fn write(
        &self,
        transaction: &mut dyn Transaction,
        source: &mut dyn Source,
        load: &Load,
        mut rejects: Option<Rejects>,
        output: &mut Output,
    ) -> Result<()> {
        let progress = &*self.task.progress;
        let increment = match &self.incremental {
            Some(input) => Some(incremental::Run::start(input, source, transaction, load).await?),
            None => None,
        };
        if let Some(expected) = source.expected_rows() {
            progress.expect_rows(expected);
        }

        let mut writer = transaction.writer(load, source).await?;
        let transfer =
            stores::transfer(source, &mut *writer, load, rejects.as_mut(), progress).await?;
        if let Some(rejects) = &mut rejects {
            (output.rejected, output.rejects_token) =
                (Some(rejects.count()), rejects.finish().await?);
        }
        if let (0, Some(token), true) =
            (transfer.rows, &output.rejects_token, self.to.truncate_first)
        {
            let cause =
                format!("every row was rejected, which would empty the table; they are in {token}");
            return Err(ErrorKind::BadData.because(cause));
        }
        if transfer.rows < self.to.min_rows {
            let cause = format!(
                "{} rows arrived, and MinRows asks for {}",
                transfer.rows, self.to.min_rows
            );
            return Err(ErrorKind::BadData.because(cause));
        }
        let loaded = writer.finish().await?;

        (output.rows, output.bytes, output.route) =
            (transfer.rows, progress.bytes(), transfer.route.to_owned());
        output.rebuilt_indexes = loaded.rebuilt_indexes;
        output.notes.extend(source.notes().into_iter().chain(loaded.notes));
        let diverted = if let Mode::Merge { .. } = load.mode {
            [output.inserted, output.updated, output.deleted] =
                [loaded.inserted, loaded.updated, loaded.deleted].map(Some);
            loaded.skipped
        } else {
            transfer.rows.saturating_sub(loaded.inserted)
        };
        if diverted > 0 {
            output.notes.push(format!(
                "The table's triggers or rules skipped or diverted {diverted} rows."
            ));
        }
        if loaded.deleted > 0 {
            incremental::forget(transaction, &load.table).await?;
        }
        if let Some(increment) = increment {
            output.notes.extend(increment.note());
            let watermark =
                increment.finish(transaction, load, output.rejects_token.is_some()).await?;
            output.watermark = watermark.value;
            output.notes.extend(watermark.note);
        }
        Ok(())
    }

    fn seconds(&self) -> f64 {
        self.started.elapsed().as_millis() as f64 / 1000.0
    }
}

fn skipped(mut output: Output, why: &str) -> Output {
    output.skipped = true;
    output.notes.push(format!("Skipped: {why}."));
    output
}
