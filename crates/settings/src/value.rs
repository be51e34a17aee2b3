//! One setting: its text and its origin.

use std::fmt::{self, Display};
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use crate::Error;

const MAX_SECONDS: f64 = 86_400.0;

/// A setting as the user wrote it. Any value may be a secret, so no fault and no `Debug` shows it.
#[derive(Clone)]
pub struct Value {
    text: String,
    origin: String,
}

impl Value {
    pub(crate) fn new(text: impl Into<String>, origin: impl Into<String>) -> Self {
        Self { text: text.into(), origin: origin.into() }
    }

    /// The exact text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The file and line, or the variable, that gave the value.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// Whether the text is empty or only white space.
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// A fault placed at this value.
    pub fn fault(&self, message: impl Display) -> Error {
        Error::new(&self.origin, message)
    }

    /// A named piece of this value, such as one keyword of a connection string.
    pub fn part(&self, name: &str, text: impl Into<String>) -> Self {
        Self::new(text, format!("{}, {name}", self.origin))
    }

    /// Reads `true`, `yes`, `on` or `1` and their opposites, in any letter case.
    pub fn boolean(&self) -> Result<bool, Error> {
        match self.text.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err(self.fault("must be true or false")),
        }
    }

    /// Reads a whole number within `range`.
    pub fn number<T: FromStr + PartialOrd + Display>(
        &self,
        range: RangeInclusive<T>,
    ) -> Result<T, Error> {
        self.text.trim().parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
            self.fault(format!("must be a whole number from {} to {}", range.start(), range.end()))
        })
    }

    /// Reads a number of seconds, which may have a fraction, from `least` up to a day.
    pub fn seconds(&self, least: f64) -> Result<Duration, Error> {
        let seconds =
            self.text.trim().parse().ok().filter(|seconds| (least..=MAX_SECONDS).contains(seconds));
        seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(|| {
            self.fault(format!("must be a number of seconds from {least} to {MAX_SECONDS}"))
        })
    }

    pub(crate) fn socket_address(&self) -> Result<SocketAddr, Error> {
        let address = self.text.trim().replacen("localhost:", "127.0.0.1:", 1);
        address
            .parse()
            .map_err(|_| self.fault("must be an IP address and a port, such as 0.0.0.0:5500"))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Value").field("origin", &self.origin).finish_non_exhaustive()
    }
}
