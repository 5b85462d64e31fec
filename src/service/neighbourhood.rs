//! A part of a space's entity graph that is small enough to draw.

use std::cmp::Reverse;
use std::collections::HashMap;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Serialize;

use crate::domain::{Belief, Entity, Object, Time};
use crate::text;

#[derive(Serialize, JsonSchema)]
pub struct Neighbourhood {
    /// Breadth first from the centre. With no centre asked for, unconnected parts follow while there is room.
    pub entities: Vec<Node>,
    /// In the order walked, so the first link that touches an entity is the one that reached it.
    pub links: Vec<Link>,
    /// How many the whole space has.
    pub total_entities: usize,
    pub total_links: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Node {
    /// Null for the subject.
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub label: Option<String>,
    /// How many of its links are left out.
    pub more: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Link {
    /// The place in `entities` of what the belief is about.
    pub source: usize,
    /// That of its value.
    pub target: usize,
    pub key: String,
}

/// An entity to start from: one with this name, or failing that one whose name contains it.
pub struct Centre<'a> {
    pub name: &'a str,
    pub label: Option<&'a str>,
}

struct Vertex<'a> {
    /// With none, the subject.
    entity: Option<&'a Entity>,
    folded: String,
    edges: Vec<usize>,
}

struct Edge<'a> {
    ends: [usize; 2],
    key: &'a str,
    since: Time,
}

#[derive(Default)]
struct Whole<'a> {
    vertices: Vec<Vertex<'a>>,
    edges: Vec<Edge<'a>>,
}

impl<'a> Whole<'a> {
    fn of(beliefs: &'a [Belief]) -> Self {
        let (mut whole, mut known) = (Self::default(), HashMap::new());
        let mut vertex = |whole: &mut Self, entity: Option<&'a Entity>| {
            let folded = entity.map(|entity| text::fold(&entity.name)).unwrap_or_default();
            *known.entry((entity.map(|entity| &entity.label), folded.clone())).or_insert_with(|| {
                whole.vertices.push(Vertex { entity, folded, edges: Vec::new() });
                whole.vertices.len() - 1
            })
        };
        for belief in beliefs {
            let source = vertex(&mut whole, belief.about.as_ref());
            let target = match &belief.value {
                Object::Entity(entity) => vertex(&mut whole, Some(entity)),
                Object::Subject => vertex(&mut whole, None),
                Object::Text(_) | Object::Json(_) => continue,
            };
            whole.vertices[source].edges.push(whole.edges.len());
            whole.vertices[target].edges.extend((source != target).then_some(whole.edges.len()));
            whole.edges.push(Edge { ends: [source, target], key: &belief.key, since: belief.from });
        }
        whole
    }

    /// Where walks start: at the centre alone, or else at the subject and then at whatever has the most links.
    fn starts(&self, centre: Option<&Centre<'_>>) -> Vec<usize> {
        let mut starts: Vec<_> = (0..self.vertices.len()).collect();
        starts.sort_by_key(|&at| (self.vertices[at].entity.is_some(), Reverse(self.vertices[at].edges.len())));
        let Some(centre) = centre else { return starts };
        let name = text::fold(centre.name);
        starts.retain(|&at| self.vertices[at].folded.contains(&name));
        let distance = |&at: &usize| {
            let Vertex { entity, folded, .. } = &self.vertices[at];
            (*folded != name, centre.label.is_some() && entity.and_then(|it| it.label.as_deref()) != centre.label)
        };
        starts.into_iter().min_by_key(distance).into_iter().collect()
    }

    /// Keys take turns, each with its latest first, so that thousands of one relation hide no other.
    fn edges_in_turn(&self, vertex: usize) -> Vec<usize> {
        let (mut edges, mut turns) = (self.vertices[vertex].edges.clone(), HashMap::<_, usize>::new());
        edges.sort_by_key(|&at| Reverse(self.edges[at].since));
        let turn = |at: usize| (*turns.entry(self.edges[at].key).and_modify(|turn| *turn += 1).or_default(), at);
        let mut edges: Vec<_> = edges.into_iter().map(turn).collect();
        edges.sort_unstable();
        edges.into_iter().map(|(_, at)| at).collect()
    }
}

/// Each link, and each entity that starts a walk, takes one of `limit` places.
pub fn neighbourhood(beliefs: &[Belief], centre: Option<&Centre<'_>>, limit: usize) -> Neighbourhood {
    let whole = Whole::of(beliefs);
    let (mut reached, mut walked) = (IndexSet::new(), IndexSet::new());
    let (mut room, mut next) = (limit, 0);
    for start in whole.starts(centre) {
        if room > 0 && reached.insert(start) {
            room -= 1;
        }
        while let Some(&vertex) = reached.get_index(next) {
            for edge in whole.edges_in_turn(vertex) {
                if room > 0 && walked.insert(edge) {
                    reached.extend(whole.edges[edge].ends);
                    room -= 1;
                }
            }
            next += 1;
        }
    }
    let node = |&at: &usize| {
        let Vertex { entity, edges, .. } = &whole.vertices[at];
        Node {
            name: entity.map(|entity| entity.name.clone()),
            label: entity.and_then(|entity| entity.label.clone()),
            more: edges.iter().filter(|edge| !walked.contains(*edge)).count(),
        }
    };
    let link = |&at: &usize| {
        let Edge { ends: [source, target], key, .. } = &whole.edges[at];
        Some(Link { source: reached.get_index_of(source)?, target: reached.get_index_of(target)?, key: (*key).into() })
    };
    Neighbourhood {
        entities: reached.iter().map(node).collect(),
        links: walked.iter().filter_map(link).collect(),
        total_entities: whole.vertices.len(),
        total_links: whole.edges.len(),
    }
}
