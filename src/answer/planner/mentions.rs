//! The runs of a question's words that name something in the graph.

use indexmap::IndexSet;

use super::Planner;
use super::mask::Mask;
use super::neighbours::{Edge, Place, Thing};
use super::question::{Form, Question};
use super::vocabulary::{Class, Fit};
use crate::answer::english::Word;
use crate::answer::english::lists::{ACRONYMS, ROLES};
use crate::answer::{EntityMatch, Override};
use crate::ontology::Key;
use crate::sinks::{End, Result};
use crate::text;

/// As many words as [`text::name`] keeps.
pub const LONGEST_NAME: usize = 12;
const NAMING_KEYS: [&str; 7] = ["alias", "name", "nickname", "id", "code", "ticker", "iban"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub place: Place,
    /// With none, everything of that name.
    pub label: Option<String>,
}

impl Node {
    pub fn of(thing: Thing<'_>) -> Self {
        Self { place: thing.place(), label: thing.label().map(String::from) }
    }

    pub fn anything_at(place: Place) -> Self {
        Self { place, label: None }
    }
}

#[derive(Clone, Debug)]
pub struct Mention {
    /// The name, with a noun beside it that says what it is. Empty for what a question only implies.
    pub words: Mask,
    pub nodes: Vec<Node>,
    pub is_partial: bool,
}

#[derive(Default)]
pub struct Mentions {
    pub found: Vec<Mention>,
    /// Words that start several names, with those names.
    pub ambiguous: Vec<(Mask, Vec<EntityMatch>)>,
}

impl Planner<'_> {
    pub(super) async fn find_mentions(&mut self, question: &Question) -> Result<Mentions> {
        let named = |name: &str| Place::Named(text::name(name));
        let spans = spans(question);
        let overrides: Vec<_> = spans
            .iter()
            .filter_map(|(words, name)| {
                Some((*words, self.overrides.iter().find(|it| text::name(&it.phrase) == *name)?.clone()))
            })
            .collect();
        let overridden = overrides.iter().fold(Mask::NONE, |all, (words, _)| all | *words);
        let places = spans.iter().map(|(_, name)| Place::Named(name.clone()));
        let places: Vec<_> = places.chain(overrides.iter().map(|(_, it)| named(&it.name))).collect();
        let speaks_of_self = !question.first_person.is_empty() || self.subject.is_some();
        let own = speaks_of_self.then(|| self.own_place());
        self.neighbours.load(places.into_iter().chain(own)).await?;

        let mut mentions = Mentions::default();
        for (words, Override { name, label, .. }) in overrides {
            let label = label.as_deref().map(|label| self.vocabulary.ontology.label(label).unwrap_or(label).to_owned());
            mentions.found.push(Mention { words, nodes: vec![Node { place: named(&name), label }], is_partial: false });
        }
        for (words, name) in spans.into_iter().filter(|(words, _)| !words.meets(overridden)) {
            let nodes = self.nodes_named(name);
            mentions.found.extend((!nodes.is_empty()).then_some(Mention { words, nodes, is_partial: false }));
        }
        self.find_partial(question, overridden, &mut mentions).await?;
        mentions.found.extend(self.of_the_speaker(question));
        mentions.found.extend(self.of_a_flag(question));
        let places: Vec<_> = mentions.found.iter().flat_map(|it| &it.nodes).map(|node| node.place.clone()).collect();
        self.neighbours.load(places).await?;
        let described: Vec<_> = mentions.found.iter().flat_map(|mention| self.with_nouns(question, mention)).collect();
        mentions.found.extend(described);
        mentions.found.extend(pairs(question, &mentions.found));
        Ok(mentions)
    }

    pub(super) fn own_place(&self) -> Place {
        Place::Subject { shared: self.subject.is_none() }
    }

    /// The subject's id, and what they are called.
    fn own_names(&self) -> impl Iterator<Item = String> {
        let naming = self.neighbours.edges(&self.own_place()).iter().filter(|edge| edge.near_end == End::About);
        let naming = naming.filter(|edge| ["name", "alias"].contains(&edge.belief.key.as_str()));
        self.subject.into_iter().chain(naming.map(|edge| edge.far().name())).map(text::name)
    }

    /// Whatever has this name, or has it as an alias or an id.
    pub(super) fn nodes_named(&self, name: String) -> Vec<Node> {
        let is_own = self.own_names().any(|own| own == name);
        let place = Place::Named(name);
        let edges = self.neighbours.edges(&place);
        let names_its_owner = |edge: &&Edge| {
            let key = self.vocabulary.ontology.key(&edge.belief.key);
            let identifies = key.is_some_and(|key| self.vocabulary.ontology.identifies(key));
            edge.near_end == End::Value && (identifies || NAMING_KEYS.contains(&edge.belief.key.as_str()))
        };
        let owners = edges.iter().filter(names_its_owner).map(|edge| Node::of(edge.far()));
        let own = is_own.then(|| Node::anything_at(self.own_place()));
        let itself = (!edges.is_empty()).then(|| Node::anything_at(place.clone()));
        let owners = owners.filter(|owner| owner.place != place);
        itself.into_iter().chain(owners).chain(own).collect::<IndexSet<_>>().into_iter().collect()
    }

    /// Each "I", "my" or "our". With none, "the refund window" may be a fact of the shared space itself.
    fn of_the_speaker(&self, question: &Question) -> Vec<Mention> {
        let (own, shared) = (self.own_place(), Place::Subject { shared: true });
        // A first name alone could be anyone's in a shared space.
        let full_names: Vec<_> = self.own_names().filter(|name| name.contains(' ')).map(Place::Named).collect();
        let mention = |words, places: Vec<Place>| Mention {
            words,
            nodes: places.into_iter().map(Node::anything_at).collect::<IndexSet<_>>().into_iter().collect(),
            is_partial: false,
        };
        let of_word = |place: usize| match question.words[place].is(&["we", "us", "our", "ours"]) {
            true => mention(Mask::at(place), vec![own.clone(), shared.clone()]),
            false => mention(Mask::at(place), [vec![own.clone()], full_names.clone()].concat()),
        };
        let is_of_another =
            question.has(&["he", "she", "it", "they", "him", "her", "them", "his", "its", "their", "you"]);
        let has_a_name = question
            .required
            .places()
            .any(|place| place > 0 && question.words[place].capital && question.words[place].text.len() > 3);
        match () {
            () if !question.first_person.is_empty() => question.first_person.places().map(of_word).collect(),
            () if is_of_another || has_a_name => Vec::new(),
            () if question.has(&["happened", "pending", "outstanding", "todo"]) => {
                vec![mention(Mask::NONE, vec![own, shared])]
            }
            () if question.has(&["the"]) && question.has(&["is", "are", "was"]) => {
                vec![mention(Mask::NONE, vec![shared])]
            }
            () => Vec::new(),
        }
    }

    /// "Which accounts are flagged?" starts from the value `true`.
    fn of_a_flag(&self, question: &Question) -> Option<Mention> {
        let is_a_flag = |place: usize| self.vocabulary.keys_named(&question.words[place]).any(Key::is_boolean);
        let nodes = vec![Node::anything_at(Place::Named("true".into()))];
        let is_asked = question.form != Form::YesNo && question.required.places().any(is_a_flag);
        is_asked.then_some(Mention { words: Mask::NONE, nodes, is_partial: false })
    }

    /// The mention with "project" before it or "team" after it, and with "my friend" before a name.
    pub(super) fn with_nouns(&self, question: &Question, mention: &Mention) -> Vec<Mention> {
        let span = mention.words.span();
        // "Whose account is A-1?"
        let is_owned = span.start == 3 && question.words[0].is(&["whose"]) && question.words[2].is_auxiliary();
        let beside = [span.start.checked_sub(1), Some(span.end), is_owned.then_some(1)].into_iter().flatten();
        let beside = beside.filter(|place| !span.is_empty() && (question.content - question.asked).has(*place));
        let mut described = Vec::new();
        for place in beside.filter(|_| !mention.words.meets(question.first_person)) {
            let noun = &question.words[place];
            let mut nodes = IndexSet::new();
            for node in &mention.nodes {
                for edge in self.neighbours.edges(&node.place) {
                    let fit = self.vocabulary.fit(noun, edge, edge.near_end);
                    if is_apposition(noun, fit, place < span.start)
                        && !edge.near().name().starts_with(char::is_lowercase)
                    {
                        let label = edge.near().label().filter(|_| fit == Fit::Named).map(String::from);
                        nodes.insert(Node { place: node.place.clone(), label: node.label.clone().or(label) });
                    }
                }
            }
            let owner = place.checked_sub(1).filter(|owner| place < span.start && question.first_person.has(*owner));
            let words = mention.words | Mask::at(place) | owner.into_iter().collect();
            described.extend((!nodes.is_empty()).then(|| Mention {
                words,
                nodes: nodes.into_iter().collect(),
                ..*mention
            }));
        }
        described
    }
}

