//! Telling a run that shrank or slowed from a usual one.

use protocol::ExecutionStatus;

use crate::store::Summary;

/// What is usual is the median of so many earlier successes.
pub(super) const COMPARED: usize = 10;
const FEWEST_COMPARED: usize = 3;
/// A run that is late by less has only met a busy moment.
const NOISE_MILLIS: u64 = 5_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Measure {
    Duration,
    Rows,
}

impl Measure {
    pub(super) fn of(self, run: &Summary) -> Option<u64> {
        match self {
            Self::Duration => u64::try_from(run.stopped_at? - run.started_at).ok(),
            Self::Rows => run.rows,
        }
    }

    /// The duration of a redriven run includes the wait for its redrive.
    pub(super) fn is_telling(self, run: &Summary) -> bool {
        self == Self::Rows || !run.is_redriven
    }

    fn of_success(self, run: &Summary) -> Option<u64> {
        let counts = run.status == ExecutionStatus::Succeeded && self.is_telling(run);
        self.of(run).filter(|_| counts)
    }

    /// One machine may load several tables, so runs with the same input count if there are enough.
    pub(super) fn usual(self, run: &Summary, earlier: &[Summary]) -> Option<u64> {
        let median = |is_comparable: &dyn Fn(&&Summary) -> bool| {
            let comparable = earlier.iter().rev().filter(is_comparable);
            let mut values =
                Vec::from_iter(comparable.filter_map(|run| self.of_success(run)).take(COMPARED));
            values.sort_unstable();
            (values.len() >= FEWEST_COMPARED).then(|| values[values.len() / 2])
        };
        median(&|other| other.job_digest == run.job_digest).or_else(|| median(&|_| true))
    }

    /// What is usual, if a success took twice as long or moved half as many rows.
    pub(super) fn strays_from(self, run: &Summary, earlier: &[Summary]) -> Option<u64> {
        let value = self.of_success(run)?;
        self.usual(run, earlier).filter(|&usual| match self {
            Self::Duration => value >= usual.saturating_add(usual.max(NOISE_MILLIS)),
            Self::Rows => usual > 0 && value <= usual / 2,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(input: i64, seconds: i64, rows: u64) -> Summary {
        Summary {
            id: 0,
            machine: String::new(),
            status: ExecutionStatus::Succeeded,
            stopped_at: Some(seconds * 1000),
            job_digest: Some(input),
            stands: false,
            name: String::new(),
            started_at: 0,
            is_redriven: false,
            error: None,
            cause: None,
            made_good_by: None,
            rows: Some(rows),
        }
    }

    fn strays(run: &Summary, earlier: &[Summary]) -> [Option<u64>; 2] {
        [Measure::Duration, Measure::Rows].map(|measure| measure.strays_from(run, earlier))
    }

    #[test]
    fn a_run_strays_at_twice_the_time_or_half_the_rows_of_its_like() {
        let mut earlier = vec![run(1, 60, 1000), run(1, 900, 10), run(1, 50, 1100)];
        assert_eq!(strays(&run(1, 119, 501), &earlier), [None, None]);
        assert_eq!(strays(&run(2, 120, 500), &earlier), [Some(60_000), Some(1000)]);
        assert_eq!(strays(&run(1, 9000, 0), &earlier[..2]), [None, None]);

        let mut redriven = run(1, 9000, 0);
        redriven.is_redriven = true;
        assert_eq!(strays(&redriven, &earlier), [None, Some(1000)]);
        redriven.status = ExecutionStatus::Failed;
        assert_eq!(strays(&redriven, &earlier), [None, None]);

        earlier.extend([run(2, 1, 0), run(2, 1, 0), run(2, 1, 0)]);
        assert_eq!(strays(&run(2, 5, 0), &earlier), [None, None]);
        assert_eq!(strays(&run(2, 6, 0), &earlier), [Some(1000), None]);
    }
}
