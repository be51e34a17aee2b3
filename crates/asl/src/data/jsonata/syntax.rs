//! One walk over a parsed expression: lists its names, applies AWS's restrictions, inserts guards.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
};

use jsonata_core::{
    ast::{AstNode, BinaryOp, PathStep, Stage, UnaryOp},
    value::with_stack,
};

use super::{guards, values::MAX_EXACT_INTEGER};

/// What an expression reads from outside.
#[derive(Debug, Default)]
pub(super) struct Names {
    /// For each variable, the chains of fields below which all its uses lie.
    pub(super) variables: BTreeMap<String, BTreeSet<Vec<String>>>,
}

pub(super) fn prepare(tree: &mut AstNode, source: &str) -> Result<Names, String> {
    let mut walk = Walk { source, names: Names::default(), locals: BTreeSet::new() };
    walk.visit(tree, true)?;
    Ok(walk.names)
}

pub(super) fn plain_path(tree: &AstNode) -> Option<(String, Vec<String>)> {
    let steps = match tree {
        AstNode::Variable(name) => return Some((name.clone(), Vec::new())),
        AstNode::Path { steps } if steps.iter().all(is_plain) => steps,
        _ => return None,
    };
    let AstNode::Variable(variable) = &steps.first()?.node else { return None };
    let fields = steps[1..].iter().map(|step| field_name(step).cloned());
    Some((variable.clone(), fields.collect::<Option<_>>()?))
}

fn is_plain(step: &PathStep) -> bool {
    step.stages.is_empty() && !step.is_tuple && step.focus.is_none() && step.index_var.is_none()
}

fn field_name(step: &PathStep) -> Option<&String> {
    if let AstNode::Name(name) = &step.node { Some(name) } else { None }
}

pub(super) fn call(name: &str, args: Vec<AstNode>) -> AstNode {
    AstNode::Function { name: name.to_owned(), args, is_builtin: true }
}

fn take(node: &mut AstNode) -> AstNode {
    mem::replace(node, AstNode::Null)
}

/// Passes the value of `node` through `guard`, unless it is written out and so needs none.
fn wrap(node: &mut AstNode, guard: &str) {
    if !is_literal(node) {
        *node = call(guard, vec![take(node)]);
    }
}

/// A value can only double again and again by way of a variable.
fn bound(member: &mut AstNode) {
    if matches!(member, AstNode::Variable(_)) {
        wrap(member, guards::BOUNDED);
    }
}

fn is_literal(node: &AstNode) -> bool {
    matches!(node, AstNode::Number(_) | AstNode::String(_) | AstNode::Boolean(_) | AstNode::Null)
}

struct Walk<'a> {
    source: &'a str,
    names: Names,
    /// What the expression has bound by itself at this point.
    locals: BTreeSet<String>,
}

