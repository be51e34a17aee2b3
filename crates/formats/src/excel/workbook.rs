//! A workbook's sheets, and their rows.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use calamine::{
    Data, DataRef, Range, Reader, Sheet, SheetType, SheetVisible, Style, Xls, XlsError, XlsOptions,
    Xlsx, XlsxError,
};
use stores::{Error, ErrorKind, Result};

use super::cell::{Cell, Padding};
use super::serial::Epoch;
use super::{archive, damaged, xls_padding};
use crate::{MAX_RATIO, ReadOptions, unreadable};

/// The old format is read whole.
const MAX_XLS_BYTES: u64 = 128 * 1024 * 1024;
/// Every cell of a small file can name the same long string.
const MAX_ROW_BYTES: usize = 64 << 20;
const MAX_XLS_CELLS: usize = 10_000_000;

type Parser<'f> = Xlsx<BufReader<OwnPlace<'f>>>;

pub(super) struct Workbook<'f> {
    file: &'f File,
    content: Content<'f>,
    sheets: Vec<Sheet>,
    exact: bool,
    pub(super) epoch: Epoch,
}

enum Content<'f> {
    /// A parser tells a cell's formula or its style. Where styles matter too, a second one keeps step with it.
    Xlsx(Box<Parser<'f>>, Option<Box<Parser<'f>>>),
    Xls(Box<Xls<BufReader<OwnPlace<'f>>>>, Range<Data>),
}

/// A row that has cells, if only empty ones.
#[derive(Default)]
pub(super) struct Row<'a> {
    /// From 0.
    pub(super) index: u32,
    /// Those that are not empty, with their columns, in order.
    pub(super) cells: Vec<(usize, Cell<'a>)>,
}

/// A cell with its row and column.
type Placed<'a> = ((u32, u32), Option<Cell<'a>>);

/// The rows of one sheet.
pub(super) struct Rows<'a> {
    cells: Box<dyn FnMut() -> Result<Option<Placed<'a>>> + 'a>,
    next: Option<Placed<'a>>,
}

