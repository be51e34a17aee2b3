//! One evaluation: its limits, its variables and the functions that we supply.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::{Duration, Instant},
};

use jsonata_core::{
    ast::AstNode,
    evaluator::{Context, Evaluator, EvaluatorError, EvaluatorOptions},
    value::JValue,
};
use serde_json::Value;

use super::{
    extras, guards,
    syntax::call,
    values::{Numbers, weigh},
};
use crate::{Millis, data::dice::Dice};

/// As on AWS.
const TIME_LIMIT: Duration = Duration::from_secs(1);
const MAX_EVALUATION_DEPTH: usize = 2000;
/// `$replace` may call a function that calls `$replace`.
const MAX_NESTED_BUILTINS: usize = 16;
pub(super) const MAX_SEQUENCE_LENGTH: usize = 1_000_000;

pub(super) type Outcome = Result<JValue, String>;
pub(super) type Function = fn(&Rc<Runtime>, &[JValue]) -> Outcome;

pub(super) struct Runtime {
    pub(super) now: Millis,
    pub(super) dice: Dice,
    pub(super) numbers: RefCell<Numbers>,
    started: Cell<Instant>,
    nested_builtins: Cell<usize>,
}

fn message(error: EvaluatorError) -> String {
    error.message().to_owned()
}

impl Runtime {
    pub(super) fn new(now: Millis, dice: Dice) -> Rc<Self> {
        let started = Cell::new(Instant::now());
        Rc::new(Self { now, dice, numbers: RefCell::default(), started, nested_builtins: 0.into() })
    }

    pub(super) fn evaluate(
        self: &Rc<Self>,
        tree: &AstNode,
        variables: &[(&str, Option<&Value>)],
    ) -> Result<Option<Value>, String> {
        self.numbers.borrow_mut().admit(variables.iter().filter_map(|(_, value)| *value))?;
        let mut context = Context::new();
        for (name, value) in variables {
            let value = match (value, guards::as_value(name)) {
                (Some(value), _) => self.numbers.borrow().import(value)?,
                (None, Some(function)) => {
                    self.run(Context::new(), &function, &JValue::Undefined)?
                }
                (None, None) => continue,
            };
            context.bind((*name).to_owned(), value);
        }
        // The size of the input is the payload limit's concern.
        self.started.set(Instant::now());
        let result = self.run(context, tree, &JValue::Undefined)?;
        (!result.is_undefined()).then(|| self.export(&result)).transpose()
    }

    fn run(self: &Rc<Self>, context: Context, tree: &AstNode, focus: &JValue) -> Outcome {
        let mut evaluator = self.evaluator(context);
        for (name, function) in extras::FUNCTIONS.iter().chain(guards::FUNCTIONS) {
            let runtime = Rc::clone(self);
            let host = move |arguments: &[JValue]| {
                function(&runtime, arguments).map_err(EvaluatorError::EvaluationError)
            };
            evaluator.register_fn_override(*name, host).map_err(message)?;
        }
        evaluator.evaluate(tree, focus).map_err(message)
    }

    fn evaluator(&self, context: Context) -> Evaluator {
        let left = TIME_LIMIT.saturating_sub(self.started.get().elapsed());
        let options = EvaluatorOptions {
            timeout_ms: Some(left.as_millis() as u64),
            cancel: None,
            max_stack_depth: Some(MAX_EVALUATION_DEPTH),
            max_sequence_length: Some(MAX_SEQUENCE_LENGTH),
        };
        Evaluator::with_options(context, options)
    }

    /// Calls one of the library's functions. `focus` stands in for a first argument left out.
    pub(super) fn builtin(
        self: &Rc<Self>,
        name: &str,
        arguments: &[JValue],
        focus: &JValue,
    ) -> Outcome {
        let mut context = Context::new();
        let variables = arguments.iter().enumerate().map(|(index, argument)| {
            context.bind(index.to_string(), argument.clone());
            AstNode::Variable(index.to_string())
        });
        let tree = call(name, variables.collect());
        if !arguments.iter().any(JValue::is_function) {
            return self.evaluator(context).evaluate(&tree, focus).map_err(message);
        }
        let nested = self.nested_builtins.get();
        if nested == MAX_NESTED_BUILTINS {
            return Err(format!("${name} may nest {MAX_NESTED_BUILTINS} deep at most"));
        }
        self.nested_builtins.set(nested + 1);
        let result = self.run(context, &tree, focus);
        self.nested_builtins.set(nested);
        result
    }

    pub(super) fn import(&self, value: &Value) -> Outcome {
        let mut numbers = self.numbers.borrow_mut();
        numbers.admit([value])?;
        numbers.import(value)
    }

    pub(super) fn export(&self, value: &JValue) -> Result<Value, String> {
        weigh(std::slice::from_ref(value))?;
        self.numbers.borrow().export(value)
    }
}
