//! The ODBC connection, on its thread.

use std::mem::{self, ManuallyDrop};
use std::time::Duration;

use odbc_api::{Connection, ConnectionOptions, Cursor, Nullable, ResultSetMetadata};
use stores::{ErrorKind, Result};

use super::fault::{Called, Fault};
use super::fetch::{self, Form};
use super::flavour::Kind;
use super::options::Options;
use super::types::Described;
use crate::blocking::Outlet;
use crate::engine::{Field, Reply};
use crate::sqlite::catalog::Pragmas;

/// Rows of a query of our own, with NULL as empty text.
pub(super) type Rows = Vec<Vec<String>>;

/// How to run a statement.
pub(super) struct Plan {
    pub(super) sql: String,
    /// The columns of its result, where the driver would not describe them rightly.
    pub(super) fields: Option<Vec<Field>>,
    pub(super) form: Form,
}

impl Plan {
    pub(super) fn as_written(sql: &str) -> Self {
        Self { sql: sql.to_owned(), fields: None, form: Form::Driver }
    }
}

pub(super) struct Driver {
    /// Taken only when this is dropped.
    connection: Option<Connection<'static>>,
    pub(super) kind: Kind,
}

impl Driver {
    /// Logs in. Only that tells the kind of database, whose attributes may then take a second login.
    pub(super) fn connect(options: &Options, known: Option<Kind>) -> Result<Self> {
        let refused = |why: String| {
            let store = &options.store;
            ErrorKind::ConnectionFailed.because(format!("cannot connect to store '{store}': {why}"))
        };
        let failed = |error: odbc_api::Error| {
            let fault = Fault::from(error);
            let is_missing = fault.state() == "IM002"
                || matches!(&fault, Fault::Driver { message, .. } if message.contains("Can't open lib"));
            let error =
                refused(options.attributes.conceal(fault.word(Kind::Standard, false).to_string()));
            match is_missing {
                true => error.and("Install the driver: `odbcinst -q -d` lists the drivers, and `odbcinst -q -s` the data sources"),
                false => error,
            }
        };
        let environment = odbc_api::environment().map_err(failed)?;
        let attributes =
            options.with_driver(&environment.drivers().map_err(failed)?).map_err(refused)?;
        let seconds = options.connect_limit.as_secs_f64().ceil() as u32;
        let limits = ConnectionOptions { login_timeout_sec: Some(seconds), packet_size: None };
        let string = attributes.spell(known.map_or(&[], Kind::attributes));
        let connection =
            environment.connect_with_connection_string(&string, limits).map_err(failed)?;
        let mut driver =
            Self { connection: Some(connection), kind: known.unwrap_or(Kind::Standard) };
        if known.is_none() {
            driver.kind =
                Kind::of(&driver.odbc().database_management_system_name().map_err(failed)?);
            if !driver.kind.attributes().is_empty() {
                return Self::connect(options, Some(driver.kind));
            }
        }
        if matches!(driver.kind, Kind::Db2 | Kind::Standard) && driver.has_short_lengths() {
            let why = "the driver has lengths of 32 bits, which unixODBC misreads. For Db2, use libdb2o.so";
            return Err(refused(why.to_owned()));
        }
        Ok(driver)
    }

    /// Such a driver fills only half of the length that says NULL, under whatever name it was loaded.
    fn has_short_lengths(&self) -> bool {
        let is_misread = |from: &str| -> Called<bool> {
            let sql = format!("SELECT CAST(NULL AS INTEGER){from}");
            let Some(mut cursor) = self.odbc().execute(&sql, (), None)? else { return Ok(false) };
            let Some(mut row) = cursor.next_row()? else { return Ok(false) };
            let mut value = Nullable::new(0_i32);
            row.get_data(1, &mut value)?;
            Ok(value.into_opt().is_some())
        };
        // Db2 for z/OS and for i count as standard, and need their table too.
        [Kind::Db2.no_table(), ""].into_iter().find_map(|from| is_misread(from).ok()) == Some(true)
    }

    pub(super) fn odbc(&self) -> &Connection<'static> {
        self.connection.as_ref().expect("it is connected until it is dropped")
    }

    /// Runs a statement of our own. The driver ends it after `limit`, unless that is zero.
    pub(super) fn rows(&self, sql: &str, limit: Duration) -> Called<Rows> {
        let seconds = (!limit.is_zero()).then(|| limit.as_secs_f64().ceil() as usize);
        let cursor = self.odbc().execute(sql, (), seconds)?;
        cursor.map_or(Ok(Rows::new()), |mut cursor| fetch::texts(&mut cursor, self.kind))
    }

    /// The names of a query's columns, and its rows.
    pub(super) fn named_rows(&self, sql: &str) -> Called<(Vec<String>, Rows)> {
        let Some(mut cursor) = self.odbc().execute(sql, (), None)? else {
            return Ok(Default::default());
        };
        let names = describe(&mut cursor)?.into_iter().map(|column| column.name).collect();
        Ok((names, fetch::texts(&mut cursor, self.kind)?))
    }

    pub(super) fn describe(&self, sql: &str) -> Called<Vec<Described>> {
        describe(&mut self.odbc().prepare(sql)?)
    }

    pub(super) fn run(&self, plan: Plan, outlet: &Outlet<Reply>) -> Called<()> {
        let mut statement = self.odbc().preallocate()?;
        let Some(mut cursor) = statement.execute(&plan.sql, ())? else {
            return Ok(outlet.send(Reply::Count(statement.row_count()?.unwrap_or(0) as u64))?);
        };
        let mut skips = matches!(plan.form, Form::AfterOpening);
        loop {
            // Closing a cursor panics if the connection is lost. Freeing the statement closes it too.
            let mut open = ManuallyDrop::new(cursor);
            let columns = describe(&mut *open)?;
            cursor = ManuallyDrop::into_inner(open);
            if !mem::take(&mut skips) && !columns.is_empty() {
                cursor = fetch::stream(cursor, &columns, &plan, self.kind, outlet)?;
            } else if columns.is_empty() {
                outlet.send(Reply::Count(fetch::count(&mut cursor)?))?;
            }
            match cursor.more_results()? {
                Some(next) => cursor = next,
                None => return Ok(()),
            }
        }
    }
}

impl Pragmas for Driver {
    fn texts(&self, sql: &str) -> Result<Rows> {
        self.rows(sql, Duration::ZERO).map_err(|fault| fault.word(self.kind, false))
    }
}

fn describe(result: &mut impl ResultSetMetadata) -> Called<Vec<Described>> {
    let numbers = 1..=result.num_result_cols()?.unsigned_abs();
    let column = |number| {
        let mut column = odbc_api::ColumnDescription::default();
        column.name.reserve(1024);
        result.describe_col(number, &mut column)?;
        let name = String::from_utf8_lossy(&column.name).into_owned();
        let is_unsigned = result.column_is_unsigned(number).unwrap_or(false);
        Ok(Described { name, data_type: column.data_type, is_unsigned })
    };
    numbers.map(column).collect()
}

/// Some drivers commit when they disconnect, and the library panics when one fails to.
impl Drop for Driver {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        let _ = connection.rollback();
        let mut handle = connection.into_handle();
        if handle.disconnect().is_err() {
            mem::forget(handle);
        }
    }
}
