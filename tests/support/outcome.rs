//! How a command ended.

use serde_json::Value;

/// The exit status and streams of a finished command.
#[derive(Debug)]
pub struct Outcome {
    /// The exit status, or `None` when a signal ended the process.
    pub status: Option<i32>,
    /// All of stdout.
    pub stdout: String,
    /// All of stderr.
    pub stderr: String,
}

/// The error of a failed activity or execution.
#[derive(Debug)]
pub struct Failure {
    /// What `Retry` and `Catch` match.
    pub name: String,
    /// The explanation, which starts with the most specific name.
    pub cause: String,
}

impl Outcome {
    /// Asserts success, and returns the JSON on stdout.
    #[track_caller]
    pub fn output(&self) -> Value {
        assert_eq!(self.status, Some(0), "expected success:\n{}", self.stderr);
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}", self.stdout))
    }

    /// Asserts that the work failed with status 1, and returns the error that ends stderr.
    #[track_caller]
    pub fn failure(&self) -> Failure {
        assert_eq!(self.status, Some(1), "expected a failure:\n{}{}", self.stderr, self.stdout);
        let lines = format!("\n{}", self.stderr);
        let Some((name, cause)) =
            lines.rsplit_once("\nerror: ").and_then(|(_, error)| error.split_once(": "))
        else {
            panic!("no `error: NAME: CAUSE` line:\n{}", self.stderr)
        };
        Failure { name: name.to_owned(), cause: cause.trim_end().to_owned() }
    }
}

impl Failure {
    /// Asserts that the cause starts with the specific error name and has each of the words.
    #[track_caller]
    pub fn assert(&self, specific_name: &str, words: &[&str]) {
        // The command line shows a name only once when it is the specific one too.
        let named = self.cause.starts_with("dFakto.") || self.cause.starts_with("Transload.");
        let specific = if named { &self.cause } else { &self.name };
        assert!(specific.starts_with(specific_name), "expected {specific_name}: {self:?}");
        for word in words {
            assert!(self.cause.contains(word), "expected {word:?} in the cause: {self:?}");
        }
    }
}
