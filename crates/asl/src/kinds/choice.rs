//! Choice: goes on to the state of the first rule that holds.

use super::condition::Condition;
use crate::{
    data::{DataFlow, Exit, Handover},
    definition::Fields,
    failure::{self, Halt},
    interpreter::{Progress, Run, Thread},
};

#[derive(Debug)]
pub(crate) struct ChoiceState {
    rules: Vec<Rule>,
    default: Option<String>,
}

#[derive(Debug)]
struct Rule {
    /// `None` only in a definition that is refused.
    condition: Option<Condition>,
    handover: Handover,
    next: String,
}

impl ChoiceState {
    pub(super) fn parse(fields: &mut Fields<'_>, flow: &mut DataFlow) -> Self {
        *flow = DataFlow::parse(fields);
        let rules = fields.require_some("Choices").list("Choices", |fields, _| {
            Some(Rule {
                condition: Condition::parse(fields),
                handover: Handover::parse(fields, None),
                next: fields.require("Next").text("Next")?.to_owned(),
            })
        });
        Self { rules, default: fields.text("Default").map(str::to_owned) }
    }

    /// Each state that may follow, with the field that names it.
    pub(crate) fn transitions(&self) -> impl Iterator<Item = (String, &str)> {
        let rules = self.rules.iter().enumerate();
        rules
            .map(|(index, rule)| (format!("Choices/{index}/Next"), rule.next.as_str()))
            .chain(self.default.iter().map(|next| ("Default".to_owned(), next.as_str())))
    }

    pub(crate) fn handovers(&self) -> impl Iterator<Item = &Handover> {
        self.rules.iter().map(|rule| &rule.handover)
    }

    pub(super) fn attempt(&self, run: &Run<'_>, thread: &Thread) -> Result<Progress, Halt> {
        let (flow, scope) = (&run.state(thread)?.flow, run.scope(thread)?);
        let input = run.frames.document(&thread.id)?;
        let selected = flow.select_input(&scope, &input)?.into_owned();
        // The state's own Assign and Output belong to its Default.
        let (mut next, mut handover) = (self.default.as_ref(), &flow.handover);
        for rule in &self.rules {
            let condition = rule.condition.as_ref().ok_or_else(|| thread.inconsistent())?;
            if condition.holds(&scope, &selected)? {
                (next, handover) = (Some(&rule.next), &rule.handover);
                break;
            }
        }
        if next.is_none() {
            let cause =
                format!("No rule of the state '{}' holds, and it has no Default", scope.state);
            return Err(Halt::named(failure::NO_CHOICE_MATCHED, cause));
        }
        let exit = flow.exit_with(handover, &scope, input, selected)?;
        Ok(Progress::Done(Exit { next: next.cloned(), ..exit }))
    }
}
