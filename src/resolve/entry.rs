//! A statement as the rules see it: typed by the ontology, with its dates turned into instants.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Order, Statement};
use crate::domain::{Digest, Entity, Hasher, Kind, Mention, Object, Op, Period, Time};
use crate::ontology::Ontology;
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub order: Order,
    pub mention: Mention,
    pub op: Op,
    pub about: Option<Entity>,
    pub key: String,
    pub opposite: Option<String>,
    pub value: Option<Named>,
    /// When an assertion starts, or an `end` takes effect.
    pub start: Time,
    /// [`Time::MAX`] when open.
    pub until: Time,
    /// The latest moment that it speaks for, before its start and stop clamp that.
    pub speaks_for: Time,
    pub many: bool,
    pub kind: Kind,
    pub declared_key: bool,
    /// Whether guided validation counts it.
    pub undeclared: bool,
    pub day: Option<String>,
    pub confidence: f64,
    pub properties: Option<String>,
    pub scope: Option<Digest>,
    pub yields: bool,
}

/// A value, with the hash by which it compares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Named {
    pub name: Digest,
    pub object: Object,
}

impl Named {
    pub fn new(object: Object) -> Self {
        let name = if object == Object::Subject { Digest::default() } else { name_of(object.text("")) };
        Self { name, object }
    }
}

pub(super) fn name_of(text: &str) -> Digest {
    Hasher::new("name").text(&text::fold(text)).finish()
}

/// A missing type stands for any, so that "I sold the kayak" ends the typed kayak.
pub(super) fn types_agree(one: Option<&str>, other: Option<&str>) -> bool {
    one.is_none() || other.is_none() || one == other
}

impl Entry {
    /// The error says why the claim is rejected, and quotes none of it.
    pub fn new(statement: &Statement, ontology: &Ontology) -> Result<Self, String> {
        let Statement { claim, said, .. } = statement;
        let meaning = ontology.interpret(claim).map_err(|rejection| rejection.to_string())?;
        let period = |name, date: &Option<String>| {
            date.as_deref()
                .map(|date| Period::parse(date, *said).map_err(|error| format!("`{name}` {error}")))
                .transpose()
        };
        let (from, until) = (period("from", &claim.from)?, period("until", &claim.until)?);
        let last = |period: Period| period.last_known_at(said.time);
        let start = match claim.op {
            Op::Assert | Op::Begin => from.map_or(said.time, |from| from.first),
            // "Until" is how people often date an ending.
            Op::End | Op::Retract => from.or(until).map_or(said.time, last),
        };
        Ok(Self {
            order: statement.order,
            mention: statement.mention.clone(),
            op: claim.op,
            about: meaning.about,
            key: meaning.key,
            opposite: meaning.opposite,
            value: meaning.value.map(Named::new),
            start,
            until: until.filter(|_| claim.op.asserts()).map_or(Time::MAX, last),
            speaks_for: from.filter(|_| claim.op == Op::Begin).map_or(said.time, last),
            many: meaning.many,
            kind: meaning.kind,
            declared_key: meaning.declared_key,
            undeclared: meaning.undeclared,
            day: from.filter(|_| meaning.kind == Kind::Event).map(|from| from.day.to_string()),
            confidence: claim.confidence.unwrap_or(1.0),
            properties: (!meaning.properties.is_empty()).then(|| Value::Object(meaning.properties).to_string()),
            scope: statement.scope,
            yields: statement.yields && start <= said.time,
        })
    }

    /// Names the entries that can affect each other: those of one entity, under a key or its opposite.
    pub fn slot(&self) -> Digest {
        Self::slot_of(self.about.as_ref(), &self.key, self.opposite.as_deref())
    }

    pub fn slot_of(about: Option<&Entity>, key: &str, opposite: Option<&str>) -> Digest {
        let key = opposite.map_or(key, |opposite| opposite.min(key));
        Hasher::new("slot")
            .optional(about.and_then(|about| about.label.as_deref()))
            .optional(about.map(|about| text::fold(&about.name)).as_deref())
            .text(key)
            .finish()
    }

    pub fn name(&self) -> Option<Digest> {
        self.value.as_ref().map(|value| value.name)
    }

    pub(super) fn label(&self) -> Option<&str> {
        self.value.as_ref().and_then(|value| value.object.label())
    }

    /// Whether it can have a rival of another value.
    pub fn excludes_others(&self) -> bool {
        self.op.asserts() && !self.many
    }
}
