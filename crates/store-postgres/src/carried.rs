//! The settings of a script that runs statement by statement.
//!
//! No transaction can hold them, and between transactions a pooler may lend the server process to others. So they are
//! set in the same write as the request that needs them, and taken off in the same write as the one that may end a
//! transaction. PgBouncer keeps the process until it has answered all that it was sent.

use std::time::Duration;

use stores::Result;

use crate::connection::{Connection, SPELLING};
use crate::fault::Fault;
use crate::quote::literal;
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

pub(crate) struct Carried {
    /// As the script last left them.
    values: Vec<(&'static str, String)>,
    /// The server process that has them now.
    holder: Option<String>,
    /// Whether the request that takes them off awaits its reply.
    taking_off: bool,
    /// Whether a statement would mean something else without them.
    change_meaning: bool,
}

impl Carried {
    /// Starts with what the server makes of the store's settings.
    pub(crate) async fn start(connection: &mut Connection, lock_timeout: Duration) -> Result<Self> {
        connection.begin_with("BEGIN", lock_timeout).await?;
        let read = NAMES.map(|name| format!("current_setting('{name}', true)")).join(", ");
        let sql = format!("SELECT {read}; ROLLBACK; SET client_encoding = UTF8");
        let known = NAMES.into_iter().zip(connection.execute(&sql).await?.row);
        let options = &connection.server().options;
        Ok(Self {
            values: known.filter_map(|(name, value)| Some((name, value?))).collect(),
            holder: None,
            taking_off: false,
            change_meaning: options.search_path.is_some() || options.timezone.is_some(),
        })
    }

    /// Sends a statement. Once its reply is read, `finish` must follow. `respell` undoes the script's ways to print.
    pub(crate) async fn send(
        &mut self,
        wire: &mut Wire,
        sql: &str,
        role: Role,
        respell: bool,
    ) -> Result<(), Fault> {
        let put_on = self.holder.is_none().then(|| {
            // A faulty BEGIN must fail before anything is set, as nothing follows it to take that off.
            let trial =
                if role == Role::Begin { format!("{sql}\n; ROLLBACK; ") } else { String::new() };
            wire.defer(trial + &self.putting_on(respell))
        });
        let may_end = role == Role::End || (!wire.in_transaction && role != Role::Begin);
        if may_end {
            wire.send_followed(sql, &self.taking_off()).await?;
        } else {
            wire.send_harmless(sql).await?;
        }
        self.taking_off = may_end;
        if let Some(mut reply) = put_on {
            self.holder = reply.try_recv().unwrap_or_default().row.pop().flatten();
        }
        Ok(())
    }

    /// Learns what the statement has made of the settings, if they were taken off behind it.
    pub(crate) async fn finish(&mut self, wire: &mut Wire) -> Result<(), Fault> {
        if !std::mem::take(&mut self.taking_off) || wire.busy {
            return Ok(());
        }
        let mut row = wire.finish_follower().await?.row;
        if row.pop().flatten() == self.holder.take() {
            for ((_, value), now) in self.values.iter_mut().zip(row) {
                *value = now.unwrap_or_default();
            }
        } else if self.change_meaning {
            return Err(Fault::Connection(
                "the pooler changed the server connection, so the statement may have run without the store's \
                 Search Path or Timezone. Give this script a direct connection"
                    .to_owned(),
            ));
        }
        Ok(())
    }

    pub(crate) async fn roll_back(&mut self, wire: &mut Wire) -> Result<(), Fault> {
        wire.send_followed("ROLLBACK", &self.taking_off()).await?;
        let rolled_back = wire.finish().await;
        wire.finish_follower().await.and(rolled_back).map(drop)
    }

    fn putting_on(&self, respell: bool) -> String {
        let set =
            self.each(|name, value| format!("set_config('{name}', {}, false), ", literal(value)));
        let spelling = if respell { SPELLING.replace("SET LOCAL", "SET") } else { String::new() };
        format!("SELECT {set}pg_backend_pid(); {spelling}")
    }

    fn taking_off(&self) -> String {
        let read = self.each(|name, _| format!("current_setting('{name}'), "));
        let reset = self.each(|name, _| format!("; RESET {name}"));
        format!("SELECT {read}pg_backend_pid(){reset}")
    }

    fn each(&self, sql: impl Fn(&str, &str) -> String) -> String {
        self.values.iter().map(|(name, value)| sql(name, value)).collect()
    }
}
