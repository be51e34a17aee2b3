//! A task's counters, read as a heartbeat carries them.

use std::collections::VecDeque;
use std::time::Duration;

use protocol::TaskProgress;
use stores::Progress;
use tokio::time::Instant;

/// Rows come in batches, so a rate over a shorter time would jump about.
const RATE_WINDOW: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
struct Reading {
    time: Instant,
    rows: u64,
    bytes: u64,
}

impl Reading {
    fn of(progress: &Progress, time: Instant) -> Self {
        Self { time, rows: progress.rows(), bytes: progress.bytes() }
    }
}

pub(crate) struct Meter<'a> {
    progress: &'a Progress,
    /// The oldest first, and never empty.
    readings: VecDeque<Reading>,
}

impl<'a> Meter<'a> {
    pub(crate) fn new(progress: &'a Progress, now: Instant) -> Self {
        Self { progress, readings: [Reading::of(progress, now)].into() }
    }

    /// Nothing for a task that counts nothing.
    pub(crate) fn read(&mut self, now: Instant) -> Option<TaskProgress> {
        while self.readings.get(1).is_some_and(|next| now - next.time >= RATE_WINDOW) {
            self.readings.pop_front();
        }
        let (first, last) = (*self.readings.front()?, Reading::of(self.progress, now));
        self.readings.push_back(last);
        let seconds = (now - first.time).as_secs_f64().max(0.001);
        let rate = |count: u64| (count as f64 / seconds).ceil() as u64;
        let progress = TaskProgress {
            label: self.progress.label().map(str::to_owned),
            rows: last.rows,
            bytes: last.bytes,
            expected_rows: self.progress.expected_rows(),
            files: self.progress.files().map(|files| files as u64),
            rows_per_second: rate(last.rows.saturating_sub(first.rows)),
            bytes_per_second: rate(last.bytes.saturating_sub(first.bytes)),
        };
        (progress != TaskProgress::default()).then_some(progress)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_is_that_of_the_last_seconds_and_falls_to_nothing_in_a_stall() {
        let (progress, start) = (Progress::default(), Instant::now());
        let mut meter = Meter::new(&progress, start);
        assert_eq!(meter.read(start), None);
        let rates = [(5, 500), (10, 1_500), (15, 0), (20, 0)].map(|(second, rows)| {
            progress.advance(rows, 10 * rows);
            let read = meter.read(start + Duration::from_secs(second)).unwrap();
            assert_eq!(read.bytes_per_second, 10 * read.rows_per_second);
            (read.rows, read.rows_per_second)
        });
        assert_eq!(rates, [(500, 100), (2_000, 200), (2_000, 150), (2_000, 0)]);
    }
}
