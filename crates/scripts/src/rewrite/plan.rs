//! What becomes of each kind of node.

use tree_sitter::Node;

use super::{PREFIX, Rewriter};
use crate::limits::SCRIPT_NESTING;

/// What an expression is to its surroundings.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Value,
    /// It is assigned or deleted, or is the name of a property.
    Target,
    /// It is the target of `+=` or the like, and cannot simply be written twice.
    Place,
    /// It is called.
    Callee,
    /// It is called, and a property of the result is read.
    ChainedCallee,
    /// A property of it is read through a helper.
    Base,
    /// It stands between `new` and the arguments, where a call would take those away.
    Constructor,
    /// It is the block of a function.
    Body,
}

/// What goes around a node and becomes of its children.
#[derive(Default)]
pub(super) struct Plan<'tree> {
    pub(super) before: String,
    pub(super) after: String,
    pub(super) changes: Vec<(Node<'tree>, Change)>,
}

pub(super) enum Change {
    Role(Role),
    Wrap(String, Role, &'static str),
    Replace(String),
}

impl<'tree> Plan<'tree> {
    fn around(before: String, after: &str) -> Self {
        Self { before, after: after.into(), changes: Vec::new() }
    }

    fn with(mut self, child: Option<Node<'tree>>, change: Change) -> Self {
        self.changes.extend(child.map(|child| (child, change)));
        self
    }
}

impl Rewriter<'_> {
    pub(super) fn plan<'tree>(&self, node: Node<'tree>, role: Role) -> Plan<'tree> {
        let field = |name: &str| node.child_by_field_name(name);
        let plain = Plan::default();
        let tick = || format!(" {PREFIX}tick({})", line(node));
        match node.kind() {
            "member_expression" | "subscript_expression" => plan_property(node, role),
            "call_expression" => self.plan_call(node, role),
            "new_expression" => plain.with(field("constructor"), Change::Role(Role::Constructor)),
            "binary_expression" => self.plan_binary(node),
            "unary_expression" => self.plan_unary(node),
            "augmented_assignment_expression" => self.plan_update(node),
            "assignment_expression" | "assignment_pattern" => {
                plain.with(field("left"), Change::Role(Role::Target))
            }
            "update_expression" => plain.with(field("argument"), Change::Role(Role::Target)),
            "variable_declarator"
                if field("name").is_some_and(|name| name.kind() != "identifier") =>
            {
                plain.with(
                    field("value"),
                    Change::Wrap(format!(" {PREFIX}parts("), Role::Value, ")"),
                )
            }
            "pair" => plain.with(field("key"), Change::Role(Role::Target)),
            "field_definition" => plain.with(field("property"), Change::Role(Role::Target)),
            "number" if role != Role::Target && is_rounded(self.text(node)) => {
                Plan::around(format!(" {PREFIX}number('"), "')")
            }
            "for_statement" | "for_in_statement" | "while_statement" | "do_statement" => plain
                .with(field("left"), Change::Role(Role::Target))
                .with(
                    field("right")
                        .filter(|_| field("operator").is_some_and(|word| word.kind() == "of")),
                    Change::Wrap(format!(" {PREFIX}iterable("), Role::Value, ")"),
                )
                .with(field("body"), Change::Wrap(format!("{{{};", tick()), Role::Value, "}")),
            "statement_block" if role == Role::Body => {
                plain.with(node.child(0), Change::Replace(format!("{{{};", tick())))
            }
            _ if is_function(node) => {
                let change = match field("body").map(|body| body.kind()) {
                    Some("statement_block") => Change::Role(Role::Body),
                    _ => Change::Wrap(format!("({},", tick()), Role::Value, ")"),
                };
                plain.with(field("body"), change).with(field("name"), Change::Role(Role::Target))
            }
            "catch_clause" => {
                let error = format!("{PREFIX}error");
                let first =
                    format!("catch ({error}) {{ {PREFIX}caught({error}); try {{ throw {error} }} ");
                Plan::around(first, "}")
            }
            "throw_statement" => plain.with(
                node.named_children(&mut node.walk()).find(|child| !child.is_extra()),
                Change::Wrap(format!(" {PREFIX}thrown({}, (", line(node)), Role::Value, "))"),
            ),
            _ => plain,
        }
    }

    fn plan_call<'tree>(&self, node: Node<'tree>, role: Role) -> Plan<'tree> {
        let function = node.child_by_field_name("function");
        let is_load_to =
            |name: Node<'_>| name.kind() == "identifier" && self.text(name).starts_with("loadTo");
        let change = match role {
            Role::Constructor => Change::Role(role),
            _ if function.is_some_and(is_load_to) => {
                let plan = Plan::around(format!(" {PREFIX}at({},", line(node)), "");
                return plan.with(function, Change::Wrap(String::new(), Role::Value, ")"));
            }
            _ if is_optional(node) => Change::Role(Role::Value),
            Role::Base => Change::Role(Role::ChainedCallee),
            _ => Change::Role(Role::Callee),
        };
        Plan::default().with(function, change)
    }

    fn plan_binary<'tree>(&self, node: Node<'tree>) -> Plan<'tree> {
        let operator = node.child_by_field_name("operator");
        match operator.and_then(|operator| operation(operator.kind())) {
            Some(helper) => Plan::around(format!(" {PREFIX}{helper}("), ")")
                .with(operator, Change::Replace(",".into())),
            None => Plan::default(),
        }
    }

    fn plan_unary<'tree>(&self, node: Node<'tree>) -> Plan<'tree> {
        let (operator, argument) =
            (node.child_by_field_name("operator"), node.child_by_field_name("argument"));
        let mut operand = argument;
        while let Some(outer) =
            operand.filter(|operand| operand.kind() == "parenthesized_expression")
        {
            operand = outer.named_children(&mut outer.walk()).find(|child| !child.is_extra());
        }
        let call = match (operator.map(|operator| operator.kind()), operand) {
            (Some("delete"), _) => {
                return Plan::default().with(argument, Change::Role(Role::Target));
            }
            // Only `typeof` itself may look at a name that was never declared.
            (Some("typeof"), Some(name)) if name.kind() == "identifier" => {
                format!("typeOf(typeof {} === 'undefined' ? void 0 :", self.text(name))
            }
            (Some("typeof"), _) => "typeOf(".into(),
            (Some("-"), _) => "negate(".into(),
            (Some("+"), _) => "plus(".into(),
            _ => return Plan::default(),
        };
        Plan::around(String::new(), ")").with(operator, Change::Replace(format!(" {PREFIX}{call}")))
    }

    fn plan_update<'tree>(&self, node: Node<'tree>) -> Plan<'tree> {
        let (left, operator) =
            (node.child_by_field_name("left"), node.child_by_field_name("operator"));
        let helper = operator.and_then(|operator| operation(operator.kind().strip_suffix('=')?));
        let (role, text) = match (helper, left) {
            (Some(helper), Some(left)) if is_repeatable(left, self.text(left)) => {
                (Role::Target, format!("= {PREFIX}{helper}({},", self.text(left)))
            }
            (Some(helper), Some(left)) if is_ordinary_property(left) => {
                (Role::Place, format!("({PREFIX}{helper},"))
            }
            _ => return Plan::default().with(left, Change::Role(Role::Target)),
        };
        Plan::around(String::new(), ")")
            .with(left, Change::Role(role))
            .with(operator, Change::Replace(text))
    }
}

