//! Running a user's script: in one transaction where it can be, else statement by statement as psql does.

use std::time::Duration;

use serde_json::Value;
use stores::{Answer, Error, ErrorKind, Query, Result};
use tokio_postgres::types::Type;

use crate::carried::{Carried, Follower};
use crate::fault::{Fault, ServerError};
use crate::json;
use crate::pool::Lease;
use crate::script::{self, Role, Statement};
use crate::wire::{Field, tag};

const NOT_IN_A_TRANSACTION: &str = "25001";
const CANNOT_COMMIT_HERE: &str = "2D000";

struct Run<'a> {
    connection: Lease,
    answer: &'a mut dyn Answer,
    lock_timeout: Duration,
    /// The settings, once the script runs statement by statement.
    carried: Option<Carried>,
}

struct Step {
    statement: Statement,
    role: Role,
}

/// Why a statement did not run to its end.
enum Stop {
    Fault(Fault),
    Answer(Error),
}

pub(crate) async fn run(
    connection: Lease,
    script: &Query,
    lock_timeout: Duration,
    answer: &mut dyn Answer,
) -> Result<()> {
    let backslash_escapes = connection.parameter("standard_conforming_strings") == "off";
    let mut run = Run { connection, answer, lock_timeout, carried: None };
    let outcome = async { run.script(&steps(script, backslash_escapes)?).await }.await;
    run.end().await;
    outcome
}

fn steps(script: &Query, backslash_escapes: bool) -> Result<Vec<Step>> {
    let step = |statement: Statement| match statement.role(backslash_escapes) {
        Role::CopyWithClient => Err(ErrorKind::InvalidInput
            .because("a script cannot COPY from STDIN or to STDOUT; SQLBulkInsert loads rows")
            .at(statement.place())),
        role => Ok(Step { statement, role }),
    };
    script::statements(script, backslash_escapes)?.into_iter().map(step).collect()
}

