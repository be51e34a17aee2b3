//! What goes wrong on a connection, and how it reads to a user.

use std::error::Error as _;
use std::io;

use stores::{Error, ErrorKind};
use tokio_postgres::error::{DbError, ErrorPosition, Severity};

/// Servers quote the offending value in their messages, and a value can be a whole document.
const MAX_MESSAGE_CHARS: usize = 400;

#[derive(Debug)]
pub(crate) enum Fault {
    /// The server answered with an error.
    Server(Box<ServerError>),
    /// The connection broke, or the server did not keep to the protocol.
    Connection(String),
}

#[derive(Debug, Default)]
pub(crate) struct ServerError {
    pub(crate) code: String,
    pub(crate) message: String,
    pub(crate) detail: Option<String>,
    pub(crate) hint: Option<String>,
    pub(crate) context: Option<String>,
    /// The place in the statement, in characters from 1.
    pub(crate) position: Option<usize>,
    /// The whole server goes down with it, so a commit that fails so may yet be found in its log.
    pub(crate) is_panic: bool,
}

impl Fault {
    pub(crate) fn unexpected(what: &str) -> Self {
        Self::Connection(format!("the server sent {what}"))
    }

    /// The SQLSTATE, or nothing when the server did not answer.
    pub(crate) fn code(&self) -> &str {
        match self {
            Self::Server(error) => &error.code,
            Self::Connection(_) => "",
        }
    }

    /// Whether the SQLSTATE starts in one of these ways.
    pub(crate) fn is_of(&self, starts: &[&str]) -> bool {
        starts.iter().any(|start| self.code().starts_with(start))
    }

    /// The error of a statement that wrote rows, with the row and column where the server names them.
    pub(crate) fn in_rows(self) -> Error {
        self.in_some_rows(|line| line)
    }

    /// As `in_rows`, for a COPY that had only some rows of a load. `row` gives the load's number for one of its own.
    pub(crate) fn in_some_rows(self, row: impl FnOnce(u64) -> u64) -> Error {
        self.placed(|place| {
            let (line, column) = place.split_at(place.find(", ").unwrap_or(place.len()));
            Some(format!("row {}{column}", row(line.rsplit(' ').next()?.parse().ok()?)))
        })
    }

    /// As `in_rows`, for a part of a load, in which the server's row number would mislead.
    pub(crate) fn in_one_row(self) -> Error {
        self.placed(|place| Some(place.split_once(", ")?.1.to_owned()))
    }

    fn placed(self, word: impl FnOnce(&str) -> Option<String>) -> Error {
        let place = match &self {
            Self::Server(error) => error.copy_place().and_then(word),
            Self::Connection(_) => None,
        };
        // Bad values, broken constraints, a view's check, a trigger's RAISE, and a value too large to index.
        let bad_data = self.is_of(&["22", "23", "44", "P0001", "54000"]);
        let mut error = Error::from(self);
        if bad_data {
            error = ErrorKind::BadData.because(error.to_string());
        }
        place.into_iter().fold(error, Error::at)
    }

    /// The error, with the line that the server points at in the statement as it was sent.
    pub(crate) fn in_statement(self, sent: &str, lines_before: usize) -> Error {
        let position = match &self {
            Self::Server(error) => error.position,
            Self::Connection(_) => None,
        };
        let error = Error::from(self);
        match position {
            Some(position) => {
                let line = 1
                    + lines_before
                    + sent.chars().take(position - 1).filter(|c| *c == '\n').count();
                error.at(format_args!("line {line}"))
            }
            None => error,
        }
    }
}

impl ServerError {
    /// Reads the body of an ErrorResponse.
    pub(crate) fn parse(body: &[u8]) -> Self {
        let mut error = Self::default();
        for (kind, value) in body.split(|byte| *byte == 0).filter_map(<[u8]>::split_first) {
            let value = String::from_utf8_lossy(value).into_owned();
            match kind {
                b'V' => error.is_panic = value == "PANIC",
                b'C' => error.code = value,
                b'M' => error.message = value,
                b'D' => error.detail = Some(value),
                b'H' => error.hint = Some(value),
                b'W' => error.context = Some(value),
                b'P' => error.position = value.parse().ok().filter(|position| *position > 0),
                _ => {}
            }
        }
        error
    }

    fn kind(&self) -> ErrorKind {
        match self.code.get(..2) {
            _ if self.is_panic => ErrorKind::ConnectionFailed,
            Some("08" | "28") => ErrorKind::ConnectionFailed,
            Some("57") if self.code.starts_with("57P") => ErrorKind::ConnectionFailed,
            _ => ErrorKind::QueryFailed,
        }
    }

    /// The row and column of `COPY t, line 3, column v: "value"`, without the value or row that follows.
    fn copy_place(&self) -> Option<&str> {
        let line = self.context.as_deref()?.lines().find(|line| line.starts_with("COPY "))?;
        let (_, place) = line.split(':').next()?.split_once(", ")?;
        Some(place.trim())
    }

    /// The detail, unless it is the whole failing row, as it is for NOT NULL, CHECK and view violations.
    fn safe_detail(&self) -> Option<&str> {
        self.detail
            .as_deref()
            .filter(|_| !["23502", "23514", "44000"].contains(&self.code.as_str()))
    }
}

fn shorten(text: &str) -> String {
    match text.char_indices().nth(MAX_MESSAGE_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let server = match fault {
            Fault::Connection(cause) => return ErrorKind::ConnectionFailed.because(cause),
            Fault::Server(server) => server,
        };
        let mut error = server.kind().because(format!(
            "{} (SQLSTATE {})",
            shorten(&server.message),
            server.code
        ));
        for more in [server.safe_detail(), server.hint.as_deref()].into_iter().flatten() {
            error = error.and(shorten(more));
        }
        error
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Connection(error.to_string())
    }
}

impl From<&DbError> for ServerError {
    fn from(error: &DbError) -> Self {
        Self {
            code: error.code().code().to_owned(),
            message: error.message().to_owned(),
            detail: error.detail().map(str::to_owned),
            hint: error.hint().map(str::to_owned),
            context: error.where_().map(str::to_owned),
            is_panic: error.parsed_severity() == Some(Severity::Panic),
            position: match error.position() {
                Some(ErrorPosition::Original(position)) if *position > 0 => {
                    Some(*position as usize)
                }
                _ => None,
            },
        }
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        match (error.as_db_error(), error.source()) {
            (Some(server), _) => Self::Server(Box::new(server.into())),
            (None, Some(source)) => Self::Connection(format!("{error}: {source}")),
            (None, None) => Self::Connection(error.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(fields: &str) -> Error {
        Fault::Server(Box::new(ServerError::parse(fields.as_bytes()))).in_rows()
    }

    #[test]
    fn a_failed_row_is_placed_but_not_shown() {
        let error = error(
            "C23502\0Mnull value\0DFailing row contains (1, private).\0WCOPY t, line 3: \"1\tprivate\"\0\0",
        );
        assert_eq!(error.kind(), ErrorKind::BadData);
        assert_eq!(error.to_string(), "row 3: null value (SQLSTATE 23502)");
    }

    #[test]
    fn a_position_becomes_a_line() {
        let fault = Fault::Server(Box::new(ServerError::parse(b"C42601\0Msyntax error\0P6\0\0")));
        assert_eq!(
            fault.in_statement("é\nb\nc d", 10).to_string(),
            "line 13: syntax error (SQLSTATE 42601)"
        );
    }
}