fn plan_property<'tree>(node: Node<'tree>, role: Role) -> Plan<'tree> {
    let object = node.child_by_field_name("object");
    let (helper, object_role) = match role {
        Role::Constructor => return Plan::default().with(object, Change::Role(role)),
        Role::Place => ("place", Role::Value),
        Role::Target => return Plan::default(),
        _ if is_optional(node) || !is_ordinary_property(node) => return Plan::default(),
        // A call around the object would end the chain's short cut, so this link becomes optional too.
        _ if continues_optional_chain(node) => {
            let opening =
                node.children(&mut node.walk()).find(|child| matches!(child.kind(), "." | "["));
            let text = if node.kind() == "member_expression" { "?." } else { "?.[" };
            return Plan::default().with(opening, Change::Replace(text.into()));
        }
        Role::Callee => ("call", Role::Base),
        Role::ChainedCallee => ("chain", Role::Base),
        Role::Base => ("link", Role::Base),
        Role::Value | Role::Body => ("read", Role::Base),
    };
    Plan::around(format!(" {PREFIX}{helper}("), "")
        .with(object, Change::Wrap(String::new(), object_role, ")"))
}

/// The role of a child that the plan does not mention.
pub(super) fn inherited_role(parent: Node<'_>, role: Role) -> Role {
    match parent.kind() {
        "parenthesized_expression" if role != Role::Constructor => role,
        "array_pattern" | "pair_pattern" | "rest_pattern" => Role::Target,
        _ => Role::Value,
    }
}

fn operation(operator: &str) -> Option<&'static str> {
    Some(match operator {
        "+" => "add",
        "-" => "subtract",
        "*" => "multiply",
        "/" => "divide",
        "%" => "remainder",
        "**" => "power",
        "<" => "less",
        "<=" => "atMost",
        ">" => "greater",
        ">=" => "atLeast",
        "==" => "equal",
        "!=" => "unequal",
        "===" => "same",
        "!==" => "different",
        _ => return None,
    })
}

pub(super) fn line(node: Node<'_>) -> u32 {
    node.start_position().row as u32 + 1
}

fn is_function(node: Node<'_>) -> bool {
    matches!(
        node.kind(),
        "function_expression"
            | "function_declaration"
            | "generator_function"
            | "generator_function_declaration"
            | "arrow_function"
            | "method_definition"
    )
}

fn is_optional(link: Node<'_>) -> bool {
    link.child_by_field_name("optional_chain").is_some()
}

fn continues_optional_chain(link: Node<'_>) -> bool {
    let inner = |link: &Node<'_>| match link.kind() {
        "member_expression" | "subscript_expression" => Some("object"),
        "call_expression" => Some("function"),
        _ => None,
    };
    // A longer chain is refused further down.
    let links = std::iter::successors(Some(link), |link| link.child_by_field_name(inner(link)?));
    links.take(SCRIPT_NESTING).any(is_optional)
}

/// Whether this is a property whose object is a value that a helper can stand in for: not `super.a` or `a.#b`.
fn is_ordinary_property(node: Node<'_>) -> bool {
    let kind = |field: &str| node.child_by_field_name(field).map(|child| child.kind());
    kind("object").is_some_and(|object| object != "super")
        && kind("property") != Some("private_property_identifier")
}

/// Whether this is `a`, `a.b` or `this.b`, which mean the same when they are written twice.
fn is_repeatable(target: Node<'_>, text: &str) -> bool {
    let is_name = |node: Node<'_>| matches!(node.kind(), "identifier" | "this" | "super");
    let is_member = target.kind() == "member_expression"
        && target.child_by_field_name("object").is_some_and(is_name);
    (is_name(target) || is_member) && !text.contains(['\n', '/'])
}

/// Whether this is a whole number that a double does not hold.
fn is_rounded(literal: &str) -> bool {
    literal.bytes().all(|byte| byte.is_ascii_digit())
        && literal.parse::<f64>().is_ok_and(|double| format!("{double:.0}") != literal)
}