impl<'f> Workbook<'f> {
    pub(super) fn open(file: &'f File, options: &ReadOptions) -> Result<Self> {
        let mut start = Vec::new();
        from_start(file).take(2).read_to_end(&mut start).map_err(unreadable)?;
        let (sheets, is_1904, content) = match start[..] {
            [b'P', b'K'] => {
                let max_ratio = options.max_ratio.unwrap_or(MAX_RATIO);
                archive::check(file, if options.exact { u32::MAX } else { max_ratio })?;
                let xlsx = Xlsx::new(from_start(file)).map_err(damaged)?;
                let sheets = xlsx.sheets_metadata().to_vec();
                (sheets, xlsx.has_1904_epoch(), Content::Xlsx(xlsx.into(), None))
            }
            [0xd0, 0xcf] => {
                let xls = open_xls(file)?;
                let sheets = xls.sheets_metadata().to_vec();
                (sheets, xls.has_1904_epoch(), Content::Xls(xls.into(), Range::empty()))
            }
            _ => {
                return Err(ErrorKind::BadData
                    .because("it is not an Excel workbook")
                    .and("If it is text under another name, set Format to Csv"));
            }
        };
        let sheets = sheets.into_iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).collect();
        let epoch = if is_1904 { Epoch::Of1904 } else { Epoch::Of1900 };
        Ok(Self { file, content, sheets, exact: options.exact, epoch })
    }

    /// The sheet of this name, or else the only visible one with data. There is none if no sheet has any.
    pub(super) fn choose(&mut self, name: Option<&str>) -> Result<Option<String>> {
        let sheets = self.sheets.clone();
        if self.exact {
            return Ok(sheets.into_iter().next().map(|sheet| sheet.name));
        }
        if let Some(name) = name {
            let folded = |name: &str| name.trim().to_lowercase();
            let like = |name| sheets.iter().find(|sheet| folded(&sheet.name) == folded(name));
            // Excel's database drivers end a sheet's name with a dollar sign.
            let bare = name.strip_suffix('$').unwrap_or(name);
            let same = |name| sheets.iter().find(|sheet| sheet.name == name);
            let found = same(name).or(same(bare)).or(like(name)).or(like(bare));
            let missing = || refusal(&format!("it has no sheet '{bare}'. Its sheets are"), &sheets);
            return Ok(Some(found.ok_or_else(missing)?.name.clone()));
        }
        let mut filled = Vec::new();
        for sheet in sheets {
            if self.has_data(&sheet.name).map_err(|error| error.at(place(&sheet.name)))? {
                filled.push(sheet);
            }
        }
        let mut visible = filled.iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
        match (visible.next(), visible.next()) {
            (Some(only), None) => Ok(Some(only.name.clone())),
            _ if filled.is_empty() => Ok(None),
            _ => Err(refusal("set Sheet to one of its sheets with data:", &filled)),
        }
    }

    fn has_data(&mut self, sheet: &str) -> Result<bool> {
        let (mut rows, mut row) = (self.rows(sheet)?, Row::default());
        while rows.read(&mut row)? {
            if !row.is_blank() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn rows<'a>(&'a mut self, sheet: &str) -> Result<Rows<'a>> {
        let (xlsx, twin) = match &mut self.content {
            Content::Xlsx(xlsx, twin) => (xlsx, twin),
            Content::Xls(xls, range) => {
                *range = xls.worksheet_range(sheet).map_err(damaged)?;
                let index = xls.sheets_metadata().iter().rposition(|known| known.name == sheet);
                let padded = xls_padding::read(from_start(self.file), index.unwrap_or_default())
                    .map_err(damaged)?;
                let (top, left) = range.start().unwrap_or_default();
                let mut cells = range.used_cells().map(move |(row, column, value)| {
                    let place = (top + row as u32, left + column as u32);
                    (
                        place,
                        Cell::of(borrowed(value), padded.get(&place).copied().unwrap_or_default()),
                    )
                });
                return Rows::new(move || Ok(cells.next()));
            }
        };
        let reader = xlsx.worksheet_cells_reader(sheet).map_err(damaged)?;
        let mut paddings: Vec<_> = reader.styles().iter().map(padding).collect();
        drop(reader);
        let mut reader = xlsx.worksheet_cells_reader(sheet).map_err(damaged)?;
        // An export has no formulas, and its formats give each number's scale.
        if self.exact {
            return Rows::new(move || {
                let next = reader.next_cell_with_style_id().map_err(damaged)?;
                Ok(next.map(|(cell, style)| {
                    let padding = paddings.get(style).copied().unwrap_or_default();
                    (cell.get_position(), Cell::of(cell.get_value().clone(), padding))
                }))
            });
        }
        paddings.iter_mut().for_each(|padding| padding.decimals = 0);
        if twin.is_none() && paddings.iter().any(|padding| padding.whole > 1) {
            *twin = Some(Xlsx::new(from_start(self.file)).map_err(damaged)?.into());
        }
        let styles = twin.as_mut().map(|twin| twin.worksheet_cells_reader(sheet));
        let mut styles = styles.transpose().map_err(damaged)?;
        Rows::new(move || {
            let Some(cell) = reader.next_cell_with_formula_metadata().map_err(damaged)? else {
                return Ok(None);
            };
            let styled = styles.as_mut().map(|styles| styles.next_cell_with_style_id());
            let styled = styled.transpose().map_err(damaged)?.flatten();
            let padding = styled.and_then(|(_, style)| paddings.get(style).copied());
            let content = match (cell.value, cell.formula) {
                (DataRef::Empty, Some(_)) => Some(Cell::Uncomputed),
                // That is the only way for a formula to leave its cell blank.
                (DataRef::String(text), Some(_)) if text.is_empty() => None,
                (value, _) => Cell::of(value, padding.unwrap_or_default()),
            };
            Ok(Some((cell.pos, content)))
        })
    }
}

impl Row<'_> {
    pub(super) fn is_blank(&self) -> bool {
        self.cells.iter().all(|(_, cell)| cell.is_blank())
    }

    /// As the user sees it.
    pub(super) fn number(&self) -> u64 {
        u64::from(self.index) + 1
    }
}

impl<'a> Rows<'a> {
    fn new(mut cells: impl FnMut() -> Result<Option<Placed<'a>>> + 'a) -> Result<Self> {
        Ok(Self { next: cells()?, cells: Box::new(cells) })
    }