impl Walk<'_> {
    /// `top` says that no path step around `node` gives it a context value.
    fn visit(&mut self, node: &mut AstNode, top: bool) -> Result<(), String> {
        self.keep_long_literal(node)?;
        with_stack(|| self.visit_children(node, top))?;
        self.insert_guard(node);
        Ok(())
    }

    fn visit_all<'n>(
        &mut self,
        nodes: impl IntoIterator<Item = &'n mut AstNode>,
        top: bool,
    ) -> Result<(), String> {
        nodes.into_iter().try_for_each(|node| self.visit(node, top))
    }

    /// Visits a block or a function's body, whose bindings end with it.
    fn visit_scope(
        &mut self,
        parameters: &[String],
        nodes: &mut [AstNode],
        top: bool,
    ) -> Result<(), String> {
        let outer = self.locals.clone();
        self.locals.extend(parameters.iter().cloned());
        self.visit_all(nodes, top)?;
        self.locals = outer;
        Ok(())
    }

    fn visit_children(&mut self, node: &mut AstNode, top: bool) -> Result<(), String> {
        let no_context = |what: &str| {
            Err(format!("'{what}' has nothing to refer to here: start from $states.input"))
        };
        match node {
            AstNode::ParentVariable(_) => no_context("$$"),
            AstNode::Name(name) if top => no_context(name),
            AstNode::Wildcard if top => no_context("*"),
            AstNode::Descendant if top => no_context("**"),
            AstNode::Variable(name) if name.is_empty() && top => no_context("$"),
            AstNode::Variable(name) => {
                if !name.is_empty() {
                    self.names.variables.entry(name.clone()).or_default().insert(Vec::new());
                }
                Ok(())
            }
            AstNode::Path { steps } => self.visit_path(steps, top),
            AstNode::Binary { op: BinaryOp::ColonEqual, lhs, rhs } => {
                self.visit(rhs, top)?;
                if let AstNode::Variable(name) = &**lhs {
                    self.locals.insert(name.clone());
                }
                Ok(())
            }
            AstNode::Binary { lhs, rhs, .. } => self.visit_all([&mut **lhs, rhs], top),
            AstNode::Unary { operand: inner, .. } | AstNode::FunctionApplication(inner) => {
                self.visit(inner, top)
            }
            AstNode::Function { name, .. } if name == "eval" && !self.locals.contains(name) => {
                Err(guards::NO_EVAL.to_owned())
            }
            AstNode::Function { args: items, .. }
            | AstNode::Array(items)
            | AstNode::ArrayGroup(items) => self.visit_all(items, top),
            AstNode::Call { procedure, args } => {
                self.visit_all(args.iter_mut().chain([&mut **procedure]), top)
            }
            AstNode::Block(items) => self.visit_scope(&[], items, top),
            AstNode::Lambda { params, body, .. } => {
                self.visit_scope(params, std::slice::from_mut(body), top)
            }
            AstNode::Object(pairs) => {
                self.visit_all(pairs.iter_mut().flat_map(|(key, value)| [key, value]), top)
            }
            AstNode::ObjectTransform { input, pattern } => {
                self.visit(input, top)?;
                self.visit_all(pattern.iter_mut().flat_map(|(key, value)| [key, value]), false)
            }
            AstNode::Conditional { condition, then_branch, else_branch } => self.visit_all(
                [&mut **condition, then_branch].into_iter().chain(else_branch.as_deref_mut()),
                top,
            ),
            AstNode::Sort { input, terms } => {
                self.visit(input, top)?;
                self.visit_all(terms.iter_mut().map(|(term, _)| term), false)
            }
            AstNode::Transform { location, update, delete } => self.visit_all(
                [&mut **location, update].into_iter().chain(delete.as_deref_mut()),
                false,
            ),
            _ => Ok(()),
        }
    }

    fn visit_path(&mut self, steps: &mut [PathStep], top: bool) -> Result<(), String> {
        let mut visited = 0;
        if let [first, rest @ ..] = &*steps
            && let AstNode::Variable(name) = &first.node
            && !name.is_empty()
            && is_plain(first)
        {
            // `%` can climb back to the variable, and `@` keeps the context where it was.
            let climbs =
                steps.iter().any(|step| step.ancestor_label.is_some() || step.focus.is_some());
            let plain = rest.iter().take_while(|step| is_plain(step)).count();
            let fields = rest.iter().take(if climbs { 0 } else { plain + 1 }).map_while(field_name);
            self.names.variables.entry(name.clone()).or_default().insert(fields.cloned().collect());
            visited = 1;
        }
        for (index, step) in steps.iter_mut().enumerate().skip(visited) {
            self.visit(&mut step.node, top && index == 0)?;
            for stage in &mut step.stages {
                if let Stage::Filter(filter) = stage {
                    self.visit(filter, false)?;
                }
            }
        }
        Ok(())
    }

    /// The parser rounds a long integer, so its digits are taken from the source again.
    fn keep_long_literal(&self, node: &mut AstNode) -> Result<(), String> {
        let number = match &*node {
            AstNode::Number(number) => *number,
            AstNode::Unary { op: UnaryOp::Negate, operand } => match **operand {
                AstNode::Number(number) => -number,
                _ => return Ok(()),
            },
            _ => return Ok(()),
        };
        if number.abs() <= MAX_EXACT_INTEGER {
            return Ok(());
        }
        let mut spellings = (self.source.split(|character: char| !character.is_ascii_digit()))
            .filter(|digits| digits.parse() == Ok(number.abs()));
        let Some(digits) = spellings.next() else { return Ok(()) };
        if spellings.any(|other| other != digits) {
            return Err(format!(
                "{digits} is too close to another long number: write $parse('{digits}')"
            ));
        }
        let sign = if number < 0.0 { "-" } else { "" };
        *node = call("number", vec![AstNode::String(format!("{sign}{digits}"))]);
        Ok(())
    }

    fn insert_guard(&self, node: &mut AstNode) {
        use BinaryOp::{Add, Concatenate, Divide, Equal, In, Modulo, Multiply, NotEqual, Subtract};
        match node {
            AstNode::Binary { op: Concatenate, lhs, rhs } => {
                *node = call(guards::CONCATENATE, vec![take(lhs), take(rhs)]);
            }
            AstNode::Binary { op, lhs, rhs } => {
                let guard = match op {
                    Add | Subtract | Multiply | Modulo => guards::OPERAND,
                    Divide => guards::ROUNDED,
                    Equal | NotEqual | In if !is_literal(lhs) && !is_literal(rhs) => {
                        guards::BOUNDED
                    }
                    _ => return,
                };
                wrap(lhs, guard);
                wrap(rhs, guard);
            }
            AstNode::Unary { op: UnaryOp::Negate, operand } => wrap(operand, guards::OPERAND),
            AstNode::Array(items) | AstNode::ArrayGroup(items) => items.iter_mut().for_each(bound),
            AstNode::Object(pairs) => pairs.iter_mut().for_each(|(_, value)| bound(value)),
            AstNode::Function { name, args, is_builtin: true }
                if guards::is_guarded(name) && !self.locals.contains(name) =>
            {
                *node = guards::guarded_call(name, mem::take(args));
            }
            _ => {}
        }
    }
}
