//! Lets contenders take turns, so that a change in the machine's speed meets them all.

use anyhow::Result;
use xtask::process;

use super::results::{Contender, Kind};
use super::usage::Usage;

/// A peer that takes this many times as long as Transload, and more than three seconds, runs only once.
const SLOW: f64 = 2.0;
/// Unless it is within this factor of its goal, which one cold run must not decide.
const NEAR: f64 = 1.3;
const LONGEST_NOTE: usize = 160;

/// Fills in the runs of each contender that has no note yet. Only a failure of Transload is an error.
///
/// `time` gets a contender's place, and Transload's first time once that is known.
pub(super) fn take(
    contenders: &mut [Contender],
    runs: u16,
    mut time: impl FnMut(usize, Option<f64>) -> Result<Usage>,
) -> Result<()> {
    for round in 0..usize::from(runs) {
        for turn in 0..contenders.len() {
            // Another tool goes first in each round.
            let place = (round + turn) % contenders.len();
            let ours = contenders[0].runs.first().map(|run| run.wall_seconds);
            let contender = &mut contenders[place];
            if contender.note.is_some() {
                continue;
            }
            match time(place, ours) {
                Ok(usage) => {
                    eprintln!("  {} took {:.2} s", contender.name, usage.wall_seconds);
                    contender.runs.push(usage);
                    let slow = SLOW.max(NEAR * contender.goal.unwrap_or_default());
                    let is_slow =
                        ours.is_some_and(|ours| usage.wall_seconds > (ours * slow).max(3.0));
                    if is_slow && round == 0 && runs > 1 && contender.kind != Kind::Transload {
                        contender.note = Some("one run, as it is over twice as slow".to_owned());
                    }
                }
                Err(error) if contender.kind == Kind::Transload => {
                    return Err(error.context(contender.name.clone()));
                }
                Err(error) => give_up(contender, &error)?,
            }
        }
    }
    Ok(())
}

/// Takes a peer out of the comparison, with the gist of its error as the note.
pub(super) fn give_up(peer: &mut Contender, error: &anyhow::Error) -> Result<()> {
    process::check_interruption()?;
    let details = format!("{error:#}");
    eprintln!("  {}: {}", peer.name, details.trim_end());
    let mut lines = details.lines().rev().map(str::trim).filter(|line| !line.is_empty());
    let named = lines.clone().find(|line| line.contains("ERROR") || line.contains("Error"));
    let cause = named.or_else(|| lines.next()).unwrap_or_default();
    let gist = match error.to_string() {
        reason if cause.starts_with(&reason) => cause.to_owned(),
        reason => format!("{reason}: {cause}"),
    };
    peer.note = Some(gist.replace('|', "/").chars().take(LONGEST_NOTE).collect());
    peer.runs.clear();
    Ok(())
}

#[cfg(test)]
mod tests {
    use anyhow::{Context, anyhow};

    use super::*;

    fn contenders() -> [Contender; 3] {
        [Kind::Transload, Kind::Tool, Kind::Script].map(|kind| Contender::new("a tool", kind, None))
    }

    fn lasting(wall_seconds: f64) -> Result<Usage> {
        Ok(Usage { wall_seconds, cpu_seconds: 1.0, peak_megabytes: 1.0 })
    }

    #[test]
    fn a_slow_peer_runs_once() {
        let mut all = contenders();
        take(&mut all, 3, |place, _| lasting([3.0, 6.1, 5.9][place])).unwrap();
        assert_eq!(all.map(|contender| contender.runs.len()), [3, 1, 3]);
    }

    #[test]
    fn a_peer_that_fails_late_loses_its_figures_and_the_others_go_on() {
        let (mut all, mut attempts) = (contenders(), 0);
        take(&mut all, 3, |place, _| {
            attempts += usize::from(place == 1);
            match (place, attempts) {
                (1, 2) => Err(anyhow!("2 rows")).context("wrong data"),
                _ => lasting(3.0),
            }
        })
        .unwrap();
        assert_eq!(all[1].note.as_deref(), Some("wrong data: 2 rows"));
        assert_eq!(all.map(|contender| contender.runs.len()), [3, 0, 3]);
    }

    #[test]
    fn a_failure_of_transload_is_an_error() {
        assert!(take(&mut contenders(), 1, |_, _| Err(anyhow!("wrong data"))).is_err());
    }
}
