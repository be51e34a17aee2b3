//! Rewrites a script so that a stock engine follows our rules. No line is added or removed.
//!
//! | Script | Becomes | For |
//! |---|---|---|
//! | `a.b`, `a.f()` | `read(a).b`, `call(a).f()` | Null propagation (`js/nulls.js`) |
//! | `a + b`, `a += b` | `add(a, b)`, `a = add(a, b)` | Exact numbers (`js/numbers.js`) |
//! | The body of a loop or function | `tick(line); …` | The engine looks at the clock only every 10,000 steps, however long they are |
//! | `catch` | `caught(error)` first | A script cannot swallow a limit |
//! | `for (a of b)` | `for (a of iterable(b))` | A clear message for a missing array |
//! | `var { a } = b` | `var { a } = parts(b)` | The engine would blame an earlier line for a missing object |
//! | `throw a`, `loadToT(a)` | `throw thrown(line, a)`, `at(line, loadToT)(a)` | Lines in messages |
//!
//! What is put before an expression starts with a name, so that a line without a semicolon still ends where it did.

mod plan;

use std::collections::HashSet;

use tree_sitter::{Node, Parser};

use self::plan::{Change, Role, inherited_role, line};
use crate::fault::{Fault, FaultKind};
use crate::limits::SCRIPT_NESTING;

/// Starts the name of each helper in the rewritten text. Scripts may not use it.
pub(crate) const PREFIX: &str = "$$$";
/// What the rewritten text calls.
#[rustfmt::skip]
pub(crate) const HELPERS: [&str; 29] = [
    "read", "link", "call", "chain", "tick", "caught", "thrown", "at", "number", "place", "negate", "plus", "typeOf",
    "add", "subtract", "multiply", "divide", "remainder", "less", "atMost", "greater", "atLeast",
    "equal", "unequal", "same", "different", "power", "iterable", "parts",
];

#[derive(Default)]
pub(crate) struct Rewritten {
    pub(crate) text: String,
    /// Each mention of a table, in order.
    pub(crate) tables: Vec<String>,
    /// The `X` of each `loadToX`, once.
    pub(crate) loaders: Vec<String>,
    pub(crate) identifiers: HashSet<String>,
}

enum Step<'tree> {
    /// With the node's depth.
    Visit(Node<'tree>, Role, usize),
    /// Text that goes right after the last token, before any comment.
    Insert(String),
    Replace(Node<'tree>, String),
}

pub(crate) fn rewrite(source: &str) -> Result<Rewritten, Fault> {
    let mut parser = Parser::new();
    let tree = (parser.set_language(&tree_sitter_javascript::LANGUAGE.into()).ok())
        .and_then(|()| parser.parse(source, None))
        .ok_or_else(|| Fault::new(FaultKind::Invalid, "the script could not be parsed"))?;
    let mut rewriter = Rewriter {
        source,
        copied: 0,
        result: Rewritten::default(),
        declared: HashSet::new(),
        mentions: Vec::new(),
    };
    let mut steps = vec![Step::Visit(tree.root_node(), Role::Value, 0)];
    while let Some(step) = steps.pop() {
        match step {
            Step::Visit(node, role, depth) => {
                let first = steps.len();
                rewriter.visit(node, role, depth, &mut steps)?;
                steps[first..].reverse();
            }
            Step::Insert(text) => rewriter.result.text.push_str(&text),
            Step::Replace(node, text) => {
                rewriter.copy_to(node.start_byte());
                rewriter.result.text.push_str(&text);
                rewriter.copied = node.end_byte();
            }
        }
    }
    if tree.root_node().has_error() {
        return Err(Fault::new(FaultKind::Invalid, "the script has a syntax error"));
    }
    Ok(rewriter.finish())
}

struct Rewriter<'a> {
    source: &'a str,
    copied: usize,
    result: Rewritten,
    /// The script's own functions and variables, of which one may be named like `loadToLines`.
    declared: HashSet<&'a str>,
    /// Tables, each with the `loadToX` that names it, if one does.
    mentions: Vec<(&'a str, Option<&'a str>)>,
}