    /// Fills the row with the next one, if there is one.
    pub(super) fn read(&mut self, row: &mut Row<'a>) -> Result<bool> {
        let Some(((index, _), _)) = self.next else { return Ok(false) };
        row.index = index;
        row.cells.clear();
        let mut bytes = 0;
        while let Some((place, cell)) = self.next.take_if(|((own, _), _)| *own == index) {
            bytes += cell.as_ref().and_then(Cell::text).map_or(0, str::len);
            if bytes > MAX_ROW_BYTES {
                let (number, limit) = (row.number(), MAX_ROW_BYTES >> 20);
                let cause = format!("row {number} has more than {limit} MiB of text");
                return Err(ErrorKind::BadData.because(cause));
            }
            row.cells.extend(cell.map(|cell| (place.1 as usize, cell)));
            let after = |error: Error| error.at(format!("after row {index}"));
            self.next = (self.cells)().map_err(after)?;
            if self.next.as_ref().is_some_and(|(next, _)| *next <= place) {
                return Err(after(damaged("its cells are out of order")));
            }
        }
        Ok(true)
    }
}

/// Words that name a sheet.
pub(super) fn place(sheet: &str) -> String {
    format!("sheet '{sheet}'")
}

fn refusal(cause: &str, sheets: &[Sheet]) -> Error {
    let listed = sheets.iter().map(|sheet| match sheet.visible {
        SheetVisible::Visible => format!("'{}'", sheet.name),
        _ => format!("'{}' (hidden)", sheet.name),
    });
    ErrorKind::InvalidInput.because(format!("{cause} {}", listed.collect::<Vec<_>>().join(", ")))
}

fn padding(style: &Style) -> Padding {
    let format = style.number_format.as_ref();
    format.map(|format| Padding::of_format(&format.format_code)).unwrap_or_default()
}

fn open_xls(file: &File) -> Result<Xls<BufReader<OwnPlace<'_>>>> {
    let refuse = |cause: &str| ErrorKind::BadData.because(cause);
    let too_large = || {
        refuse(&format!("it is an xls over {} MiB or {MAX_XLS_CELLS} cells", MAX_XLS_BYTES >> 20))
            .and("Save it as xlsx")
    };
    if file.metadata().map_err(unreadable)?.len() > MAX_XLS_BYTES {
        return Err(too_large());
    }
    let mut options = XlsOptions::default();
    options.max_cells = MAX_XLS_CELLS;
    // An encrypted xlsx comes in the same container.
    let hides_xlsx = || matches!(Xlsx::new(from_start(file)), Err(XlsxError::Password));
    Xls::new_with_options(from_start(file), options).map_err(|error| match error {
        XlsError::CellLimitExceeded { .. } => too_large(),
        _ if matches!(error, XlsError::Password) || hides_xlsx() => {
            refuse("it is protected by a password. Save it without one")
        }
        _ => damaged(error),
    })
}

fn borrowed(value: &Data) -> DataRef<'_> {
    match value {
        // Only a formula that leaves its cell blank gives empty text in this format.
        Data::String(text) if text.is_empty() => DataRef::Empty,
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => {
            DataRef::SharedString(text)
        }
        Data::Int(number) => DataRef::Int(*number),
        Data::Float(number) => DataRef::Float(*number),
        Data::Bool(value) => DataRef::Bool(*value),
        Data::DateTime(days) => DataRef::DateTime(*days),
        Data::Error(error) => DataRef::Error(error.clone()),
        Data::Empty => DataRef::Empty,
    }
}

fn from_start(file: &File) -> BufReader<OwnPlace<'_>> {
    BufReader::new(OwnPlace { file, at: 0 })
}

/// Reads a file that others on the same thread read too.
struct OwnPlace<'f> {
    file: &'f File,
    at: u64,
}

impl Read for OwnPlace<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.seek(SeekFrom::Start(self.at))?;
        self.file.read(buffer).inspect(|count| self.at += *count as u64)
    }
}

impl Seek for OwnPlace<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(SeekFrom::Start(self.at))?;
        self.file.seek(to).inspect(|at| self.at = *at)
    }
}
