//! Reads a settings file: JSON with comments, trailing commas and a byte-order mark.

use std::io::ErrorKind;
use std::path::Path;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde_json::Value as Json;

use crate::layer::Layer;
use crate::{Error, Value};

/// The file that both daemons read from the working folder.
pub(crate) const APP_SETTINGS: &str = "appsettings.json";

/// Reads a file, or gives `None` when it does not exist.
pub(crate) fn read(path: &Path) -> Result<Option<Layer>, Error> {
    Ok(read_with_tree(path)?.map(|(layer, _)| layer))
}

/// Also gives the file as plain JSON.
pub(crate) fn read_with_tree(path: &Path) -> Result<Option<(Layer, Json)>, Error> {
    match std::fs::read_to_string(path) {
        Ok(text) => parse(path, text.trim_start_matches('\u{feff}')).map(Some),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::new(path.display(), format!("cannot be read: {error}"))),
    }
}

fn parse(path: &Path, text: &str) -> Result<(Layer, Json), Error> {
    // Extended escapes would turn a path such as "C:\data" into other text without a word.
    let options = ParseOptions {
        allow_missing_commas: false,
        allow_extended_string_escapes: false,
        ..ParseOptions::default()
    };
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options).map_err(
        |error| {
            let place = format!(
                "{}, line {}, column {}",
                path.display(),
                error.line_display(),
                error.column_display()
            );
            Error::new(place, format!("not valid JSON: {}", error.kind()))
        },
    )?;
    let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let mut file = File { path, line_ends, layer: Layer::default() };
    match &parsed.value {
        None => {}
        Some(root @ ast::Value::Object(_)) => file.add("", root)?,
        Some(other) => {
            let cause = r#"must hold a JSON object, such as {"Stores": {"Stores": [...]}}"#;
            return Err(Error::new(file.place(other), cause));
        }
    }
    Ok((file.layer, parsed.value.as_ref().map_or(Json::Null, tree)))
}

fn tree(node: &ast::Value<'_>) -> Json {
    match node {
        ast::Value::Object(object) => {
            let members = object.properties.iter();
            members.map(|member| (member.name.as_str(), tree(&member.value))).collect()
        }
        ast::Value::Array(array) => array.elements.iter().map(tree).collect(),
        ast::Value::NullKeyword(_) => Json::Null,
        ast::Value::StringLit(string) => string.value.as_ref().into(),
        // A number that JSON would respell, such as a password 1E5, stays the text that it is.
        ast::Value::NumberLit(number) => serde_json::from_str::<Json>(number.value)
            .ok()
            .filter(|parsed| parsed.as_number().is_some_and(|read| read.as_str() == number.value))
            .unwrap_or_else(|| number.value.into()),
        ast::Value::BooleanLit(boolean) => boolean.value.into(),
    }
}

struct File<'a> {
    path: &'a Path,
    line_ends: Vec<usize>,
    layer: Layer,
}

impl File<'_> {
    fn place(&self, node: &ast::Value<'_>) -> String {
        let line = self.line_ends.partition_point(|&end| end < node.start()) + 1;
        format!("{}, line {line}", self.path.display())
    }

    /// Flattens a node as .NET does: levels are joined by colons and array positions are numbers.
    fn add(&mut self, key: &str, node: &ast::Value<'_>) -> Result<(), Error> {
        let below =
            |name: &str| if key.is_empty() { name.to_owned() } else { format!("{key}:{name}") };
        let text = match node {
            ast::Value::Object(object) => {
                return object.properties.iter().try_for_each(|property| {
                    self.add(&below(property.name.as_str()), &property.value)
                });
            }
            ast::Value::Array(array) => {
                let mut elements = array.elements.iter().enumerate();
                return elements.try_for_each(|(position, element)| {
                    self.add(&below(&position.to_string()), element)
                });
            }
            ast::Value::NullKeyword(_) => return Ok(()),
            ast::Value::StringLit(string) => string.value.to_string(),
            ast::Value::NumberLit(number) => number.value.to_owned(),
            ast::Value::BooleanLit(boolean) => boolean.value.to_string(),
        };
        let name = key.rsplit(':').next().unwrap_or(key);
        self.layer.insert(key, Value::new(text, format!("{}, {name}", self.place(node))))
    }
}
