//! A checked scenario's blocks as steps, in an order that gives the result that the format promises.

use std::collections::{HashMap, HashSet};

use serde_json::json;
use stores::{Result, Selection, TableName};

use super::variables::Variables;
use super::xml::Element;
use super::{Request, removals};
use crate::bulk_insert::columns::same_name;
use crate::migrate::plan::{Action, Carry, IfExists, Plan, SqlStep, Stage, Step, TableStep};

const MAX_BLOCKS: usize = 5_000;

struct Compiler<'a> {
    request: &'a Request,
    variables: Variables<'a>,
    stages: Vec<Stage>,
    notes: Vec<String>,
    /// By their names in lower case.
    sources: HashMap<String, Element<'a>>,
    /// The sources that are read, each with whether it is to delete rows.
    read: HashMap<String, bool>,
    /// The stores that destinations and their tasks have changed in stages that are complete.
    written: HashSet<String>,
    /// The tables of the stage in the making.
    tables: Vec<TableStep>,
    /// Whether the last of them is parallel.
    is_parallel: bool,
}

pub(super) fn plan<'a>(scenario: Element<'a>, request: &'a Request) -> Result<Plan> {
    let is_block = |one: &Element| matches!(one.name(), "source" | "destination" | "task");
    let blocks = scenario.children().flat_map(Element::children).filter(is_block);
    if let Some(block) = blocks.flat_map(|one| one.list("tasks").chain([one])).nth(MAX_BLOCKS) {
        let cause = format!("a scenario may have {MAX_BLOCKS} sources, destinations and tasks");
        return Err(block.refuse(cause));
    }
    let mut compiler = Compiler {
        request,
        variables: Variables::new(scenario, &request.variables)?,
        stages: Vec::new(),
        notes: Vec::new(),
        sources: HashMap::new(),
        read: HashMap::new(),
        written: HashSet::new(),
        tables: Vec::new(),
        is_parallel: false,
    };
    compiler.scenario(scenario)?;
    let Compiler { mut stages, mut notes, variables, .. } = compiler;
    if stages.is_empty() {
        return Err(scenario.refuse("the scenario has no destination and no task that runs"));
    }
    if stages.iter().flatten().count() > 1
        && !scenario.child("onexecute").is_some_and(|one| one.has("action", "commit"))
    {
        let but = match removals::join(&mut stages)? {
            true => ", but a task that empties tables commits with their loads",
            false => "",
        };
        notes.push(format!("Each table and each task commits on its own{but}."));
    }
    notes.extend(variables.into_notes());
    // The SQL does not count, so that a run can be finished after the statement that failed is mended.
    let outline = stages.iter().map(|stage| stage.iter().map(outline).collect::<Vec<_>>());
    let identity = json!([request.token, request.variables, outline.collect::<Vec<_>>()]);
    Ok(Plan { identity: identity.to_string(), stages, notes })
}

fn outline(step: &Step) -> [String; 3] {
    match step {
        Step::Sql(step) => [String::new(), step.store.to_lowercase(), step.name.clone()],
        Step::Table(step) => {
            [step.source.to_lowercase(), step.destination.to_lowercase(), step.table.to_string()]
        }
    }
}

impl<'a> Compiler<'a> {
    fn scenario(&mut self, scenario: Element<'a>) -> Result<()> {
        for source in scenario.list("sources") {
            let name = source.require("name")?;
            match self.sources.get(&name.to_lowercase()) {
                Some(other) if !other.is_disabled() && !source.is_disabled() => {
                    return Err(source.refuse(format!("there is a second source {name}")));
                }
                Some(other) if !other.is_disabled() => {}
                _ => drop(self.sources.insert(name.to_lowercase(), source)),
            }
        }
        let mut pairs = Vec::new();
        for destination in self.enabled(scenario.list("destinations")) {
            pairs.extend(self.source_of(destination)?.map(|source| (source, destination)));
        }
        for task in self.enabled(scenario.list("beforetasks").chain(scenario.list("tasks"))) {
            self.outer_task(task, task.has("scope", "after"))?;
        }
        for (_, destination) in &pairs {
            self.inner_tasks(*destination, "before_etl")?;
        }
        // The extracts are meant to see what has happened so far.
        self.written.clear();
        for (source, destination) in pairs {
            self.inner_tasks(destination, "pre")?;
            self.table(source, destination)?;
            self.inner_tasks(destination, "after")?;
            self.enabled(destination.list("tasks"));
        }
        self.end_stage();
        for task in self.enabled(scenario.list("aftertasks")) {
            self.outer_task(
                task,
                task.attribute("scope").is_some() && !task.has("scope", "after"),
            )?;
        }
        for source in self.enabled(scenario.list("sources")) {
            if !self.read.contains_key(&source.require("name")?.to_lowercase()) {
                self.note(source, "no destination takes this source, so it is not read");
            }
        }
        Ok(())
    }

