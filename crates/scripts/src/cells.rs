//! Turns the objects that a script loads into rows.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Range;

use bytes::Bytes;
use rquickjs::{Ctx, Exception, Function, Object, Result, Type};

use crate::fault::FaultKind;
use crate::json::MAX_SAFE_INTEGER;
use crate::limits::{COLUMN_NAME_BYTES, COLUMN_NAMES, OUTPUT_BYTES};
use crate::rows::{Rows, Stored, StoredCell, StoredRow, Value};
use crate::watch::Watch;

/// No borrow is held while JavaScript runs, since a getter can call back.
#[derive(Default)]
pub(crate) struct Collector {
    rows: RefCell<Rows>,
    columns: RefCell<HashMap<String, usize>>,
    /// How many columns had a number before this document.
    known_columns: Cell<usize>,
    attachments: RefCell<Vec<Bytes>>,
    attachment_bytes: Cell<usize>,
    output_bytes: Cell<usize>,
    is_in_row: Cell<bool>,
}

impl Collector {
    /// Takes the buffers for a document.
    pub(crate) fn start(&self, mut rows: Rows) {
        rows.clear();
        self.known_columns.set(rows.names.len());
        self.rows.replace(rows);
        self.attachment_bytes.set(0);
        self.output_bytes.set(0);
    }

    /// Gives the buffers back. A document that failed leaves nothing in them.
    pub(crate) fn finish(&self, succeeded: bool) -> Rows {
        self.attachments.borrow_mut().clear();
        let mut rows = self.rows.take();
        if succeeded {
            return rows;
        }
        for name in rows.names.drain(self.known_columns.get()..) {
            self.columns.borrow_mut().remove(&name);
        }
        Rows { names: rows.names, ..Rows::default() }
    }

    pub(crate) fn add_output(&self, mut text: String) {
        let room = OUTPUT_BYTES.saturating_sub(self.output_bytes.get());
        if room > 0 {
            self.output_bytes.set(self.output_bytes.get() + text.len() + 1);
            if text.len() >= room {
                text = format!("{}…", &text[..text.floor_char_boundary(room)]);
            }
            self.rows.borrow_mut().output.push(text);
        }
    }

    /// Gives the number by which a row can name the content.
    pub(crate) fn keep_attachment(
        &self,
        ctx: &Ctx<'_>,
        watch: &Watch,
        content: Bytes,
    ) -> Result<usize> {
        self.attachment_bytes.set(self.attachment_bytes.get() + content.len());
        check_size(ctx, watch, self.attachment_bytes.get())?;
        let mut attachments = self.attachments.borrow_mut();
        attachments.push(content);
        Ok(attachments.len() - 1)
    }

