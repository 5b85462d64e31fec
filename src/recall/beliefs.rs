//! Beliefs as recall matches and words them.

use std::sync::Arc;

use super::terms::{Analyzer, Term};
use crate::domain::{Belief, Entity, Kind, Object, Time};
use crate::pipeline::ledger::Assertion;
use crate::resolve::Entry;
use crate::text;

const VALUE_CHARS: usize = 1000;
const NOTED_VALUE_CHARS: usize = 80;

/// A belief with its terms.
pub struct Held {
    pub belief: Arc<Belief>,
    pub terms: Vec<Term>,
    /// Its value as values compare.
    value: String,
}

impl Held {
    pub fn new(belief: Belief, analyzer: &mut Analyzer) -> Self {
        let terms = analyzer.terms(&sentence(belief.about.as_ref(), &belief.key, belief.value.text("")));
        Self { value: text::fold(belief.value.text("")), belief: Arc::new(belief), terms }
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        2 * size_of::<Belief>() + 2 * self.value.len() + size_of_val(&*self.terms) + self.belief.records.bytes()
    }

    /// An appointment matters before it happens.
    pub fn is_shown_at(&self, time: Time) -> bool {
        let belief = &self.belief;
        belief.holds_at(time)
            || (belief.kind == Kind::Event && belief.last_mention.time <= time && !belief.ended_by(time))
    }
}

/// Whether it holds, or its time has not come. `held` are the beliefs of its shard.
pub fn stands(Assertion { said, value, .. }: &Assertion, held: &[Held], time: Time) -> bool {
    let value = text::fold(value.text(""));
    let supports = |it: &Held| {
        let belief = &it.belief;
        it.value == value && belief.key == said.key && !belief.ended_by(time) && belief.from <= time.max(said.start)
    };
    held.iter().any(supports)
}

/// The belief that holds in an assertion's place.
pub fn rival<'a>(Assertion { said, value, .. }: &Assertion, held: &'a [Held], time: Time) -> Option<&'a Belief> {
    let value = text::fold(value.text(""));
    let is_rival = |it: &&Held| match it.belief.key == said.key {
        true => !said.many && !it.belief.many,
        false => it.value == value,
    };
    held.iter().filter(|it| it.belief.holds_at(time)).find(is_rival).map(|it| &*it.belief)
}

pub fn value_of(entry: &Entry) -> &Object {
    entry.value.as_ref().map_or(&Object::Subject, |named| &named.object)
}

pub fn sentence(about: Option<&Entity>, key: &str, value: &str) -> String {
    about.map_or_else(|| format!("{key}: {value}"), |about| format!("{}.{key}: {value}", about.name))
}

/// A belief as a memory's text.
pub fn wording(belief: &Belief, subject: &str) -> String {
    let value = text::shorten(belief.value.text(subject), VALUE_CHARS);
    let day = belief.day.as_ref().map(|day| format!("[{day}] ")).unwrap_or_default();
    let properties = belief.properties.as_ref().map(|json| format!(" {json}")).unwrap_or_default();
    format!("{day}{}{properties}", sentence(belief.about.as_ref(), &belief.key, &value))
}

/// Tells a reader of a record that one of its assertions no longer holds.
pub fn note(entry: &Entry, successor: Option<&Belief>, subject: &str) -> String {
    let short = |value: &Object| text::shorten(&text::single_line(value.text(subject)), NOTED_VALUE_CHARS);
    let old = sentence(entry.about.as_ref(), &entry.key, &short(value_of(entry)));
    match successor {
        Some(new) => format!("{old}, now {}", sentence(None, &new.key, &short(&new.value))),
        None => old,
    }
}

/// The entities that a claim or a belief is about or points to.
pub fn entities<'a>(about: Option<&'a Entity>, value: &'a Object) -> impl Iterator<Item = &'a Entity> {
    about.into_iter().chain(if let Object::Entity(entity) = value { Some(entity) } else { None })
}