/// "Omar and Lena", as one.
fn pairs(question: &Question, mentions: &[Mention]) -> Vec<Mention> {
    let lists = matches!(question.form, Form::Who | Form::What | Form::Where) && !question.has(&["both"]);
    let mut pairs = Vec::new();
    for first in mentions.iter().filter(|first| lists && !first.words.is_empty()) {
        let and = first.words.span().end;
        let follows = |second: &&Mention| second.words.span().start == and + 1 && question.words[and].is(&["and"]);
        pairs.extend(mentions.iter().filter(follows).map(|second| Mention {
            words: first.words | second.words,
            nodes: [&first.nodes[..], &second.nodes].concat(),
            is_partial: first.is_partial || second.is_partial,
        }));
    }
    pairs
}

/// After a name, "manager" is another entity.
fn is_apposition(noun: &Word, fit: Fit, is_before: bool) -> bool {
    let is_role = ROLES.has(&noun.lemma) || noun.names_a_doer();
    let is_singular = noun.lemma == noun.text && !noun.is_participle();
    let is_plausible = fit > Fit::Wrong && Class::of_noun(noun).is_some() && (is_before || !is_role);
    is_singular && (fit == Fit::Named || is_plausible)
}

/// Each run of words that could be a name, with that name.
pub fn spans(question: &Question) -> Vec<(Mask, String)> {
    let may_end = (question.content | question.timing.words).filter(|place| !question.words[place].bytes.is_empty());
    let possessives: Mask = (0..question.words.len()).filter(|place| question.words[*place].is(&["'s"])).collect();
    let mut spans = Vec::new();
    for start in may_end.places() {
        for end in (may_end | possessives).places().filter(|end| (start..start + LONGEST_NAME).contains(end)) {
            let words: Mask = (start..=end).collect();
            let name = text::name(question.phrase(words));
            let spellings = ACRONYMS.iter().filter(|both| both.contains(&name.as_str())).flatten();
            spans.extend(spellings.filter(|other| **other != name).map(|other| (words, (*other).to_owned())));
            spans.push((words, name));
        }
    }
    spans
}
