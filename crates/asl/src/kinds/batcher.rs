//! A Map's `ItemBatcher`: groups items as `{"BatchInput": …, "Items": […]}`.

use serde_json::Value;

use crate::{
    data::{Setting, Template},
    definition::{Fields, whole_number},
    failure::{self, Halt},
    interpreter::{Run, Thread, Weight},
};

const CLOSING: &str = "]}";

#[derive(Debug)]
pub(super) struct Batcher {
    max_items: Option<Setting<u32>>,
    max_bytes: Option<Setting<u32>>,
    batch_input: Option<Template>,
}

impl Batcher {
    pub(super) fn parse(fields: &mut Fields<'_>) -> Self {
        let positive = |value: &Value| whole_number(value, &(1..=u32::MAX));
        let items = ["MaxItemsPerBatch", "MaxItemsPerBatchPath"];
        let bytes = ["MaxInputBytesPerBatch", "MaxInputBytesPerBatchPath"];
        if !items.iter().chain(&bytes).any(|name| fields.has(name)) {
            fields.fault("", "MaxItemsPerBatch or MaxInputBytesPerBatch is required");
        }
        Self {
            max_items: Setting::parse(fields, items, positive),
            max_bytes: Setting::parse(fields, bytes, positive),
            batch_input: Template::parse(fields, "BatchInput"),
        }
    }

    /// Takes and gives JSON texts. No batch is larger than the payload limit.
    pub(super) fn batch(
        &self,
        run: &Run<'_>,
        thread: &Thread,
        input: &Value,
        items: &[String],
    ) -> Result<Vec<String>, Halt> {
        let scope = run.scope(thread)?;
        let limit = |setting| {
            Ok(Setting::optional(setting, &scope, input)?.map_or(usize::MAX, |n: u32| n as usize))
        };
        let max_items = limit(&self.max_items)?;
        let max_bytes = limit(&self.max_bytes)?.min(run.limits.max_payload_bytes);
        let opening = match &self.batch_input {
            Some(shared) => {
                format!(r#"{{"BatchInput":{},"Items":["#, shared.render(&scope, input)?)
            }
            None => r#"{"Items":["#.to_owned(),
        };
        let (mut batches, mut weight, mut rest) = (Vec::new(), Weight::default(), items);
        while !rest.is_empty() {
            // Every item but the first brings a comma.
            let mut bytes = opening.len() + CLOSING.len() - 1;
            let fits = |item: &&String| {
                bytes += item.len() + 1;
                bytes <= max_bytes
            };
            let (batch, after) =
                rest.split_at(rest.iter().take(max_items).take_while(fits).count());
            if batch.is_empty() {
                let cause = format!(
                    "In the state '{}', the item at index {} does not fit a batch of {max_bytes} bytes",
                    thread.state,
                    items.len() - rest.len()
                );
                return Err(Halt::named(failure::DATA_LIMIT_EXCEEDED, cause));
            }
            let text = format!("{opening}{}{CLOSING}", batch.join(","));
            weight.add(&text, thread)?;
            batches.push(text);
            rest = after;
        }
        Ok(batches)
    }
}
