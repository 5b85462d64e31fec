//! Draws beliefs as a graph: a relationship for each that names an entity, a `Fact` node for each other.

use std::collections::{BTreeMap, HashMap};

use neo4rs::BoltType;
use serde_json::Value;

use super::bolt::{Bolt, bytes, datetime, list, row};
use super::labels::{Labels, relationship_type};
use super::touching::named_uid;
use super::transaction::seek;
use super::writes::{self, SPACE, STAMP};
use crate::domain::{Belief, Digest, Entity, Hasher, JsonMap, Object};
use crate::sinks::{End, Result, SpaceWrites, codec};
use crate::text;

/// The properties of a belief, in the order of [`properties`]. The claim's own follow them as a map.
const PROPERTIES: [&str; 12] = [
    "_belief",
    "_state",
    "about",
    "key",
    "value",
    "valid_from",
    "valid_to",
    "records",
    "kind",
    "confidence",
    "date",
    "replaced_by",
];

/// An end of a relationship.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Node<'a> {
    uid: String,
    name: &'a str,
    entity_type: &'a str,
}

/// Rows for statements that differ in their labels or type.
type Statements = BTreeMap<String, Vec<BoltType>>;

pub async fn write(bolt: &mut Bolt, labels: &Labels, spaces: &[SpaceWrites]) -> Result<()> {
    let [mut removals, mut updates, mut additions, mut tidying]: [Statements; 4] = Default::default();
    let cypher = Cypher::new(labels);
    for space in spaces {
        if space.emptied {
            for label in [&labels.fact, &labels.entity] {
                let statement = format!("{} DETACH DELETE n", seek("n", label, "STARTS WITH row"));
                removals.entry(statement).or_default().push(space.id.to_string().into());
            }
        }
        let place = writes::place(&space.space, space.ontology.stamp());
        let mut touched = Vec::new();
        for (shape, beliefs) in by_shape(space, &space.beliefs.removed) {
            let rows = beliefs.iter().map(|belief| row![anchor(space, belief), row![belief.id.to_string()]]);
            removals.entry(cypher.remove(&shape)).or_default().extend(rows);
            touched.extend(
                beliefs
                    .iter()
                    .flat_map(|belief| [Some(node(space, belief.about.as_ref())), object(space, belief)])
                    .flatten(),
            );
        }
        for (shape, beliefs) in by_shape(space, &space.beliefs.updated) {
            let rows = updates.entry(cypher.update(&shape)).or_default();
            for belief in beliefs {
                rows.push(row![anchor(space, belief), properties(space, belief)?, place.clone()]);
            }
        }
        for (shape, beliefs) in by_shape(space, &space.beliefs.added) {
            let rows = additions.entry(cypher.add(&shape)).or_default();
            for of_one in beliefs.chunk_by(|a, b| a.about == b.about) {
                // An entity that many of them name is looked up once.
                let to_one_node = of_one.chunk_by(|a, b| shape.relation.is_some() && a.value == b.value);
                let ends: Result<Vec<_>> = to_one_node.map(|beliefs| far_end(space, beliefs)).collect();
                rows.push(row![place.clone(), node(space, of_one[0].about.as_ref()).into_row(), list(ends?)]);
            }
        }
        touched.sort();
        touched.dedup_by(|a, b| a.uid == b.uid);
        for node in touched {
            tidying.entry(cypher.tidy()).or_default().push(row![node.uid, place.clone()]);
        }
    }
    for (statement, rows) in [removals, updates, additions, tidying].into_iter().flatten() {
        bolt.for_each(rows, &statement).await?;
    }
    Ok(())
}

/// What a statement must spell out, since labels and types cannot be parameters.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Shape<'a> {
    about: Option<&'a str>,
    /// The key and the value's label; `None` for a `Fact`.
    relation: Option<(&'a str, Option<&'a str>)>,
    /// Few claims bring any, and setting none has its cost.
    own_properties: bool,
}

impl Shape<'_> {
    fn set_own_properties(&self, variable: &str) -> String {
        if self.own_properties { format!("SET {variable} += belief[-1]") } else { String::new() }
    }
}

