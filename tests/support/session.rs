//! A `psql` that stays connected.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use xtask::psql::Database;

const END_OF_ANSWER: &str = "-- end of answer --";

/// An open connection. Dropping it disconnects, which rolls back.
pub struct Session {
    psql: Child,
    answers: BufReader<ChildStdout>,
}

impl Session {
    pub(super) fn open(database: &Database) -> Self {
        let mut psql =
            database.bare_command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(psql.stdout.take().unwrap());
        Self { psql, answers }
    }

    /// Runs a script and returns its rows, as `Db::sql` does.
    #[track_caller]
    pub fn sql(&mut self, script: &str) -> String {
        self.send(script);
        self.answer()
    }

    /// Starts a script that will block. [`Session::answer`] waits for its end.
    pub fn send(&mut self, script: &str) {
        writeln!(self.psql.stdin.as_ref().unwrap(), "{script}\n;\n\\echo '{END_OF_ANSWER}'")
            .unwrap();
    }

    /// The rows of the script that was sent.
    #[track_caller]
    pub fn answer(&mut self) -> String {
        let mut rows = Vec::new();
        for line in self.answers.by_ref().lines().map(Result::unwrap) {
            if line == END_OF_ANSWER {
                return rows.join("\n");
            }
            rows.push(line);
        }
        panic!("psql ended with the error printed above");
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.psql.kill();
        let _ = self.psql.wait();
    }
}
