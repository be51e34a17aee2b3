//! A running program and what it prints.

use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use super::{Outcome, wait_for, wait_until};

/// A child process. Dropping it kills it, and shows its log if the test is failing.
pub struct Process {
    child: Child,
    description: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    /// Starts a command that reads `input` on stdin.
    pub fn start(command: &mut Command, input: &str) -> Self {
        let [stdin, stdout, stderr] = [(); 3].map(|()| NamedTempFile::new().unwrap());
        std::fs::write(&stdin, input).unwrap();
        let stream = |file: &NamedTempFile| Stdio::from(file.reopen().unwrap());
        command.stdin(stream(&stdin)).stdout(stream(&stdout)).stderr(stream(&stderr));
        let description = format!("{:?}", command.get_args().collect::<Vec<_>>());
        Self { child: command.spawn().unwrap(), description, stdout, stderr }
    }

    /// Its process id.
    pub fn id(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    /// Sends a signal, such as SIGTERM, SIGKILL, SIGSTOP or SIGCONT.
    #[track_caller]
    pub fn signal(&mut self, signal: Signal) {
        assert!(self.is_running(), "{} has already ended", self.description);
        kill(self.id(), signal).unwrap();
    }

    /// Whether the process has not ended yet.
    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// All that it has printed so far.
    pub fn log(&self) -> String {
        text(&self.stdout) + &text(&self.stderr)
    }

    /// Waits until it has printed `words`.
    #[track_caller]
    pub fn wait_for_log(&self, words: &str) {
        wait_until(&format!("{words:?} in the log"), || self.log().contains(words));
    }

    /// Waits for its end.
    #[track_caller]
    pub fn wait(&mut self) -> Outcome {
        let what = format!("the end of {}", self.description);
        let status = wait_for(&what, || self.child.try_wait().unwrap());
        Outcome { status: status.code(), stdout: text(&self.stdout), stderr: text(&self.stderr) }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- log of {} ---\n{}", self.description, self.log());
        }
    }
}

fn text(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned()
}