    /// `describe` is the function of `js/columns.js`, for the values that are not plain.
    pub(crate) fn add_row<'js>(
        &self,
        watch: &Watch,
        table: usize,
        line: u32,
        row: &Object<'js>,
        describe: &Function<'js>,
    ) -> Result<()> {
        let ctx = row.ctx();
        let (count, first) = {
            let rows = self.rows.borrow();
            (rows.rows.len(), rows.cells.len())
        };
        if count >= watch.limits.rows {
            let cause =
                format!("the script makes more than {} rows of one document", watch.limits.rows);
            return Err(watch.stop(ctx, FaultKind::Limit, cause));
        }
        if self.is_in_row.replace(true) {
            return Err(Exception::throw_type(
                ctx,
                "loadTo cannot be called while another row is read",
            ));
        }
        let added = self.add_cells(watch, row, describe);
        self.is_in_row.set(false);
        added?;
        let mut rows = self.rows.borrow_mut();
        let cells = first..rows.cells.len();
        rows.rows.push(StoredRow { table, line, cells });
        Ok(())
    }

    fn add_cells<'js>(
        &self,
        watch: &Watch,
        row: &Object<'js>,
        describe: &Function<'js>,
    ) -> Result<()> {
        let mut likely = 0;
        for property in row.props::<rquickjs::Atom, rquickjs::Value>() {
            let (key, value) = property?;
            let name = key.to_js_string()?;
            let column = self.column(watch, name.clone(), likely)?;
            likely = column + 1;
            let cell = match self.plain(&value, column)? {
                Some(value) => StoredCell { column, value, parameter: None },
                None => self.described(&describe.call((value, name))?, column)?,
            };
            let bytes = {
                let mut rows = self.rows.borrow_mut();
                rows.cells.push(cell);
                rows.bytes()
            };
            check_size(row.ctx(), watch, bytes)?;
        }
        Ok(())
    }

    /// Columns mostly come in the order in which they were first seen, which spares the hash.
    fn column(&self, watch: &Watch, name: rquickjs::String<'_>, likely: usize) -> Result<usize> {
        let ctx = name.ctx().clone();
        let name = name.to_cstring()?;
        if self
            .rows
            .borrow()
            .names
            .get(likely)
            .is_some_and(|known| known.as_bytes() == name.as_bytes())
        {
            return Ok(likely);
        }
        let name = String::from_utf8_lossy(name.as_bytes());
        if let Some(&column) = self.columns.borrow().get(name.as_ref()) {
            return Ok(column);
        }
        let column = self.rows.borrow().names.len();
        if column >= COLUMN_NAMES || name.len() > COLUMN_NAME_BYTES {
            let cause = format!(
                "the script names more than {COLUMN_NAMES} columns, or one of more than {COLUMN_NAME_BYTES} bytes"
            );
            return Err(watch.stop(&ctx, FaultKind::Limit, cause));
        }
        self.rows.borrow_mut().names.push(name.to_string());
        self.columns.borrow_mut().insert(name.into_owned(), column);
        Ok(column)
    }

    fn plain(&self, value: &rquickjs::Value<'_>, column: usize) -> Result<Option<Stored>> {
        Ok(Some(Stored::Plain(match value.type_of() {
            Type::Undefined | Type::Null => Value::Null,
            Type::Bool => Value::Bool(value.get()?),
            Type::Int | Type::Float => match value.get::<f64>()? {
                whole if whole.fract() == 0.0 && whole.abs() <= MAX_SAFE_INTEGER => {
                    Value::Integer(whole as i64)
                }
                other => Value::Float(other),
            },
            Type::String => return Ok(Some(Stored::Text(self.text(value.get()?, column)?))),
            _ => return Ok(None),
        })))
    }

    fn described(&self, description: &Object<'_>, column: usize) -> Result<StoredCell> {
        let text = |key: &str| -> Result<Option<Range<usize>>> {
            description
                .get::<_, Option<rquickjs::String>>(key)?
                .map(|text| self.text(text, column))
                .transpose()
        };
        let value = if let Some(digits) = text("number")? {
            let integer = self.rows.borrow().text[digits.clone()].parse();
            integer.map_or(Stored::Number(digits), |integer| Stored::Plain(Value::Integer(integer)))
        } else if let Some(json) = text("json")? {
            Stored::Json(json)
        } else if let Some(index) = description.get::<_, Option<usize>>("attachment")? {
            let content =
                self.attachments.borrow().get(index).cloned().ok_or(rquickjs::Error::Unknown)?;
            self.rows.borrow_mut().binary_bytes += content.len();
            Stored::Bytes(content)
        } else {
            self.plain(&description.get("plain")?, column)?.ok_or(rquickjs::Error::Unknown)?
        };
        let size = description.get("size")?;
        Ok(StoredCell { column, value, parameter: text("type")?.map(|name| (name, size)) })
    }

    fn text(&self, text: rquickjs::String<'_>, column: usize) -> Result<Range<usize>> {
        let ctx = text.ctx().clone();
        if let Ok(text) = text.to_cstring()?.validate() {
            return Ok(self.rows.borrow_mut().push_text(&text));
        }
        let name = self.rows.borrow().names[column].clone();
        Err(Exception::throw_type(
            &ctx,
            &format!("the text for the column {name} holds half of a surrogate pair"),
        ))
    }
}

fn check_size(ctx: &Ctx<'_>, watch: &Watch, bytes: usize) -> Result<()> {
    if bytes <= watch.limits.row_bytes {
        return Ok(());
    }
    let cause =
        format!("the rows of one document take more than {} MiB", watch.limits.row_bytes >> 20);
    Err(watch.stop(ctx, FaultKind::Limit, cause))
}