impl Run<'_> {
    async fn script(&mut self, steps: &[Step]) -> Result<()> {
        let own_way =
            |step: &Step| matches!(step.role, Role::Begin | Role::End | Role::Chain | Role::Alone);
        if !steps.iter().any(own_way) {
            if self.in_one_transaction(steps).await? {
                return Ok(());
            }
            self.connection.execute("ROLLBACK").await?;
            self.connection.execute("DISCARD ALL").await?;
            self.answer.clear();
        }
        self.one_by_one(steps).await
    }

    /// Gives `false` when a statement turns out to need transactions of its own.
    async fn in_one_transaction(&mut self, steps: &[Step]) -> Result<bool> {
        // These must come before the first query, and our settings are queries.
        let modes = steps.iter().take_while(|step| step.role == Role::TransactionMode).count();
        if modes == 0 {
            self.connection.begin_with("BEGIN", self.lock_timeout).await?;
        } else {
            self.connection.execute("BEGIN").await?;
            for step in &steps[..modes] {
                self.statement(step).await.map_err(|stop| stop.at(step))?;
            }
            self.connection.configure(self.lock_timeout).await?;
        }
        for step in &steps[modes..] {
            match self.statement(step).await {
                Err(Stop::Fault(fault)) if step.needs_own_transactions(&fault) => {
                    let place = step.statement.place();
                    tracing::info!(
                        "{place} cannot run in a transaction; starting again without one"
                    );
                    return Ok(false);
                }
                outcome => outcome.map_err(|stop| stop.at(step))?,
            }
        }
        self.answer.allow_commit().await?;
        match self.connection.wire.execute("COMMIT").await {
            Ok(_) => Ok(true),
            Err(fault) => Err(match query_failed(fault.into()).at("at COMMIT") {
                lost if self.connection.wire.busy => {
                    lost.and("It is not known whether the script took effect")
                }
                refused => refused,
            }),
        }
    }

    async fn one_by_one(&mut self, steps: &[Step]) -> Result<()> {
        self.carried = Some(Carried::start(&mut self.connection, self.lock_timeout).await?);
        let mut may_have_committed = false;
        let outcome = async {
            let mut opened_by = None;
            for step in steps {
                let outside = !self.connection.wire.in_transaction;
                let harmless = matches!(step.role, Role::Begin | Role::Setting);
                if matches!(step.role, Role::End | Role::Chain) || (outside && !harmless) {
                    self.answer.allow_commit().await?;
                    may_have_committed = true;
                }
                self.statement(step).await.map_err(|stop| stop.at(step))?;
                let inside = self.connection.wire.in_transaction;
                opened_by = opened_by.or(Some(step)).filter(|_| inside);
            }
            opened_by.map_or(Ok(()), |step| {
                Err(ErrorKind::QueryFailed
                    .because(
                        "the transaction that starts here has no COMMIT, so it was rolled back",
                    )
                    .at(step.statement.place()))
            })
        }
        .await;
        outcome.map_err(|error| match may_have_committed {
            true => {
                error.and("The script did not run as one transaction: what it had committed stays")
            }
            false => error,
        })
    }

    async fn statement(&mut self, Step { statement, role }: &Step) -> Result<(), Stop> {
        let (wire, prints) = (&mut self.connection.wire, self.answer.wants_result());
        let follower = match &mut self.carried {
            Some(carried) => carried.send(wire, &statement.sql, *role, prints).await?,
            None => wire.send_query(&statement.sql).await.map(|()| Follower::None)?,
        };
        let mut outcome = self.reply().await;
        if let Some(carried) = &mut self.carried {
            let finished = carried.finish(&mut self.connection.wire, follower).await;
            outcome = outcome.and(finished.map_err(Stop::from));
        }
        outcome?;
        if *role == Role::Setting && prints && self.connection.wire.in_transaction {
            self.connection.respell().await?;
        }
        Ok(())
    }

    /// Reads to a statement's end even when few of its rows are wanted, as each row may have effects.
    async fn reply(&mut self) -> Result<(), Stop> {
        let wire = &mut self.connection.wire;
        let mut columns = None;
        loop {
            if let (tag::DATA_ROW, bytes) = wire.peek().await?
                && !(columns.is_some() && self.answer.admit(bytes)?)
            {
                wire.skip().await?;
                continue;
            }
            let message = wire.next().await?;
            match (message.tag, &columns) {
                (tag::ROW_DESCRIPTION, _) if self.answer.wants_result() => {
                    let fields = message.fields()?;
                    self.answer.start(fields.iter().map(|field| field.name.clone()).collect())?;
                    columns = Some(fields);
                }
                (tag::DATA_ROW, Some(fields)) => {
                    self.answer.push(row(message.values()?, fields)?)?
                }
                (tag::NOTICE, _) => tracing::info!("{}", ServerError::parse(&message.body).message),
                (tag::COPY_IN | tag::COPY_OUT, _) => return Err(Fault::unexpected("a COPY").into()),
                (tag::READY, _) => return Ok(()),
                _ => {}
            }
        }
    }

    /// Gives the connection back if it is sound. Dropping it cancels a statement that still runs.
    async fn end(mut self) {
        let wire = &mut self.connection.wire;
        let sound = match &self.carried {
            _ if wire.busy => false,
            _ if !wire.in_transaction => true,
            Some(carried) => carried.roll_back(wire).await.is_ok(),
            None => wire.execute("ROLLBACK").await.is_ok(),
        };
        if sound {
            self.connection.release();
        }
    }
}

fn row(values: Vec<Option<String>>, fields: &[Field]) -> Result<Vec<Value>> {
    let convert = |(value, field): (Option<String>, &Field)| {
        let Some(text) = value else { return Ok(Value::Null) };
        json::convert(&text, &Type::from_oid(field.type_oid).unwrap_or(Type::TEXT)).map_err(|why| {
            ErrorKind::BadData.because(why).at(format_args!("column {}", field.name))
        })
    };
    values.into_iter().zip(fields).map(convert).collect()
}

/// Once a script has started, a lost connection is no `ConnectionFailed`, on which machines retry without a thought.
fn query_failed(error: Error) -> Error {
    ErrorKind::QueryFailed.because(error.to_string())
}

impl Step {
    /// Other statements get these errors from a function or trigger, and would get them in any case.
    fn needs_own_transactions(&self, fault: &Fault) -> bool {
        matches!(
            (self.role, fault.code()),
            (Role::Procedure, CANNOT_COMMIT_HERE) | (Role::Definition, NOT_IN_A_TRANSACTION)
        )
    }
}

impl Stop {
    fn at(self, Step { statement, .. }: &Step) -> Error {
        match self {
            Self::Answer(error) => error.at(statement.place()),
            Self::Fault(fault) => query_failed(match &fault {
                Fault::Server(error) if error.position.is_some() => {
                    fault.in_statement(&statement.sql, statement.lines_before)
                }
                _ => Error::from(fault).at(statement.place()),
            }),
        }
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Answer(error)
    }
}
