//! One pass of a run: the feed, then what the feed cannot name, then the last checkpoint.

use stores::Result;
use stores::documents::Feed;
use tokio::sync::mpsc;

use super::ledger::Hasher;
use super::pipeline::{Pipeline, Stop};
use super::review::{self, Review};
use super::sources::DocumentSource;
use super::write::Writer;

impl Writer<'_> {
    pub(super) async fn pass(&mut self, source: &DocumentSource, reset: bool) -> Result<(), Stop> {
        let run = self.run;
        let written_before = self.output.documents;
        let mut feed = self.open_feed(source, reset).await?;
        let (lookups, hasher) = (feed.lookups(), self.hasher(&*feed));
        let (work, lookups) = (&run.work, &*lookups);
        let pipeline = Pipeline { work, lookups, hasher, run: Some(run), is_review: false };
        let progress = &run.task.progress;
        let read_before = progress.rows();
        pipeline.carry_feed(&mut *feed, progress, self).await?;

        let mut unreachable = 0;
        if !run.is_first {
            self.delete_gone(&mut *feed, true).await?;
            let state = run.state.lock().await.clone();
            let is_quiet =
                progress.rows() == read_before && state.reviewed == Some(feed.checkpoint());
            if state.has_rejects || (work.plan.loads_documents() && !is_quiet) {
                let tried = self.set_aside.hashes().clone();
                let (batches, arriving) = mpsc::channel(1);
                let review = Review::new(run, state.documents, batches);
                let stale = review.send_stale((lookups, hasher), &tried, &mut unreachable);
                Pipeline { is_review: true, ..pipeline }.carry((stale, arriving), self).await?;
            }
        }
        feed.notes().into_iter().for_each(|note| self.output.note(note));
        if unreachable > 0 {
            self.output.note(format!(
                "{unreachable} documents should run again, as they were rejected or have read one that changed, \
                 but the source does not give them now."
            ));
        }

        let mut state = run.state.lock().await;
        let mut next = state.clone();
        (next.checkpoint, next.starts_over, next.is_complete) =
            (Some(feed.checkpoint()), false, true);
        next.has_rejects &= unreachable > 0 || !self.set_aside.hashes().is_empty();
        // What a script has read in this run may have changed before the checkpoint.
        next.reviewed = next.checkpoint.clone().filter(|_| self.output.documents == written_before);
        if !next.has_rejects {
            next.slots
                .iter_mut()
                .for_each(|slot| (slot.adopts, slot.is_inherited) = (false, false));
        }
        if next != *state {
            run.commit(run.begin(&state).await?, &mut next).await?;
            *state = next;
        }
        Ok(())
    }

    /// Deletes what is gone before any other change. A new document may have taken a unique value of such a one.
    pub(super) async fn delete_ahead(&mut self, source: &DocumentSource) -> Result<(), Stop> {
        let mut feed = self.open_feed(source, true).await?;
        while feed.next().await?.is_some() {}
        self.delete_gone(&mut *feed, false).await
    }

    async fn open_feed(
        &mut self,
        source: &DocumentSource,
        is_trusted: bool,
    ) -> Result<Box<dyn Feed>> {
        let (plan, state) = (&self.run.work.plan, self.run.state.lock().await.clone());
        // By the old checkpoint, a source refuses to take the place of another unasked.
        if state.starts_over && state.checkpoint.is_some() && !is_trusted {
            source.feed(plan.start(state.checkpoint.clone()), false).await?;
        }
        // A first run need not wait for the source's end where a later text takes an earlier one's place.
        let last_only = !self.run.is_first || plan.has_insert_only_table();
        source.feed(plan.start(state.checkpoint.filter(|_| !state.starts_over)), last_only).await
    }

    fn hasher(&self, feed: &dyn Feed) -> Hasher {
        Hasher::new(&self.run.work.plan.name, feed.ignores_case())
    }

    async fn delete_gone(&mut self, feed: &mut dyn Feed, is_caught_up: bool) -> Result<(), Stop> {
        let (run, hasher) = (self.run, self.hasher(feed));
        let state = run.state.lock().await.clone();
        let known = (is_caught_up && !state.has_strays).then_some(state.documents);
        let Some(existing) = review::existing(feed, known, hasher).await? else { return Ok(()) };
        let (work, lookups) = (&run.work, &*feed.lookups());
        let pipeline = Pipeline { work, lookups, hasher, run: Some(run), is_review: true };
        let (batches, arriving) = mpsc::channel(1);
        let gone = Review::new(run, state.documents, batches).send_gone(&existing);
        pipeline.carry((gone, arriving), self).await
    }
}
