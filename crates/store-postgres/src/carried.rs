//! The settings of a script that runs statement by statement.
//!
//! No transaction can hold them, and between transactions a pooler may lend the server process to others. So they are
//! set in the same write as the request that needs them, and taken off in the same write as the one that may end a
//! transaction. PgBouncer keeps the process until it has answered all that it was sent.

use std::time::Duration;

use stores::Result;

use crate::connection::{Connection, SPELLING};
use crate::fault::Fault;
use crate::script::Role;
use crate::wire::Wire;

/// What a transaction of ours sets, but for the encoding, which poolers keep for each client.
const NAMES: [&str; 14] = [
    "lock_timeout",
    "search_path",
    "TimeZone",
    "DateStyle",
    "IntervalStyle",
    "extra_float_digits",
    "bytea_output",
    "xmloption",
    "array_nulls",
    "idle_in_transaction_session_timeout",
    "tcp_keepalives_idle",
    "tcp_keepalives_interval",
    "tcp_keepalives_count",
    "client_connection_check_interval",
];

/// The script's default may be a level at which a query waits for other transactions.
const NO_WAITING: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED";

pub(crate) struct Carried {
    /// As the script last left them. In hex, as it may change the connection's encoding.
    values: Vec<(&'static str, String)>,
    /// The server process that has them now.
    holder: Option<String>,
}

/// What was sent behind a statement.
#[derive(Clone, Copy)]
pub(crate) enum Follower {
    None,
    /// Reads the settings, then resets them.
    TakeOff,
    /// Only resets them, as a query would take the snapshot of a chained transaction.
    Reset,
}

impl Carried {
    /// Starts with what the server makes of the store's settings.
    pub(crate) async fn start(connection: &mut Connection, lock_timeout: Duration) -> Result<Self> {
        connection.begin(lock_timeout).await?;
        let read = NAMES.map(|name| in_hex(&format!("current_setting('{name}', true)"))).join(", ");
        let sql = format!("SELECT {read}; ROLLBACK; SET client_encoding = UTF8");
        let known = NAMES.into_iter().zip(connection.execute(&sql).await?.row);
        Ok(Self {
            values: known.filter_map(|(name, value)| Some((name, value?))).collect(),
            holder: None,
        })
    }

    /// Sends a statement. Once its reply is read, `finish` must follow. `respell` undoes the script's ways to print.
    pub(crate) async fn send(
        &mut self,
        wire: &mut Wire,
        sql: &str,
        role: Role,
        respell: bool,
    ) -> Result<Follower, Fault> {
        let put_on = self.holder.is_none().then(|| match role {
            // A faulty BEGIN must fail before anything is set, as nothing follows it to take that off.
            Role::Begin => wire.defer(format!("{sql}\n; ROLLBACK; {}", self.putting_on(respell))),
            _ => wire.defer(self.putting_on(respell)),
        });
        let follower = match (role, wire.in_transaction) {
            (Role::Chain, true) => Follower::Reset,
            (Role::Begin, _) => Follower::None,
            (Role::End, _) | (_, false) => Follower::TakeOff,
            (_, true) => Follower::None,
        };
        match follower {
            Follower::None => wire.send_harmless(sql).await?,
            Follower::TakeOff => wire.send_followed(sql, &self.taking_off()).await?,
            Follower::Reset => wire.send_followed(sql, &self.resetting()).await?,
        }
        if let Some(mut reply) = put_on {
            self.holder = reply.try_recv().unwrap_or_default().row.pop().flatten();
        }
        Ok(follower)
    }

    pub(crate) async fn finish(
        &mut self,
        wire: &mut Wire,
        follower: Follower,
    ) -> Result<(), Fault> {
        match follower {
            _ if wire.busy => Ok(()),
            Follower::None => Ok(()),
            Follower::TakeOff => self.note(wire.finish_follower().await?.row),
            Follower::Reset => {
                wire.finish_follower().await?;
                // The reset was in case the chain broke. It is all that the new transaction has done.
                if wire.in_transaction {
                    wire.execute("ROLLBACK AND CHAIN").await?;
                }
                Ok(())
            }
        }
    }

    pub(crate) async fn roll_back(&self, wire: &mut Wire) -> Result<(), Fault> {
        wire.send_followed("ROLLBACK", &self.resetting()).await?;
        let rolled_back = wire.finish().await;
        wire.finish_follower().await.and(rolled_back).map(drop)
    }

    /// Takes the values that a statement has left, and the process that gave them.
    fn note(&mut self, mut row: Vec<Option<String>>) -> Result<(), Fault> {
        const CHANGED: &str = "the pooler changed the server connection around a statement, which may have \
            run without the store's settings. Give this script a direct connection";
        if row.pop().flatten() != self.holder.take() {
            return Err(Fault::Connection(CHANGED.to_owned()));
        }
        for ((_, value), now) in self.values.iter_mut().zip(row) {
            *value = now.unwrap_or_default();
        }
        Ok(())
    }

    fn putting_on(&self, respell: bool) -> String {
        let set = self.each(|name, hex| {
            format!("set_config('{name}', convert_from(decode('{hex}', 'hex'), 'UTF8'), false) IS NULL, ")
        });
        let spelling = if respell { SPELLING.replace("SET LOCAL", "SET") } else { String::new() };
        format!("{NO_WAITING}; SELECT {set}pg_backend_pid(); {spelling}")
    }

    /// Sets each value once more. One that cannot be set must fail now, while no statement is on its way behind it.
    fn taking_off(&self) -> String {
        let read = self.each(|name, _| {
            in_hex(&format!("set_config('{name}', current_setting('{name}'), true)")) + ", "
        });
        format!("{NO_WAITING}; SELECT {read}pg_backend_pid(); {}", self.resetting())
    }

    fn resetting(&self) -> String {
        self.each(|name, _| format!("RESET {name}; "))
    }

    fn each(&self, sql: impl Fn(&str, &str) -> String) -> String {
        self.values.iter().map(|(name, value)| sql(name, value)).collect()
    }
}

fn in_hex(text: &str) -> String {
    format!("encode(convert_to({text}, 'UTF8'), 'hex')")
}
