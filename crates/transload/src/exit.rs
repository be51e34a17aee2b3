//! How a command fails.

use std::fmt::Display;
use std::process::ExitCode;

use stores::ErrorKind;
use tracing::Level;

use crate::telemetry::LogFormat;
use crate::{json_log, terminal};

/// A failure, with what decides its exit status.
pub(crate) enum Failed {
    /// The work failed: status 1.
    Work { error: String, cause: String },
    /// The command line, a file that it names or the settings are wrong: status 2.
    Usage(String),
}

impl Failed {
    pub(crate) fn usage(cause: impl Display) -> Self {
        Self::Usage(cause.to_string())
    }

    pub(crate) fn unhandled(cause: impl Display) -> Self {
        ErrorKind::Unhandled.because(cause.to_string()).into()
    }

    pub(crate) fn unhealthy(cause: String) -> Self {
        Self::Work { error: "Transload.Unhealthy".to_owned(), cause }
    }

    /// Prints the failure and gives the exit status.
    pub(crate) fn report(self, format: LogFormat) -> ExitCode {
        let (status, message) = match self {
            Self::Usage(cause) => (2, cause),
            // An activity's cause starts with its most specific name, which is often this one.
            Self::Work { error, cause } if cause.starts_with(&format!("{error}: ")) => (1, cause),
            Self::Work { error, cause } => (1, format!("{error}: {cause}")),
        };
        match format {
            LogFormat::Text => terminal::note(format_args!("error: {message}")),
            LogFormat::Json => terminal::note(json_log::line(
                Level::ERROR,
                [("message".to_owned(), message.into())],
            )),
        }
        ExitCode::from(status)
    }
}

impl From<settings::Error> for Failed {
    fn from(error: settings::Error) -> Self {
        Self::usage(error)
    }
}

impl From<stores::Error> for Failed {
    fn from(error: stores::Error) -> Self {
        Self::Work { error: error.kind().name().to_owned(), cause: error.to_string() }
    }
}

impl From<activities::Failure> for Failed {
    fn from(failure: activities::Failure) -> Self {
        Self::Work { error: failure.error.to_owned(), cause: failure.cause }
    }
}