    fn note(&mut self, element: Element, what: &str) {
        self.notes.push(format!("Line {}: {what}.", element.line()));
    }

    /// Notes the others.
    fn enabled(&mut self, blocks: impl Iterator<Item = Element<'a>>) -> Vec<Element<'a>> {
        let (disabled, enabled): (Vec<_>, _) = blocks.partition(|block| block.is_disabled());
        for block in disabled {
            self.note(block, &format!("this {} is disabled", block.name()));
        }
        enabled
    }

    /// `None` if it is disabled.
    fn source_of(&mut self, destination: Element) -> Result<Option<Element<'a>>> {
        let name = destination.value("source").unwrap_or(destination.require("name")?);
        let source = *(self.sources.get(&name.to_lowercase()))
            .ok_or_else(|| destination.refuse(format!("there is no source {name}")))?;
        if source.is_disabled() {
            self.note(destination, "this destination is left out, as its source is disabled");
        }
        Ok(Some(source).filter(|source| !source.is_disabled()))
    }

    /// The store behind the connection of a block's part, or else behind the usual one.
    fn store(&self, block: Element, part: Option<Element>, usual: &str) -> Result<String> {
        let name = part.and_then(|part| part.value("connection")).unwrap_or(usual.to_owned());
        let mut found = self.request.connections.iter().filter(|(key, _)| same_name(key, &name));
        match (found.next(), found.next()) {
            (Some((_, store)), None) => Ok(store.clone()),
            _ => Err(block.refuse(format!("Connections must name one store for {name}"))),
        }
    }

    fn outer_task(&mut self, task: Element<'a>, is_misplaced: bool) -> Result<()> {
        if is_misplaced {
            return Err(task.refuse("the task's scope contradicts the list that it is in"));
        }
        if task.value("connection").is_none() {
            self.note(task, "this task names no connection, and runs on dest");
        }
        self.task(task, self.store(task, Some(task), "dest")?)
    }

