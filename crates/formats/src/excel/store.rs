//! The `excel` store: one workbook of this machine, whose tables are its sheets.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use rows::LogicalType;
use settings::{ConnectionString, StoreSettings, Value};
use stores::{
    Answer, ChunkStream, Column, Database, ErrorKind, FileStore, FileToken, Progress, Query,
    Result, Selection, Session, Source, Store, Transaction, Wanted,
};

use super::query::Select;
use crate::text_values::TextValues;
use crate::{FileSource, Files, Format, Part, ReadOptions, names};

/// Opens an `excel` store. Its workbook need not exist yet, and is read anew at each use.
pub fn open(settings: &StoreSettings) -> Result<Store, settings::Error> {
    let header_row = settings.config.get(&["HeaderRow"]).map(|row| row.number(1..=1 << 20));
    let skips_totals = settings.config.get(&["SkipTotals"]).map(Value::boolean);
    let mut options = ReadOptions {
        skips_totals: skips_totals.transpose()?,
        format: Some(Format::Xlsx),
        headers: Some(true),
        culture: settings.config.get(&["CultureName"]).map(|name| name.text().to_owned()),
        header_row: header_row.transpose()?,
        ..ReadOptions::default()
    };
    TextValues::new(&options).map_err(|error| settings.fault(error))?;
    let mut path = None;
    if let Some(string) = settings.config.get(&["ConnectionString"]) {
        for (keyword, value) in keywords(string)? {
            match keyword.as_str() {
                "datasource" | "dbq" => path = Some(value),
                "hdr" if options.header_row.is_none() => options.headers = Some(value.boolean()?),
                // The others choose and tune a driver.
                _ => {}
            }
        }
    }
    let path = settings.config.get(&["Path"]).cloned().or(path).ok_or_else(|| {
        settings.fault("needs Config.Path, or a ConnectionString with Data Source=<workbook>")
    })?;
    settings.confine("path", &path)?;

    let absolute = std::path::absolute(path.text()).map_err(|error| path.fault(error))?;
    let name = absolute.file_name().and_then(|name| name.to_str());
    let (folder, name) = (absolute.parent().and_then(Path::to_str).zip(name))
        .ok_or_else(|| path.fault("is not the path of a file"))?;
    let token = format!("excel://{}/", settings.name).parse::<FileToken>();
    let token = token.and_then(|store| store.join(name)).map_err(|error| path.fault(error))?;
    let folder = StoreSettings::new(&settings.name, "file", [("BasePath", folder)]);
    Ok(match stores::local::open(&folder)? {
        Store::Files(folder) => Store::Database(Arc::new(Excel { folder, token, options })),
        unusable => unusable,
    })
}

/// The keywords in lower case and without spaces, also those inside `Extended Properties`.
fn keywords(string: &Value) -> Result<Vec<(String, Value)>, settings::Error> {
    let mut keywords = Vec::new();
    let mut add = |keyword: &str, text: &str| {
        keywords.push((keyword.to_lowercase().replace(' ', ""), string.part(keyword, text.trim())));
    };
    for (keyword, text) in ConnectionString::parse(string)?.into_pairs() {
        add(&keyword, &text);
        if crate::same_loosely(&keyword, "Extended Properties") {
            let inner = text.split(';').filter_map(|pair| pair.split_once('='));
            inner.for_each(|(keyword, text)| add(keyword, text));
        }
    }
    Ok(keywords)
}

#[derive(Clone)]
struct Excel {
    folder: Arc<dyn FileStore>,
    token: FileToken,
    options: ReadOptions,
}

#[async_trait]
impl Database for Excel {
    async fn connect(&self) -> Result<Box<dyn Session>> {
        Ok(Box::new(self.clone()))
    }

    async fn connect_twice(&self) -> Result<[Box<dyn Session>; 2]> {
        Ok([Box::new(self.clone()), Box::new(self.clone())])
    }

    async fn check(&self) -> Result<()> {
        self.folder.read_seekable(&self.token).await.map(drop)
    }

    async fn close(&self) {}
}

#[async_trait]
impl Session for Excel {
    async fn select(
        self: Box<Self>,
        selection: &Selection,
        _: Duration,
    ) -> Result<Box<dyn Source>> {
        let select = match selection {
            Selection::Table(name) => Select { sheet: name.table.clone(), columns: None },
            Selection::Query(query) => Select::parse(&query.text)?,
        };
        Ok(Box::new(Sheet::open(*self, select).await?))
    }

