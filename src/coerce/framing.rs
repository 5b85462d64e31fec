//! Schema Registry framing: a schema's id before the body, or in a header.

use std::collections::HashMap;

use serde_json::Value;

use super::avro::Avro;
use super::{Message, Result, Unreadable, payload};

const KEY_HEADER: &str = "__key_schema_id";
const VALUE_HEADER: &str = "__value_schema_id";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SchemaId {
    Number(u32),
    Guid([u8; 16]),
}

pub enum Schema {
    Avro(Box<Avro>),
    Json,
    /// Why no message that names it can be read.
    Unusable(String),
}

pub type Schemas = HashMap<SchemaId, Schema>;

impl Schema {
    /// `kind` is the registry's `schemaType`. Each of `references` comes after those that it refers to.
    pub fn parse(kind: Option<&str>, text: &str, references: &[String]) -> Self {
        match kind {
            Some("JSON") => Self::Json,
            Some("PROTOBUF") => Self::Unusable(payload::PROTOBUF.into()),
            _ => match Avro::parse(text, references) {
                Ok(avro) => Self::Avro(Box::new(avro)),
                Err(error) => Self::Unusable(format!("its Avro schema is not valid: {error}")),
            },
        }
    }
}

struct Framed<'a> {
    id: SchemaId,
    body: &'a [u8],
}

impl<'a> Framed<'a> {
    fn of(bytes: Option<&'a [u8]>, header: Option<&[u8]>) -> Option<Self> {
        let number = |id: &[u8]| id.first_chunk().map(|id| SchemaId::Number(u32::from_be_bytes(*id)));
        match (bytes?, header) {
            (body, Some([1, guid @ ..])) => Some(Self { id: SchemaId::Guid(*guid.first_chunk()?), body }),
            (body, Some([0, id @ ..])) => Some(Self { id: number(id)?, body }),
            ([0, rest @ ..], _) => Some(Self { id: number(rest)?, body: rest.get(4..)? }),
            _ => None,
        }
    }

    /// A JSON body needs no schema.
    fn json(&self) -> Option<Value> {
        let is_json = payload::starts_like_json(self.body) || self.body.starts_with(b"\"");
        is_json.then(|| payload::json(payload::text(self.body).ok()?).ok())?
    }

    fn read(&self, schemas: &Schemas) -> Result<Value> {
        payload::check_size(self.body)?;
        match schemas.get(&self.id) {
            Some(Schema::Avro(avro)) => avro.read(self.body),
            Some(Schema::Json) => payload::json(payload::text(self.body)?),
            Some(Schema::Unusable(reason)) => Err(Unreadable::new(reason)),
            None => self.json().ok_or_else(|| {
                Unreadable::new(
                    "it has Schema Registry framing around something other than valid JSON; for Avro, set \
                     `input.registry.url` (Protobuf is not supported)",
                )
            }),
        }
    }
}

impl<'a> Message<'a> {
    /// Those of the schemas needed to read it that are not among `known`.
    pub fn schemas(&self, known: &Schemas) -> Vec<SchemaId> {
        let framed = self.framed_key().into_iter().chain(self.framed_payload());
        framed.filter(|part| !known.contains_key(&part.id) && part.json().is_none()).map(|part| part.id).collect()
    }

    fn framed_payload(&self) -> Option<Framed<'a>> {
        Framed::of(self.payload, self.header(VALUE_HEADER))
    }

    /// A key that is a binary number starts with a zero too, so it counts only beside a framed payload.
    fn framed_key(&self) -> Option<Framed<'a>> {
        self.framed_payload().and_then(|_| Framed::of(self.key, self.header(KEY_HEADER)))
    }
}

/// The payload, if it is framed.
pub fn payload(message: &Message, schemas: &Schemas) -> Result<Option<Value>> {
    let content_type = message.header("content-type").map(String::from_utf8_lossy);
    if message.payload.is_some() && content_type.is_some_and(|kind| kind.contains("protobuf")) {
        return Err(Unreadable::new(payload::PROTOBUF));
    }
    message.framed_payload().map(|framed| framed.read(schemas)).transpose()
}

pub fn is_avro(message: &Message, schemas: &Schemas) -> bool {
    message.framed_payload().is_some_and(|framed| matches!(schemas.get(&framed.id), Some(Schema::Avro(_))))
}

/// The key as JSON, if it is framed and can be read.
pub fn key(message: &Message, schemas: &Schemas) -> Option<Vec<u8>> {
    Some(message.framed_key()?.read(schemas).ok()?.to_string().into_bytes())
}
