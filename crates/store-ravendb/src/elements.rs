//! The elements of one array in a long answer, parsed on a thread of its own.
//!
//! RavenDB has sent 200 long before it can fail. It then breaks off, appends an error, or closes the array and adds a
//! key `Error`. So the end counts only after the whole object, without that key, and with as many elements as it promised.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};
use std::sync::Arc;

use formats::{blocking, decompressed};
use serde::Deserializer as _;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use stores::{ByteStream, Error, ErrorKind, Result};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::api::{Api, MAX_MEBIBYTES, first_line};

const GROUP_BYTES: usize = 256 * 1024;
const BUFFER_BYTES: usize = 64 * 1024;

/// Gives `None` for an element that has not the expected form.
pub(crate) type Parse<T> = fn(Box<RawValue>) -> Option<T>;

/// Dropping it ends the thread.
pub(crate) struct Elements<T> {
    /// The end is a message of its own.
    groups: mpsc::Receiver<Result<Option<Vec<T>>>>,
    api: Arc<Api>,
    _feeding: AbortOnDropHandle<()>,
}

impl<T: Send + 'static> Elements<T> {
    pub(crate) fn of(
        api: &Arc<Api>,
        content: ByteStream,
        key: &'static str,
        parse: Parse<T>,
    ) -> Result<Self> {
        let (mut bytes, feeding) = blocking(content);
        let (sender, groups) = mpsc::channel(2);
        let own = api.clone();
        let work = move || {
            let mut deliver = |group| sender.blocking_send(Ok(Some(group))).is_ok();
            let outcome = read(&mut bytes, key, parse, &mut deliver);
            let end = outcome.map_err(|fault| bytes.failure().unwrap_or_else(|| fault.of(&own)));
            let _ = sender.blocking_send(end.map(|()| None));
        };
        let thread = std::thread::Builder::new().name("ravendb reader".into()).spawn(work);
        thread.map_err(|error| ErrorKind::Unhandled.because(error.to_string()))?;
        Ok(Self { groups, api: api.clone(), _feeding: feeding })
    }

    /// Some elements. `None` comes once, and only after all of them.
    pub(crate) async fn next(&mut self) -> Result<Option<Vec<T>>> {
        self.groups.recv().await.unwrap_or_else(|| Err(self.api.strange()))
    }
}

#[derive(Debug, PartialEq)]
enum Fault {
    Strange,
    TooLarge,
    Said(String),
}

impl Fault {
    fn of(self, api: &Api) -> Error {
        match self {
            Self::Strange => api.strange(),
            Self::TooLarge => api.too_large(),
            Self::Said(message) => api.error(
                ErrorKind::QueryFailed,
                format!("RavenDB fails within its answer ({})", first_line(&message)),
            ),
        }
    }
}

fn read<T>(
    bytes: impl Read,
    key: &str,
    parse: Parse<T>,
    deliver: &mut dyn FnMut(Vec<T>) -> bool,
) -> Result<(), Fault> {
    let text = decompressed(bytes, u32::MAX).map_err(|_| Fault::Strange)?.0;
    let held = Cell::new(0);
    let text = BufReader::with_capacity(BUFFER_BYTES, Limited { text, held: &held });
    let mut answer = Answer { key, parse, deliver, held: &held, said: None, count: None };
    let mut parser = serde_json::Deserializer::from_reader(text);
    let promised = parser.deserialize_map(&mut answer).and_then(|it| parser.end().map(|()| it));
    match (answer.said, promised, answer.count) {
        (Some(message), ..) => Err(Fault::Said(message)),
        _ if held.get() > MAX_MEBIBYTES << 20 => Err(Fault::TooLarge),
        (_, Ok(promised), Some(count)) if promised.is_none_or(|total| total == count) => Ok(()),
        _ => Err(Fault::Strange),
    }
}

/// Fails when too much is read for one element.
struct Limited<'a, R> {
    text: R,
    held: &'a Cell<usize>,
}

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        self.held.update(|held| held + count);
        match self.held.get() > MAX_MEBIBYTES << 20 {
            true => Err(io::ErrorKind::FileTooLarge.into()),
            false => Ok(count),
        }
    }
}

struct Answer<'a, T> {
    key: &'a str,
    parse: Parse<T>,
    deliver: &'a mut dyn FnMut(Vec<T>) -> bool,
    held: &'a Cell<usize>,
    said: Option<String>,
    /// The elements, once their array is closed.
    count: Option<u64>,
}

impl<'de, T> Visitor<'de> for &mut Answer<'_, T> {
    /// How many elements the answer says that it has.
    type Value = Option<u64>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut promised = None;
        while let Some(key) = object.next_key::<String>()? {
            match key.as_str() {
                "Error" => self.said = Some(object.next_value()?),
                "TotalResults" => promised = Some(object.next_value()?),
                _ if key == self.key => object.next_value_seed(Array(&mut *self))?,
                _ => drop(object.next_value::<IgnoredAny>()?),
            }
        }
        Ok(promised)
    }
}

struct Array<'a, 'b, T>(&'a mut Answer<'b, T>);

impl<'de, T> DeserializeSeed<'de> for Array<'_, '_, T> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_seq(self)
    }
}

impl<'de, T> Visitor<'de> for Array<'_, '_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        let stop = || de::Error::custom("stopped");
        let (answer, mut group, mut bytes, mut count) = (self.0, Vec::new(), 0, 0);
        while let Some(element) = array.next_element::<Box<RawValue>>()? {
            answer.held.set(0);
            (bytes, count) = (bytes + element.get().len(), count + 1);
            group.push((answer.parse)(element).ok_or_else(stop)?);
            if bytes >= GROUP_BYTES {
                bytes = 0;
                (answer.deliver)(std::mem::take(&mut group)).then_some(()).ok_or_else(stop)?;
            }
        }
        answer.count = Some(count);
        (group.is_empty() || (answer.deliver)(group)).then_some(()).ok_or_else(stop)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn elements(answer: &[u8]) -> Result<Vec<String>, Fault> {
        let mut all = Vec::new();
        let mut deliver = |group| {
            all.extend(group);
            true
        };
        read(answer, "Results", |json| Some(json.get().to_owned()), &mut deliver).map(|()| all)
    }

    #[test]
    fn a_failure_after_the_status_is_no_end() {
        let said = elements(br#"{"Results":[1],"Error":"out of memory"}"#);
        assert_eq!(said, Err(Fault::Said("out of memory".into())));
        for answer in [
            r#"{"TotalResults":2,"Results":[1]}"#,
            r#"{"Results":[1]}{"Type":"Exception"}"#,
            r#"{"Results":[1,{"Type":"Exception"}"#,
            r#"{"Results":null}"#,
            "{}",
            "<html></html>",
        ] {
            assert_eq!(elements(answer.as_bytes()), Err(Fault::Strange), "{answer}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_answer_is_read_whole_and_never_when_cut(texts in prop::collection::vec(r#"[\]\[}{",\\é\n]{0,6}"#, 0..5)) {
            let documents: Vec<_> = texts.iter().map(|text| json!({text: [text, 1.5]})).collect();
            let answer = json!({"Results": documents, "Includes": {}}).to_string().into_bytes();
            let expected = documents.iter().map(ToString::to_string).collect();
            prop_assert_eq!(elements(&answer), Ok(expected));
            for length in 0..answer.len() {
                prop_assert_eq!(elements(&answer[..length]), Err(Fault::Strange));
            }
        }
    }
}