    async fn run(
        self: Box<Self>,
        script: &Query,
        _: Duration,
        answer: &mut dyn Answer,
    ) -> Result<()> {
        let mut sheet = Sheet::open(*self, Select::parse(&script.text)?).await?;
        if !answer.wants_result() {
            return Ok(());
        }
        let names: Vec<_> = sheet.columns.iter().map(|column| column.name.clone()).collect();
        answer.start(names.clone())?;
        let wanted = (0..names.len()).map(|column| Wanted { column, becomes: LogicalType::TEXT });
        let progress = Progress::default();
        let mut chunks = sheet.read(&wanted.collect::<Vec<_>>(), &progress).await?;
        while let Some(chunk) = chunks.try_next().await? {
            if let Some(flaw) = chunk.flaws.iter().min_by_key(|flaw| flaw.row) {
                let cause = format!("{}, {}", chunk.place(flaw.row, 0), flaw.explain(&names));
                return Err(ErrorKind::BadData.because(cause));
            }
            for row in 0..chunk.batch.len() {
                let texts: Vec<_> = (0..names.len()).map(|at| chunk.batch.text(row, at)).collect();
                if answer.admit(texts.iter().flatten().map(String::len).sum())? {
                    answer.push(texts.into_iter().map(Into::into).collect())?;
                }
            }
        }
        Ok(())
    }

    async fn begin(self: Box<Self>, _: Duration) -> Result<Box<dyn Transaction>> {
        Err(ErrorKind::InvalidInput
            .because("an excel store can only be read")
            .and("SQLExport writes workbooks"))
    }
}

/// The selected columns of a sheet.
struct Sheet {
    file: FileSource,
    columns: Vec<Column>,
    /// Where the file has each.
    places: Vec<usize>,
    allows_position: bool,
    /// Whether the query put the columns in order, and not whoever made the sheet.
    is_ordered: bool,
}

impl Sheet {
    async fn open(Excel { folder, token, options }: Excel, select: Select) -> Result<Self> {
        let Select { sheet, columns: listed } = select;
        let picked = listed.as_ref().map(|all| all.iter().map(|(name, _)| name.clone()).collect());
        let options = ReadOptions { sheet: Some(sheet.clone()), picked, ..options };
        let parts = vec![Part { token: token.clone(), checksum: None }];
        let file = FileSource::open(Files { store: folder, parts, schema: None }, options).await?;
        if file.is_blank() {
            return Err(ErrorKind::BadData.because(format!("{token}: sheet '{sheet}' is empty")));
        }
        let own = file.columns();
        let find = |(name, alias): (String, Option<String>)| {
            let place = names::find(own, &name).ok_or_else(|| {
                let all: Vec<_> = own.iter().map(|column| column.name.as_str()).collect();
                ErrorKind::QueryFailed.because(format!(
                    "sheet '{sheet}' has no column {name}, but ({})",
                    all.join(", ")
                ))
            })?;
            Ok((place, Column::new(alias.unwrap_or(name), LogicalType::TEXT)))
        };
        let is_ordered = listed.is_some();
        let (places, columns) = match listed {
            Some(listed) => listed.into_iter().map(find).collect::<Result<_>>()?,
            None => own.iter().cloned().enumerate().collect(),
        };
        Ok(Self { file, columns, places, allows_position: true, is_ordered })
    }
}

#[async_trait]
impl Source for Sheet {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn take_names(&mut self, table: &[Column]) {
        for column in &mut self.columns {
            if let Some(found) = names::find(table, &column.name) {
                column.name.clone_from(&table[found].name);
                self.allows_position = self.is_ordered;
            }
        }
    }

    fn allows_position(&self) -> bool {
        self.allows_position
    }

    async fn read<'a>(
        &'a mut self,
        columns: &[Wanted],
        progress: &'a Progress,
    ) -> Result<ChunkStream<'a>> {
        let placed =
            |wanted: &Wanted| Wanted { column: self.places[wanted.column], ..wanted.clone() };
        self.file.read(&columns.iter().map(placed).collect::<Vec<_>>(), progress).await
    }

    fn notes(&self) -> Vec<String> {
        self.file.notes()
    }
}