    fn inner_tasks(&mut self, destination: Element<'a>, scope: &str) -> Result<()> {
        let usual = destination.child("load").and_then(|load| load.value("connection"));
        for task in destination.list("tasks").filter(|task| !task.is_disabled()) {
            if task.attribute("scope").is_none() {
                return Err(task.refuse(r#"a destination's task needs scope="pre" or "after""#));
            }
            if task.has("scope", scope) {
                self.task(task, self.store(task, Some(task), usual.as_deref().unwrap_or("dest"))?)?;
            }
        }
        Ok(())
    }

    fn task(&mut self, task: Element<'a>, store: String) -> Result<()> {
        let script =
            self.variables.query(task)?.ok_or_else(|| task.refuse("<task> needs an <sql>"))?;
        let name = task.require("name")?;
        let label = format!("task {name} (line {} of {})", task.line(), self.request.token);
        self.end_stage();
        self.written.insert(store.to_lowercase());
        self.stages.push(vec![Step::Sql(SqlStep { name, label, store, script, removals: None })]);
        Ok(())
    }

    /// Adds a table to the stage in the making if it can share its snapshot.
    fn table(&mut self, source: Element<'a>, destination: Element<'a>) -> Result<()> {
        let mut step = self.step(source, destination)?;
        let deletes = matches!(step.action, Action::Delete(_));
        match self.read.insert(source.require("name")?.to_lowercase(), deletes) {
            Some(other_deletes) if deletes || other_deletes => {
                return Err(destination
                    .refuse("this source is read once for each destination, so rows could be deleted that were not copied")
                    .and("Delete by the keys in the copy"));
            }
            Some(_) => self.note(destination, "the source is read again for this destination"),
            None => {}
        }
        let streams = destination.child("load").is_some_and(|load| load.has("stream", "true"));
        let request = self.request;
        let is_read = |store: &str| request.is_one_database(store, &step.source);
        let is_apart = |other: &TableStep| {
            !same_name(&other.source, &step.source)
                || !same_name(&other.destination, &step.destination)
                || same_name(&other.table.table, &step.table.table)
                || streams && is_read(&other.destination)
        };
        if self.tables.iter().any(is_apart) {
            self.end_stage();
        }
        if !streams && self.written.iter().any(|store| is_read(store)) {
            return Err(destination
                .refuse(format!(
                    "the source would be read after an earlier destination has changed the database of store '{}'",
                    step.source
                ))
                .and(r#"If it may see those changes, write <load stream="true"/>"#));
        }
        let is_parallel = destination.has("parallel", "true");
        let waits = usize::from(!(is_parallel && self.is_parallel));
        step.turn = self.tables.last().map_or(0, |last| last.turn + waits);
        self.is_parallel = is_parallel;
        self.tables.push(step);
        Ok(())
    }

    fn end_stage(&mut self) {
        if let Some(first) = self.tables.first() {
            self.written.insert(first.destination.to_lowercase());
            self.stages.push(self.tables.drain(..).map(|step| Step::Table(step.into())).collect());
        }
    }

    fn step(&mut self, source: Element<'a>, destination: Element<'a>) -> Result<TableStep> {
        let (extract, load) = (source.child("extract"), destination.child("load"));
        let original = object_name(source).map(|name| table_name(source, &name)).transpose()?;
        let query = extract.map(|extract| self.variables.query(extract)).transpose()?.flatten();
        let rows = (query.map(Selection::Query))
            .or_else(|| original.clone().map(Selection::Table))
            .ok_or_else(|| {
                source.refuse("<source> needs a <tablename>, or <extract> with <sql>")
            })?;
        let name = object_name(destination).unwrap_or(destination.require("name")?);
        Ok(TableStep {
            source: self.store(source, extract, "source")?,
            rows,
            destination: self.store(destination, load, "dest")?,
            table: table_name(destination, &name)?,
            create: destination
                .child("metadata")
                .map(|one| self.carry(one, original))
                .transpose()?,
            if_exists: IfExists::Load,
            action: load.map_or(Ok(Action::Insert), |load| self.action(load))?,
            turn: 0,
        })
    }

    fn carry(&mut self, metadata: Element, original: Option<TableName>) -> Result<Carry> {
        let suffix = metadata.attribute("suffix").unwrap_or_default().to_owned();
        if suffix.contains('{') {
            return Err(metadata.refuse("variables are replaced only in SQL"));
        }
        if metadata.attribute("types").is_some() {
            self.note(metadata, "types has no effect, as columns always get the nearest type");
        }
        match (metadata.has("indexes", "true"), original) {
            (true, Some(of)) => return Ok(Carry::Indexes { of, suffix }),
            (true, None) => {
                self.note(metadata, "no indexes are copied, as the source has no <tablename>");
            }
            (false, _) if !suffix.is_empty() => {
                self.note(metadata, r#"suffix has no effect without indexes="true""#);
            }
            (false, _) => {}
        }
        Ok(Carry::Nothing)
    }

    fn action(&mut self, load: Element) -> Result<Action> {
        let keys: Vec<_> = names(load.attribute("key").unwrap_or("")).map(str::to_owned).collect();
        let action = load.attribute("action").unwrap_or("insert").to_ascii_lowercase();
        Ok(match (action.as_str(), keys.is_empty()) {
            ("insert", true) => Action::Insert,
            ("insert", false) => {
                self.note(load, "key has no effect, as the action is insert");
                Action::Insert
            }
            (_, true) => return Err(load.refuse(format!("the action {action} needs a key"))),
            ("update", _) => Action::Update(keys),
            ("delete", _) => Action::Delete(keys),
            _ => Action::Merge(keys),
        })
    }
}

pub(super) fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ';']).map(str::trim).filter(|name| !name.is_empty())
}

fn object_name(block: Element) -> Option<String> {
    block.value("objectname").or_else(|| block.value("tablename"))
}

/// Reads `table` or `schema.table`. Each part may stand in any engine's quotes.
fn table_name(block: Element, text: &str) -> Result<TableName> {
    if text.contains('{') {
        return Err(block.refuse(format!("{text}: variables are replaced only in SQL")));
    }
    read_table_name(text)
        .ok_or_else(|| block.refuse(format!("{text} is neither a table nor schema.table")))
}

pub(super) fn read_table_name(text: &str) -> Option<TableName> {
    fn part(text: &str) -> Option<(String, &str)> {
        let (name, rest) = match text.chars().next()? {
            '[' => text[1..].split_once(']')?,
            quote @ ('"' | '`') => text[1..].split_once(quote)?,
            _ => text.split_at(text.find('.').unwrap_or(text.len())),
        };
        (!name.is_empty()).then(|| (name.to_owned(), rest))
    }
    part(text).and_then(|(first, rest)| match rest {
        "" => Some(TableName { schema: None, table: first }),
        _ => match part(rest.strip_prefix('.')?)? {
            (table, "") => Some(TableName { schema: Some(first), table }),
            _ => None,
        },
    })
}
