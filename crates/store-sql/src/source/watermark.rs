//! Reading only what changed, without passing a row that commits late.
//!
//! The order matters. First the column's highest value is noted, then the open transactions, then the rows are read.
//! A row at or below that value is thus either read, or belongs to a transaction that was seen open.

use std::time::Duration;

use rows::{LogicalType, TextReader, Value};
use stores::{ColumnStructure, ErrorKind, Increment, Result, Watermark};
use tokio::time::{Instant, sleep};

use super::SqlSource;
use crate::engine::Syntax;

/// Most writers end at once, and waiting for them lets the watermark of a busy table advance.
const PAUSE: Duration = Duration::from_millis(50);
const MAX_PAUSES: u32 = 20;
const SECOND: i128 = 1_000_000;
const DAY: i128 = 86_400 * SECOND;
const UNSEEN: &str = "This role cannot see the source's open transactions, so only Overlap covers rows that commit late.";

impl SqlSource {
    pub(super) async fn narrow_to(&mut self, increment: &Increment) -> Result<Watermark> {
        let (syntax, column) = (self.link.syntax.clone(), self.columns[increment.column].clone());
        let scale = Scale::of(&column.logical).ok_or_else(|| Increment::unfit(&column.name))?;
        let value = syntax.sortable(&syntax.identifier(&column.name), &column.logical);
        let bound = |point| scale.bound(&*syntax, &column.logical, point);
        // Rows dated in the future would carry the watermark past rows yet to come. They are read every time.
        let plausible = match scale {
            Scale::Number => format!("{value} IS NOT NULL"),
            _ => format!("{value} <= {}", bound(jiff::Timestamp::now().as_microsecond().into())?),
        };
        let highest = format!("SELECT MAX({value}) FROM {} WHERE {plausible}", self.relation());

        let (mut watermark, mut found) = (Watermark::default(), None);
        if let Some(mark) = &increment.after
            && let Some(point) = scale.read(mark)
            && let Ok(start) = bound(point.saturating_sub(scale.overlap(increment)))
        {
            found = self.highest(&format!("{highest} AND {value} >= {start}")).await?;
            if found.is_some() {
                self.filter = Some(format!("({value} >= {start} OR {value} IS NULL)"));
                watermark.value = Some(mark.clone());
            } else {
                watermark = Watermark::out_of_reach(mark);
            }
        }
        if found.is_none() {
            found = self.highest(&highest).await?;
        }

        let (noted, oldest) = (Instant::now(), self.link.connection.oldest_transaction().await?);
        if oldest.is_none() && increment.overlap.is_none() {
            return Err(ErrorKind::InvalidInput
                .because("the source's open transactions cannot be seen, so a row that commits late could be missed")
                .and("Let the role see them, or set Incremental.Overlap to more than the longest transaction spans"));
        }
        let Some(highest) = found.and_then(|text| scale.read(&text)) else { return Ok(watermark) };
        match oldest {
            None => {
                watermark =
                    Watermark { value: Some(scale.spell(highest).0), note: Some(UNSEEN.to_owned()) }
            }
            Some(age) if scale != Scale::Number => {
                watermark.value = Some(scale.spell(highest - age.as_micros().cast_signed()).0);
            }
            Some(age) if age.is_zero() || self.have_ended(noted).await? => {
                watermark.value = Some(scale.spell(highest).0)
            }
            Some(_) => watermark.note = Some(Watermark::HELD_BACK.to_owned()),
        }
        Ok(watermark)
    }

    async fn highest(&mut self, sql: &str) -> Result<Option<String>> {
        let found = self.link.column(sql).await.map_err(|error| match error.kind() {
            ErrorKind::QueryFailed => error.and(
                "Incremental reads the query as a subquery, whose columns need names of their own",
            ),
            _ => error,
        });
        Ok(found?.pop())
    }

    /// Whether every transaction that was open at that time ends within a second.
    async fn have_ended(&mut self, noted: Instant) -> Result<bool> {
        for _ in 0..MAX_PAUSES {
            sleep(PAUSE).await;
            let passed = noted.elapsed();
            if self.link.connection.oldest_transaction().await?.is_some_and(|age| age < passed) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// A condition that holds when a column is at or past a watermark, if the two can be compared.
pub(crate) fn reaches(syntax: &dyn Syntax, column: &ColumnStructure, mark: &str) -> Option<String> {
    let scale = Scale::of(&column.logical)?;
    let bound = scale.bound(syntax, &column.logical, scale.read(mark)?).ok()?;
    Some(format!(
        "{} >= {bound}",
        syntax.sortable(&syntax.identifier(&column.name), &column.logical)
    ))
}

/// How a column's values lie on a line of microseconds, or of whole units.
#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Instant,
    Timestamp,
    Date,
    Number,
}

impl Scale {
    fn of(logical: &LogicalType) -> Option<Self> {
        match logical {
            LogicalType::Instant { .. } => Some(Self::Instant),
            LogicalType::Timestamp { .. } => Some(Self::Timestamp),
            LogicalType::Date => Some(Self::Date),
            LogicalType::Float32 | LogicalType::Float64 => None,
            _ => logical.is_number().then_some(Self::Number),
        }
    }

    fn overlap(self, increment: &Increment) -> i128 {
        match self {
            Self::Number => increment.overlap_units().into(),
            _ => i128::from(increment.overlap_seconds()) * SECOND,
        }
    }

    /// The SQL for a value at or below a point, to compare with a column of this type.
    fn bound(self, syntax: &dyn Syntax, column: &LogicalType, point: i128) -> Result<String> {
        // An engine can refuse a time with more digits than its column has.
        let step = match *column {
            LogicalType::Timestamp { precision } => SECOND / 10_i128.pow(precision.into()),
            _ => 1,
        };
        let (text, logical) = self.spell(point - point.rem_euclid(step));
        syntax.literal(&text, &logical).map(|literal| syntax.sortable(&literal, &logical))
    }

    /// The point at or below a value.
    fn read(self, text: &str) -> Option<i128> {
        let logical = match self {
            Self::Number => LogicalType::Numeric { limits: None },
            _ => LogicalType::Instant { precision: 6 },
        };
        let mut reader = TextReader::new(&logical, 1, 0);
        reader.push(text).ok()?;
        match reader.finish().get(0)? {
            Value::Instant(micros) => Some(micros),
            Value::Numeric(digits) => match digits.split_once('.') {
                Some((whole, _)) => {
                    Some(whole.parse::<i128>().ok()? - i128::from(whole.starts_with('-')))
                }
                None => digits.parse().ok(),
            },
            _ => None,
        }
    }

    /// The value at or below a point.
    fn spell(self, point: i128) -> (String, LogicalType) {
        match self {
            Self::Instant => {
                (Value::Instant(point).to_string(), LogicalType::Instant { precision: 6 })
            }
            Self::Timestamp => {
                (Value::Timestamp(point).to_string(), LogicalType::Timestamp { precision: 6 })
            }
            Self::Date => {
                (Value::Date(point.div_euclid(DAY) as i32).to_string(), LogicalType::Date)
            }
            Self::Number if i64::try_from(point).is_ok() => (point.to_string(), LogicalType::Int64),
            Self::Number => (point.to_string(), LogicalType::Numeric { limits: None }),
        }
    }
}
