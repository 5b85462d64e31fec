//! Reads a typed-by-hand document and walks it, so that each error names its place. Null counts as left out.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexMap;
use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde_json::Value;

use crate::text;

const LARGEST_FILE: usize = 4 << 20;

#[derive(Clone, Copy)]
pub enum Syntax {
    Json,
    Yaml,
}

impl Syntax {
    pub fn parse(self, text: &str) -> Result<Value, String> {
        match self {
            Self::Json => serde_json::from_str(text).map_err(|error| error.to_string()),
            Self::Yaml => yaml(text),
        }
    }
}

pub fn read_json(path: &Path, syntax: Syntax) -> Result<Value, String> {
    if path.metadata().is_ok_and(|metadata| metadata.len() > LARGEST_FILE as u64) {
        return Err(format!("the file is over the limit of {} MiB", LARGEST_FILE >> 20));
    }
    syntax.parse(&text::read_file(path).map_err(|error| error.to_string())?)
}

/// The budget counts what aliases expand to, so a small file cannot stand for a huge one.
fn yaml(text: &str) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_total_scalar_bytes: 2 * LARGEST_FILE,
            max_nodes: 250_000,
            enforce_alias_anchor_ratio: false,
        },
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| error.render_with_formatter(&serde_saphyr::UserMessageFormatter))
}

/// A value that is not what its place calls for.
#[derive(Debug)]
pub struct Misfit(String);

impl From<Misfit> for String {
    fn from(misfit: Misfit) -> Self {
        misfit.0
    }
}

/// The places in a document that were asked for.
pub type Visited = RefCell<HashSet<String>>;

pub struct Field<'a> {
    value: &'a Value,
    place: String,
    visited: &'a Visited,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value, visited: &'a Visited) -> Self {
        Self { value, place: String::new(), visited }
    }

    pub fn value(&self) -> &'a Value {
        self.value
    }

    pub fn misfit(&self, problem: &str) -> Misfit {
        let place = self.place.strip_prefix('.').unwrap_or("the top level");
        Misfit(format!("{place} {problem}"))
    }

    pub fn get(&self, name: &str) -> Self {
        let field = self.peek(name);
        if self.value.get(name).is_some() {
            self.visited.borrow_mut().insert(field.place.clone());
        }
        field
    }

    fn peek(&self, name: &str) -> Self {
        Self { value: &self.value[name], place: format!("{}.{}", self.place, text::shorten(name, 60)), ..*self }
    }

    /// The first of two spellings that is given.
    pub fn any_of(&self, names: &[&str; 2]) -> Self {
        let [first, second] = names.map(|name| self.get(name));
        if first.value.is_null() || first.value == "" { second } else { first }
    }

    /// The whole value, whatever it holds.
    pub fn take(&self) -> Value {
        self.names().for_each(|name| drop(self.get(name).take()));
        self.value.clone()
    }

    pub fn ignore(&self) {
        self.visited.borrow_mut().remove(&self.place);
    }

    /// The outermost places below this one that were not asked for.
    pub fn unvisited(&self) -> Vec<String> {
        let below = |field: Self| {
            let visited = self.visited.borrow().contains(&field.place);
            if visited { field.unvisited() } else { vec![field.place[1..].to_owned()] }
        };
        self.names().map(|name| self.peek(name)).flat_map(below).collect()
    }

    /// A map's keys, without JSON-LD's own.
    fn names(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        self.value.as_object().into_iter().flat_map(|fields| fields.keys()).filter(|name| !name.starts_with('@'))
    }

    pub fn map(self) -> Result<Self, Misfit> {
        match self.value {
            Value::Null | Value::Object(_) => Ok(self),
            Value::Array(items) if items.is_empty() => Ok(self),
            _ => Err(self.misfit("must be a map of names to values")),
        }
    }

    pub fn entries<T>(self, read: impl Fn(Self) -> Result<T, Misfit>) -> Result<IndexMap<String, T>, Misfit> {
        let map = self.map()?;
        map.names().map(|name| Ok((name.clone(), read(map.get(name))?))).collect()
    }

    /// A list's items. A lone value is a list of one.
    pub fn items<T>(self, read: impl Fn(Self) -> Result<T, Misfit>) -> Result<Vec<T>, Misfit> {
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => {
                let given = items.iter().enumerate().filter(|(_, value)| !value.is_null());
                given.map(|(at, value)| read(Self { value, place: format!("{}[{at}]", self.place), ..self })).collect()
            }
            _ => Ok(vec![read(self)?]),
        }
    }

    pub fn texts(self) -> Result<Vec<String>, Misfit> {
        self.items(|item| item.text())
    }

    pub fn text(&self) -> Result<String, Misfit> {
        match self.value {
            Value::Null => Ok(String::new()),
            Value::String(text) => Ok(text.clone()),
            Value::Array(_) | Value::Object(_) => Err(self.misfit("must be text, not a list or a map; try quoting it")),
            scalar => Ok(scalar.to_string()),
        }
    }

    pub fn text_or(&self, default: &str) -> Result<String, Misfit> {
        let text = self.text()?;
        Ok(if text.trim().is_empty() { default } else { text.trim() }.to_owned())
    }

    /// Its text, unless that is blank.
    pub fn given(&self) -> Result<Option<String>, Misfit> {
        Ok(Some(self.text_or("")?).filter(|text| !text.is_empty()))
    }

    pub fn flag(&self) -> Result<bool, Misfit> {
        match text::key(&self.text()?).as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" | "" => Ok(false),
            _ => Err(self.misfit("must be true or false")),
        }
    }

    /// One of an enum's words, in any case and with any separator.
    pub fn word<T: DeserializeOwned + Default>(&self) -> Result<T, Misfit> {
        self.optional_word().map(Option::unwrap_or_default)
    }

    pub fn optional_word<T: DeserializeOwned>(&self) -> Result<Option<T>, Misfit> {
        if self.value.is_null() {
            return Ok(None);
        }
        let word = text::key(&text::shorten(&self.text()?, 60));
        let reader: StrDeserializer<'_, serde::de::value::Error> = word.as_str().into_deserializer();
        T::deserialize(reader)
            .map(Some)
            .map_err(|error| self.misfit(&error.to_string().replacen("unknown variant", "cannot be", 1)))
    }
}