fn by_shape<'a>(space: &'a SpaceWrites, beliefs: &'a [Belief]) -> BTreeMap<Shape<'a>, Vec<&'a Belief>> {
    let mut shapes = BTreeMap::<_, Vec<_>>::new();
    for belief in beliefs {
        let relation = match &belief.value {
            Object::Entity(entity) => Some(label(space, Some(entity))),
            Object::Subject => Some(label(space, None)),
            Object::Text(_) | Object::Json(_) => None,
        };
        let shape = Shape {
            about: label(space, belief.about.as_ref()),
            relation: relation.map(|label| (&*belief.key, label)),
            own_properties: belief.properties.is_some(),
        };
        shapes.entry(shape).or_default().push(belief);
    }
    shapes
        .values_mut()
        .for_each(|beliefs| beliefs.sort_by_key(|belief| (&belief.about, belief.value.text(""), belief.from)));
    shapes
}

struct Cypher<'a> {
    labels: &'a Labels,
    /// The entries of a map of the properties in the list `belief`.
    properties: String,
}

impl<'a> Cypher<'a> {
    fn new(labels: &'a Labels) -> Self {
        let entries: Vec<_> =
            PROPERTIES.iter().zip(0..).map(|(name, place)| format!("{name}: belief[{place}]")).collect();
        Self { labels, properties: format!("{}, {STAMP}", entries.join(", ")) }
    }

    /// Binds `found` to the belief whose anchor and properties a row holds.
    fn find(&self, shape: &Shape<'_>) -> String {
        let start = "WITH row[0] AS anchor, row[1] AS belief, row[2] AS place";
        match shape.relation {
            None => format!("{start} {}", seek("found", &self.labels.fact, "= anchor")),
            // Neo4j lists a node's newest relationships first, and those are the ones that change.
            Some((key, _)) => format!(
                "{start} {} CALL {{ WITH b, belief MATCH (b)<-[r:{}]-() WHERE r._belief = belief[0] RETURN r AS found LIMIT 1 }}",
                seek("b", &self.labels.entity, "= anchor"),
                relationship_type(key)
            ),
        }
    }

    fn remove(&self, shape: &Shape<'_>) -> String {
        format!("{} DETACH DELETE found", self.find(shape))
    }

    fn update(&self, shape: &Shape<'_>) -> String {
        let of_a_node = if shape.relation.is_none() { format!("uid: anchor, {SPACE}, ") } else { String::new() };
        let own = shape.set_own_properties("found");
        format!("{} SET found = {{{of_a_node}{}}} {own}", self.find(shape), self.properties)
    }

    fn add(&self, shape: &Shape<'_>) -> String {
        let properties = &self.properties;
        let create = match shape.relation {
            Some((key, label)) => {
                format!(
                    "{} WITH place, a, b, beliefs UNWIND beliefs AS belief CREATE (a)-[new:{} {{{properties}}}]->(b)",
                    self.merge("b", "node", label),
                    relationship_type(key)
                )
            }
            None => format!(
                "UNWIND beliefs AS belief CREATE (a)-[:HAS_FACT {{_belief: belief[0], about: belief[2], {STAMP}}}]->
                        (new:{}:{} {{uid: node[0], {SPACE}, {properties}}})",
                self.labels.fact,
                self.labels.plain("Fact")
            ),
        };
        format!(
            "WITH row[0] AS place, row[1] AS about, row[2] AS ends {}
             WITH place, a, ends UNWIND ends AS pair WITH place, a, pair[0] AS node, pair[1] AS beliefs
             {create} {}",
            self.merge("a", "about", shape.about),
            shape.set_own_properties("new")
        )
    }

    /// An entity is named by the least of its spellings, which does not depend on the order of arrival.
    fn merge(&self, variable: &str, node: &str, label: Option<&str>) -> String {
        format!(
            "MERGE ({variable}:{} {{uid: {node}[0]}})
             ON CREATE SET {variable}:{}, {variable} += {{name: {node}[1], type: {node}[2], {SPACE}, {STAMP}}}
             ON MATCH SET {variable}.name = CASE WHEN {node}[1] < {variable}.name THEN {node}[1] ELSE {variable}.name END",
            self.labels.entity,
            self.labels.of_entity(label)
        )
    }

    /// An entity that lost a belief goes if it has no other, and otherwise is named by those that remain.
    fn tidy(&self) -> String {
        let spelling = "CASE WHEN startNode(r) = e THEN coalesce(r.about, e.name) ELSE r.value END";
        format!(
            "WITH row, row[1] AS place {} WITH e, place, CASE
               WHEN EXISTS {{ MATCH (e)-[r]-() WHERE r._belief IS NOT NULL AND {spelling} = e.name }} THEN e.name
               ELSE COLLECT {{ MATCH (e)-[r]-() WHERE r._belief IS NOT NULL RETURN min({spelling}) }}[0] END AS name
             SET e += {{name: name, {STAMP}}} WITH e, name WHERE name IS NULL DETACH DELETE e",
            seek("e", &self.labels.entity, "= row[0]")
        )
    }
}

