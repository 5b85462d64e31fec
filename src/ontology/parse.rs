//! Reads either dialect into a [`Schema`].

use std::path::Path;

use serde_json::Value;

use super::OntologyError;
use super::schema::{
    ANY, Additions, Constraint, Datatype, Direction, Naming, Node, Policy, Property, Relationship, Schema, Wording,
};
use crate::domain::Op;
use crate::text;
use crate::text::document::{Field, Misfit, Syntax, Visited, read_json};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    JsonLd,
    Yaml,
}

impl Dialect {
    fn syntax(self) -> Syntax {
        if self == Self::Yaml { Syntax::Yaml } else { Syntax::Json }
    }
}

pub struct Parsed {
    pub schema: Schema,
    /// The places that have no meaning in the dialect, such as a misspelt key.
    pub ignored: Vec<String>,
}

pub fn file(path: &Path) -> Result<Parsed, OntologyError> {
    let read = || {
        let dialect = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("yaml" | "yml") => Dialect::Yaml,
            Some("jsonld" | "json") => Dialect::JsonLd,
            _ => return Err("the file's name must end in .yaml, .yml, .jsonld or .json".to_owned()),
        };
        document(&read_json(path, dialect.syntax())?, dialect)
    };
    read().map_err(|problem| OntologyError::in_file(path, problem))
}

pub fn source(text: &str, dialect: Dialect) -> Result<Parsed, String> {
    document(&dialect.syntax().parse(text)?, dialect)
}

pub fn document(json: &Value, dialect: Dialect) -> Result<Parsed, String> {
    let visited = Visited::default();
    let top = Field::root(json, &visited).map()?;
    Ok(Parsed { schema: schema(&top, dialect)?, ignored: top.unvisited() })
}

fn schema(top: &Field<'_>, dialect: Dialect) -> Result<Schema, Misfit> {
    let names = if dialect == Dialect::Yaml { ["graph_type", "name"] } else { ["name", "graph_type"] };
    let name = top.any_of(&names).text_or("Unnamed")?;
    Ok(Schema {
        package_id: top.any_of(&["package_id", "packageId"]).text_or(&name)?,
        name,
        version: top.get("version").text_or("1.0.0")?,
        description: top.get("description").text()?,
        graph_model: top.get("graph_model").text_or("lpg")?.to_lowercase(),
        namespace: top.get("namespace").text()?,
        policy: Policy { validation: top.get("validation").word()?, instructions: top.get("instructions").texts()? },
        nodes: top.get("nodes").entries(|field| node(field.map()?, dialect))?,
        relationships: top.get("relationships").entries(|field| relationship(field.map()?, dialect))?,
    })
}

fn node(field: Field<'_>, dialect: Dialect) -> Result<Node, Misfit> {
    Ok(Node {
        description: field.get("description").text()?,
        naming: naming(&field)?,
        broader: field.get("broader").texts()?,
        identity_keys: field.any_of(&["identity_keys", "identityKeys"]).texts()?,
        cross_source_unique: field.any_of(&["cross_source_unique", "crossSourceUnique"]).flag()?,
        properties: field.get("properties").entries(|field| property(field, dialect))?,
    })
}

fn naming(field: &Field<'_>) -> Result<Naming, Misfit> {
    Ok(Naming { aliases: field.get("aliases").texts()?, same_as: field.any_of(&["sameAs", "same_as"]).text()? })
}

fn property(field: Field<'_>, dialect: Dialect) -> Result<Property, Misfit> {
    if field.value().is_string() {
        let named: Datatype = field.word().unwrap_or_default();
        // In SEOCHO's YAML a bare word means a string, whatever it says.
        let datatype = if dialect == Dialect::Yaml { Datatype::String } else { named };
        if datatype != named {
            field.ignore();
        }
        return Ok(Property { datatype, ..Property::default() });
    }
    let field = field.map()?;
    let (datatype, unique) = match dialect {
        Dialect::JsonLd => (field.get("type").word().unwrap_or_default(), field.get("unique").flag()?),
        Dialect::Yaml => (field.get("type").word()?, field.get("constraint").text()?.eq_ignore_ascii_case("unique")),
    };
    let required = field.get("required").flag()?;
    Ok(Property {
        datatype,
        constraint: Constraint::of(unique, required),
        index: field.get("index").flag()?,
        required,
        description: field.get("description").text()?,
        aliases: field.get("aliases").texts()?,
        choices: field.get("enum").items(|choice| choice.text().map(|_| choice.value().clone()))?,
        range: range(&field.get("range"), dialect)?,
        additions: additions(&field)?,
    })
}

fn range(field: &Field<'_>, dialect: Dialect) -> Result<Option<[f64; 2]>, Misfit> {
    let bound = |at: usize| field.value()[at].as_f64().or_else(|| field.value()[at].as_str()?.trim().parse().ok());
    match [0, 1, 2].map(|at| bound(at).filter(|bound| bound.is_finite())) {
        [Some(min), Some(max), None] if min <= max => Ok(Some([min, max])),
        _ if field.value().is_null() => Ok(None),
        // JSON-LD has other uses for the word.
        _ if dialect == Dialect::JsonLd => {
            field.ignore();
            Ok(None)
        }
        _ => Err(field.misfit("must be two numbers, [min, max]")),
    }
}

fn relationship(field: Field<'_>, dialect: Dialect) -> Result<Relationship, Misfit> {
    let hint = field.any_of(&["degreeHint", "degree_hint"]);
    Ok(Relationship {
        source: field.get("source").text_or(ANY)?,
        target: field.get("target").text_or(ANY)?,
        description: field.get("description").text()?,
        cardinality: field.get("cardinality").word()?,
        naming: naming(&field)?,
        direction: Direction {
            source_role: field.any_of(&["sourceRole", "source_role"]).text()?,
            target_role: field.any_of(&["targetRole", "target_role"]).text()?,
            source_phrases: field.any_of(&["sourcePhrases", "source_phrases"]).texts()?,
            target_phrases: field.any_of(&["targetPhrases", "target_phrases"]).texts()?,
            degree_hint: hint.entries(|entry| Ok(entry.take()))?.into_iter().collect(),
        },
        properties: field.get("properties").entries(|field| {
            let Property { datatype, description, .. } = property(field, dialect)?;
            Ok(Property { datatype, description, ..Property::default() })
        })?,
        additions: additions(&field)?,
    })
}

fn additions(field: &Field<'_>) -> Result<Additions, Misfit> {
    Ok(Additions {
        kind: field.get("kind").word()?,
        opposite: field.get("opposite").text()?,
        fields: field.get("fields").texts()?,
        phrases: field.get("phrases").items(wording)?,
    })
}

fn wording(field: Field<'_>) -> Result<Wording, Misfit> {
    let (pattern, op) = match field.value() {
        Value::Object(_) => (field.get("pattern").text()?, field.get("op").word()?),
        _ => (field.text()?, Op::Assert),
    };
    match pattern.split_once("{value}") {
        Some((before, after))
            if !after.contains("{value}") && text::words(before).chain(text::words(after)).count() > 0 =>
        {
            Ok(Wording { pattern, op })
        }
        _ => Err(field.misfit("must be a sentence with {value} in it once, such as \"I live in {value}\"")),
    }
}
