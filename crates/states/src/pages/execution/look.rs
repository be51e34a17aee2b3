//! The words, signs and colours of a visit's status.

use asl::VisitStatus;
use maud::{Markup, html};

use crate::{
    pages::{
        graph::{Standing, Standings},
        widgets::{self, Tone},
    },
    store::{TALLY_LIMIT, Tally},
};

/// A state's box has room for so many letters of counts.
const MAX_BRIEF: usize = 22;

pub(super) struct Look {
    pub(super) tone: Tone,
    pub(super) sign: char,
    pub(super) word: &'static str,
}

pub(super) fn of(status: VisitStatus) -> Look {
    let (tone, sign, word) = match status {
        VisitStatus::Failed => (Tone::Bad, '✕', "Failed"),
        VisitStatus::Running => (Tone::Busy, '●', "Running"),
        VisitStatus::Retrying => (Tone::Warning, '↻', "Retrying"),
        VisitStatus::Queued => (Tone::Busy, '○', "Queued"),
        VisitStatus::Caught => (Tone::Warning, '!', "Caught"),
        VisitStatus::Aborted => (Tone::Idle, '■', "Stopped"),
        VisitStatus::Succeeded => (Tone::Good, '✓', "Succeeded"),
    };
    Look { tone, sign, word }
}

pub(super) fn badge(status: VisitStatus) -> Markup {
    let Look { tone, word, .. } = of(status);
    html! { span class=(word.to_lowercase()) { (widgets::badge(tone, word)) } }
}

/// The sum of tallies, or `1,000+` if counting stopped in one.
pub(super) fn total<'a>(tallies: impl IntoIterator<Item = &'a Tally> + Clone) -> String {
    let counts = || tallies.clone().into_iter().map(|tally| tally.count);
    if counts().any(|count| count == TALLY_LIMIT) {
        return format!("{}+", widgets::count(TALLY_LIMIT));
    }
    widgets::count(counts().sum())
}

/// Each state takes the colour of its most urgent visit. The tallies come in that order.
pub(super) fn standings(tallies: &[Tally]) -> Standings {
    let mut by_state = std::collections::HashMap::<_, Vec<_>>::new();
    for tally in tallies {
        by_state.entry(&tally.state).or_default().push(tally);
    }
    by_state.into_iter().map(|(state, tallies)| (state.clone(), standing(&tallies))).collect()
}

fn standing(tallies: &[&Tally]) -> Standing {
    let Look { tone, sign, word } = of(tallies[0].status);
    if let [Tally { count: 1, .. }] = tallies {
        let (brief, words) = (format!("{sign} {word}"), word.to_lowercase());
        return Standing { class: tone.class(), brief, words };
    }
    let (mut brief, mut words) = (String::new(), Vec::new());
    for tally in tallies {
        let (Look { sign, word, .. }, count) = (of(tally.status), total([*tally]));
        let longer = format!("{brief}\u{2002}{sign} {count}");
        if longer.chars().count() <= MAX_BRIEF {
            brief = longer;
        }
        words.push(format!("{count} {}", word.to_lowercase()));
    }
    Standing { class: tone.class(), brief: brief.trim().to_owned(), words: words.join(", ") }
}