impl Node<'_> {
    fn into_row(self) -> BoltType {
        row![self.uid, self.name, self.entity_type]
    }
}

fn label<'a>(space: &SpaceWrites, entity: Option<&'a Entity>) -> Option<&'a str> {
    match entity {
        Some(entity) => entity.label.as_deref(),
        None => space.space.subject.is_some().then_some("Person"),
    }
}

fn node<'a>(space: &'a SpaceWrites, entity: Option<&'a Entity>) -> Node<'a> {
    let label = label(space, entity);
    let name = entity.map_or(subject_name(space), |entity| &entity.name);
    let own_name = entity.map(|_| name);
    let entity_type = if entity.is_some() { label.unwrap_or("other") } else { "subject" };
    Node { uid: named_uid(space.id, own_name, identity(label, own_name)), name, entity_type }
}

fn identity(label: Option<&str>, name: Option<&str>) -> Digest {
    Hasher::new("entity").optional(label).optional(name.map(text::fold).as_deref()).finish()
}

/// Of a subject's own node, and of the one that stands for a shared space.
pub fn subject_identities() -> [Digest; 2] {
    [Some("Person"), None].map(|label| identity(label, None))
}

fn object<'a>(space: &'a SpaceWrites, belief: &'a Belief) -> Option<Node<'a>> {
    match &belief.value {
        Object::Entity(entity) => Some(node(space, Some(entity))),
        Object::Subject => Some(node(space, None)),
        Object::Text(_) | Object::Json(_) => None,
    }
}

/// The node at which these beliefs all end, and their properties.
fn far_end(space: &SpaceWrites, beliefs: &[&Belief]) -> Result<BoltType> {
    let node = object(space, beliefs[0]).map_or_else(|| row![anchor(space, beliefs[0])], Node::into_row);
    let properties: Result<Vec<_>> = beliefs.iter().map(|belief| properties(space, belief)).collect();
    Ok(row![node, list(properties?)])
}

/// The `uid` of the node from which a belief is found.
fn anchor(space: &SpaceWrites, belief: &Belief) -> String {
    object(space, belief).map_or_else(|| named_uid(space.id, End::Value.name_in(belief), belief.id), |node| node.uid)
}

fn properties(space: &SpaceWrites, belief: &Belief) -> Result<BoltType> {
    let subject = subject_name(space);
    let own: JsonMap =
        belief.properties.as_deref().map_or(Ok(JsonMap::new()), serde_json::from_str).map_err(codec::damaged)?;
    let taken = |name: &str| PROPERTIES.contains(&name) || ["uid", "workspace", "graph", "subject"].contains(&name);
    let renamed = |(name, value): (String, Value)| {
        (if taken(&name) { format!("property_{name}") } else { name }, property(value))
    };
    Ok(row![
        belief.id.to_string(),
        bytes(codec::encode(belief)?),
        belief.about.as_ref().map(|about| about.name.as_str()),
        belief.key.as_str(),
        property(belief.value.to_json(subject)),
        datetime(belief.from),
        belief.until.map(datetime),
        list(belief.records.iter()),
        belief.kind.name(),
        belief.confidence,
        belief.day.as_deref(),
        belief.replaced_by.as_ref().map(|new| new.value.text(subject)),
        own.into_iter().map(renamed).collect::<HashMap<_, _>>(),
    ])
}

fn subject_name(space: &SpaceWrites) -> &str {
    space.space.subject.as_deref().unwrap_or(&space.space.graph)
}

/// Neo4j keeps scalars and lists of one type. Anything else is kept as its JSON text.
fn property(value: Value) -> BoltType {
    let all = |items: &[Value], test: fn(&Value) -> bool| items.iter().all(test);
    match value {
        Value::String(text) => text.into(),
        Value::Bool(flag) => flag.into(),
        Value::Number(number) if number.is_f64() => number.as_f64().into(),
        Value::Number(number) if number.is_i64() => number.as_i64().into(),
        Value::Array(items)
            if [Value::is_string, Value::is_i64, Value::is_f64].into_iter().any(|test| all(&items, test)) =>
        {
            list(items.into_iter().map(property))
        }
        other => other.to_string().into(),
    }
}
