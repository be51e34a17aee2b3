//! Log lines as flat JSON objects, so that `execution` is the same key in both daemons.

use std::fmt;

use jiff::Timestamp;
use serde_json::{Map, Value};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::{JsonFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, FormattedFields};
use tracing_subscriber::registry::{LookupSpan, Scope};

type Fields = Map<String, Value>;

/// Writes an event's fields beside those of the spans around it.
pub(crate) struct FlatJson;

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, JsonFields> for FlatJson {
    fn format_event(
        &self,
        context: &FmtContext<'_, S, JsonFields>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let parse = |text: &str| serde_json::from_str::<Fields>(text).map_err(|_| fmt::Error);
        let mut own = String::new();
        context.format_fields(Writer::new(&mut own), event)?;
        let mut fields = Fields::new();
        for span in context.event_scope().into_iter().flat_map(Scope::from_root) {
            if let Some(text) = span.extensions().get::<FormattedFields<JsonFields>>() {
                fields.extend(parse(text)?);
            }
        }
        fields.extend(parse(&own)?);
        writeln!(writer, "{}", line(*event.metadata().level(), fields))
    }
}

/// One line of the log, with the present time.
pub(crate) fn line(level: Level, fields: impl IntoIterator<Item = (String, Value)>) -> Value {
    let mut line = Fields::new();
    line.insert("timestamp".to_owned(), format!("{:.6}", Timestamp::now()).into());
    line.insert("level".to_owned(), level.as_str().into());
    line.extend(fields);
    line.into()
}
