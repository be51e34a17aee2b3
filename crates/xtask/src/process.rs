//! Runs other programs so that an interruption becomes an ordinary error, and every `Drop` runs.

use std::fs;
use std::io::{Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

struct Running {
    groups: Vec<Pid>,
    interrupted: bool,
}

static RUNNING: Mutex<Running> = Mutex::new(Running { groups: Vec::new(), interrupted: false });
static INTERRUPTION: Condvar = Condvar::new();

fn running() -> MutexGuard<'static, Running> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on Ctrl-C, SIGTERM and SIGHUP end the programs that this module runs. A second signal kills them.
pub fn catch_interruptions() -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    std::thread::spawn(move || {
        for _ in &mut signals {
            let mut running = running();
            let signal = if running.interrupted { Signal::SIGKILL } else { Signal::SIGTERM };
            running.interrupted = true;
            for group in &running.groups {
                let _ = killpg(*group, signal);
            }
            INTERRUPTION.notify_all();
        }
    });
    Ok(())
}

/// Blocks until the user interrupts.
pub fn wait_for_interruption() {
    drop(INTERRUPTION.wait_while(running(), |running| !running.interrupted));
}

/// Fails once the user has interrupted.
pub fn check_interruption() -> Result<()> {
    ensure!(!running().interrupted, "interrupted");
    Ok(())
}

/// Runs a program with its output on the user's terminal.
pub fn run(command: &mut Command) -> Result<()> {
    finish(command.stdin(Stdio::null())).map(drop)
}

/// Runs a program and returns what it printed. If it fails, that is in the error.
pub fn capture(command: &mut Command) -> Result<String> {
    printed(command.stdin(Stdio::null()))
}

/// Like [`capture`], for a program that reads `input`.
pub fn capture_with_input(command: &mut Command, input: &str) -> Result<String> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    printed(command.stdin(file))
}

fn printed(command: &mut Command) -> Result<String> {
    let output = finish(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
}

/// Stands for a full disk, and needs no right: the process can write only the first `room` bytes of a file, until that is `unlimited`.
pub fn limit_files(process: u32, room: &str) -> Result<()> {
    let (mut prlimit, owner) = (Command::new("prlimit"), fs::metadata(format!("/proc/{process}"))?);
    // In a container, even root may not limit the processes of others.
    prlimit.uid(owner.uid()).gid(owner.gid());
    capture(prlimit.arg(format!("--pid={process}")).arg(format!("--fsize={room}:"))).map(drop)
}

fn finish(command: &mut Command) -> Result<Output> {
    let program = command.get_program().display().to_string();
    let (child, group) = {
        let mut running = running();
        ensure!(!running.interrupted, "interrupted");
        // In a group of its own, one signal reaches the program and all that it started.
        let child =
            command.process_group(0).spawn().with_context(|| format!("cannot start {program}"))?;
        let group = Pid::from_raw(child.id().cast_signed());
        running.groups.push(group);
        (child, group)
    };
    let output = child.wait_with_output();
    running().groups.retain(|other| *other != group);
    if let Err(interrupted) = check_interruption() {
        let _ = killpg(group, Signal::SIGKILL);
        return Err(interrupted);
    }
    let output = output?;
    let printed =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text)).concat();
    ensure!(output.status.success(), "{program} failed ({})\n{printed}", output.status);
    Ok(output)
}