impl<'a> Rewriter<'a> {
    fn text(&self, node: Node<'_>) -> &'a str {
        &self.source[node.byte_range()]
    }

    fn copy_to(&mut self, end: usize) {
        self.result.text.push_str(&self.source[self.copied..end.max(self.copied)]);
        self.copied = end.max(self.copied);
    }

    fn finish(mut self) -> Rewritten {
        self.copy_to(self.source.len());
        let mut seen = HashSet::new();
        for (table, function) in self.mentions {
            if function.is_some_and(|name| self.declared.contains(name))
                || !seen.insert((table, function))
            {
                continue;
            }
            self.result.tables.push(table.into());
            self.result.loaders.extend(function.map(|_| table.into()));
        }
        self.result
    }

    /// Adds the node's steps in the order of the text.
    fn visit<'tree>(
        &mut self,
        node: Node<'tree>,
        role: Role,
        depth: usize,
        steps: &mut Vec<Step<'tree>>,
    ) -> Result<(), Fault> {
        if matches!(node.kind(), "comment" | "html_comment") {
            return Ok(());
        }
        self.check(node, depth)?;
        self.note_names(node);
        let mut plan = self.plan(node, role);
        self.copy_to(node.start_byte());
        self.result.text.push_str(&plan.before);
        if node.child_count() == 0 {
            self.copy_to(node.end_byte());
        }
        for child in node.children(&mut node.walk()) {
            let change = plan.changes.iter().position(|(changed, _)| *changed == child);
            match change.map(|index| plan.changes.swap_remove(index).1) {
                None => steps.push(Step::Visit(child, inherited_role(node, role), depth + 1)),
                Some(Change::Role(role)) => steps.push(Step::Visit(child, role, depth + 1)),
                Some(Change::Replace(text)) => steps.push(Step::Replace(child, text)),
                Some(Change::Wrap(before, role, after)) => steps.extend([
                    Step::Insert(before),
                    Step::Visit(child, role, depth + 1),
                    Step::Insert(after.into()),
                ]),
            }
        }
        steps.push(Step::Insert(plan.after));
        Ok(())
    }

    fn check(&self, node: Node<'_>, depth: usize) -> Result<(), Fault> {
        let message = match node.kind() {
            _ if node.is_error() || node.is_missing() => {
                "SyntaxError: this cannot be parsed".into()
            }
            _ if depth > SCRIPT_NESTING => {
                format!("the script nests deeper than {SCRIPT_NESTING} levels")
            }
            "async" | "await_expression" => "async functions are not available to scripts".into(),
            "import" => "modules are not available to scripts".into(),
            kind if is_variable(kind) && self.text(node).starts_with(PREFIX) => {
                format!("names that start with {PREFIX} are reserved")
            }
            _ => return Ok(()),
        };
        Err(Fault::invalid(line(node), message))
    }

    fn note_names(&mut self, node: Node<'_>) {
        match node.kind() {
            "function_declaration" | "variable_declarator" => {
                let name = node.child_by_field_name("name").map(|name| self.text(name));
                self.declared.extend(name);
            }
            kind if is_variable(kind) => {
                let name = self.text(node);
                self.result.identifiers.insert(name.into());
                if let Some(table) = name.strip_prefix("loadTo").filter(|table| !table.is_empty()) {
                    self.mentions.push((table, Some(name)));
                }
            }
            "call_expression" => {
                let table = self.table_of_load_to(node);
                self.mentions.extend(table.map(|table| (table, None)));
            }
            _ => {}
        }
    }

    /// The `X` of `loadTo('X', …)`.
    fn table_of_load_to(&self, call: Node<'_>) -> Option<&'a str> {
        call.child_by_field_name("function").filter(|function| self.text(*function) == "loadTo")?;
        let arguments = call.child_by_field_name("arguments")?;
        let name =
            arguments.named_children(&mut arguments.walk()).find(|child| !child.is_extra())?;
        let is_plain =
            matches!(name.kind(), "string" | "template_string") && name.named_child_count() == 1;
        let text =
            name.named_child(0).filter(|text| is_plain && text.kind() == "string_fragment")?;
        Some(self.text(text))
    }
}

fn is_variable(kind: &str) -> bool {
    matches!(
        kind,
        "identifier" | "shorthand_property_identifier" | "shorthand_property_identifier_pattern"
    )
}
