//! A question as the planner sees it: what sort of answer it wants, and which of its words a plan must account for.

use super::mask::Mask;
use super::timing::{Scope, Timing};
use crate::answer::english::lists::{ARTICLES, BE, DO, FIRST_PERSON, LEGAL_FORMS, OPTIONAL, OPTIONAL_ADJECTIVES};
use crate::answer::english::{self, Voice, Word};
use crate::domain::Time;
use crate::text;

/// They ask for nothing, and go from the start of a question. The longer of two comes first.
const OPENINGS: &str = "what do you know about|what do we know about|what can you tell me about|what is known about|\
    what do you remember about|what did i tell you about|can you|could you|would you|will you|please|do you know|\
    do you remember|do you recall|do we know|i wonder|i want to know|i would like to know|i did like to know|i forgot|\
    do you happen to know|happen to know|do you have any idea|any idea|does anyone know|does anybody know|i need to know|\
    i was wondering|i am wondering|i am curious|i can not remember|i do not remember|i forget|be able to|help me|\
    i need the|i am looking for|find out|find me|figure out|look up|pull up|get me|identify|hello|sorry|btw|by the way|just|kindly|\
    let me know|remind me of|remind me|tell me|tell us|show me|give me|show|list|name|find|describe|summarize|summarise|explain|\
    a summary of|an overview of|everything|all|more|about|hey|hi|ok|okay|so|and|quick question";
/// The words that mean something else together, and the words that they mean. `/` parts alternatives.
const IDIOMS: &[(&str, &str)] = &[
    ("line of business", "industry"),
    ("line of work", "occupation"),
    ("has/have/holds/hold control over/of", "controls"),
    ("had/held control over/of", "controlled"),
    ("has/have/holds/hold/owns/own a stake in", "invests"),
    ("had/held/owned a stake in", "invested"),
    ("has/have responsibility for", "manages"),
    ("do for a living", "occupation"),
    ("for a living", "occupation"),
    ("do for work", "occupation"),
    ("need to do", "todo"),
    ("have to do", "todo"),
    ("left to do", "todo"),
    ("to do list", "todo"),
    ("each year", "annual"),
    ("per year", "annual"),
    ("every year", "annual"),
    ("these days", "now"),
    ("at present", "now"),
    ("the user", "me"),
    ("this user", "me"),
    ("part of town", "district"),
    ("put/puts up the money for", "funded"),
    ("been/went/came/gone to see", "seen"),
    ("rent/rents/lease/leases out", "lets"),
    ("whats", "what is"),
    ("whos", "who is"),
    ("wheres", "where is"),
    ("whens", "when is"),
    ("whereabouts", "where"),
    ("how far", "what distance"),
    ("count the", "how many"),
    ("count how many", "how many"),
    ("check who", "who"),
    ("check which", "which"),
    ("check what", "what"),
    ("check when", "when"),
    ("check where", "where"),
    ("check/confirm if/whether", "whether"),
    ("is it true that", "whether"),
    ("at this point", "now"),
    ("by any chance", ""),
    ("if you know", ""),
    ("thank you", ""),
    ("thanks", ""),
    ("according to the/our/your records", ""),
    ("on file/record", ""),
];
const KINDS: [&str; 6] = ["kind", "kinds", "type", "types", "sort", "sorts"];
const QUESTION_WORDS: [&str; 9] = ["who", "whom", "whose", "what", "which", "where", "when", "why", "how"];
const RELATING: [&str; 7] = ["relat", "relationship", "connect", "link", "associ", "common", "path"];
const ENDING: [&str; 9] = ["stop", "leav", "quit", "end", "until", "till", "ceas", "resign", "away"];
const STARTING: [&str; 7] = ["start", "begin", "sinc", "becom", "long", "date", "year"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Who,
    What,
    Where,
    /// `ending` asks when something stopped.
    When {
        ending: bool,
    },
    Count,
    Amount,
    YesNo,
    Related,
}

#[derive(Clone)]
pub struct Question {
    pub text: String,
    pub words: Vec<Word>,
    pub form: Form,
    /// The words that a plan may account for, and those of them that it must.
    pub content: Mask,
    pub required: Mask,
    /// What sort of thing is wanted: "which *projects*".
    pub asked: Mask,
    pub first_person: Mask,
    pub timing: Timing,
    /// Whether its main verb is in the past tense.
    pub past: bool,
}

impl Question {
    /// With `timed` false, a date or a word like "former" is read as any other word.
    pub fn parse(text: &str, now: Time, timed: bool) -> Self {
        let text = text::plain(text).into_owned();
        let mut words = asking_words(&text);
        let timing = Timing::find(&text, &words, now).filter(|_| timed);
        let time_words = timing.as_ref().map_or(Mask::NONE, |timing| timing.words);
        let untimed = (0..words.len()).collect::<Mask>() - time_words;
        let (form, form_words, asked_from) = form(&words, untimed);
        let first_person = untimed.filter(|place| FIRST_PERSON.has(&words[place].text) && !is_name(&words, place));
        let mut content =
            (untimed - form_words).filter(|place| !words[place].is_function_word() || is_name(&words, place));
        let mut optional = content.filter(|place| is_optional(&words, place));
        if matches!(form, Form::When { .. }) {
            optional |= content.filter(|place| STARTING.iter().chain(&ENDING).any(|root| *root == words[place].root));
        }
        let past = is_past(&words);
        if matches!(form, Form::When { .. }) {
            content = content - content.filter(|place| is_happening(&words, place));
        }
        let [implied, may_be_implied] = imply(&mut words, form, untimed, (content - optional).count(), past);
        (content, optional) = (content | implied | may_be_implied, optional | may_be_implied);
        find_concepts(&mut words, form, untimed, implied | may_be_implied);

        let scope = match form {
            Form::When { .. } => Scope::Ever,
            _ if words.iter().any(|word| word.is(&["still", "now", "currently", "current"])) => Scope::Now,
            Form::YesNo if past => Scope::Ever,
            _ if words.iter().any(|word| word.is(&["have", "has"])) && words.iter().any(Word::is_participle) => {
                Scope::Ever
            }
            _ if past => Scope::NowOrLast,
            _ => Scope::Now,
        };
        let timing = timing.unwrap_or(Timing { scope, words: Mask::NONE, noun: None });
        let asked = asked_from.map_or(Mask::NONE, |start| asked(&words, start, content - optional));
        Self {
            text,
            words,
            form,
            content,
            required: (content - optional) | first_person,
            asked,
            first_person,
            timing,
            past,
        }
    }

    /// "What *kind* of drug" asks for a drug's kind and not for a drug, if `has_kinds` says so or the drug is named.
    pub fn asking_for_a_kind(mut self, has_kinds: impl Fn(&Word) -> bool) -> Self {
        let (span, words) = (self.asked.span(), &self.words);
        let kind = span.start.checked_sub(2).filter(|at| words[*at].is(&KINDS) && words[at + 1].is(&["of"]));
        let Some(kind) = kind.map(Mask::at) else { return self };
        let mut rest = self.required.places().filter(|place| *place > span.end).peekable();
        let is_named = words.get(span.end).is_some_and(|word| BE.has(&word.text))
            && rest.peek().is_some()
            && rest.all(|place| words[place].capital || words[place].text.starts_with(|c: char| c.is_ascii_digit()));
        if is_named {
            (self.content, self.required) = (self.content - self.asked, self.required - self.asked);
        }
        if is_named || has_kinds(&words[span.end - 1]) {
            (self.asked, self.required) = (kind, self.required | kind);
        }
        self
    }

    /// "Who is in Omar's team?" goes on from the team.
    pub fn asks_who_is_inside(&self) -> bool {
        matches!(&self.words[..], [who, be, inside, ..]
            if who.is(&["who"]) && BE.has(&be.text) && inside.is(&["in", "on"]) && inside.concepts.is_empty())
    }

    /// As it was typed.
    pub fn phrase(&self, words: Mask) -> &str {
        let mut typed = words.places().map(|place| &self.words[place].bytes).filter(|bytes| !bytes.is_empty());
        let first = typed.next();
        first.map_or("", |first| &self.text[first.start..typed.next_back().unwrap_or(first).end])
    }

    /// The word before a place, passing over articles and words that say nothing.
    pub fn before(&self, place: usize) -> Option<&Word> {
        let is_idle = |at: &usize| ARTICLES.has(&self.words[*at].text) || self.is_idle(*at);
        (0..place).rev().find(|at| !is_idle(at)).map(|at| &self.words[at])
    }

    pub fn is_idle(&self, place: usize) -> bool {
        (self.content - self.required).has(place) || self.timing.words.has(place)
    }

    /// The prepositions that may belong to a word.
    pub fn prepositions_of(&self, place: usize) -> Vec<&str> {
        let after = (place + 1..self.words.len()).filter(|at| !self.timing.words.has(*at)).map(|at| &self.words[at]);
        let near = after.take(4).take_while(|word| !word.is(&["that", "who", "which"])).find(|it| it.is_preposition());
        let fronted = self.words.first().filter(|word| word.is_preposition());
        near.or(fronted).map(|word| word.text.as_str()).into_iter().collect()
    }

    pub fn has(&self, texts: &[&str]) -> bool {
        self.words.iter().any(|word| word.is(texts))
    }
}

/// The words of the last sentence that asks. None if there are too many to plan for.
fn asking_words(text: &str) -> Vec<Word> {
    let mut words = english::words(text);
    let starts_asking = |place: &usize| {
        let (gap, word) = (&text[words[place - 1].bytes.end..words[*place].bytes.start], &words[*place]);
        gap.contains(['.', '!', ':', '\n'])
            && gap.len() > 1
            && (word.is(&QUESTION_WORDS) || (word.capital && word.is_auxiliary()))
    };
    words.drain(..(1..words.len()).rfind(starts_asking).unwrap_or(0));
    while let Some(length) =
        OPENINGS.split('|').find_map(|opening| starts_with(&words, opening).filter(|it| *it < words.len()))
    {
        words.drain(..length);
    }
    for (idiom, meaning) in IDIOMS {
        if let Some((start, length)) = (0..words.len()).find_map(|at| Some((at, starts_with(&words[at..], idiom)?))) {
            words.splice(start..start + length, meaning.split_whitespace().map(Word::new));
        }
    }
    let liking = words.iter().position(|word| word.is(&["like", "enjoy"]));
    if let Some((not, like)) =
        words.iter().position(|word| word.is(&["not"])).zip(liking).filter(|(not, like)| not < like)
    {
        words[like] = Word::new("dislike");
        words.remove(not);
    }
    // People who capitalise every word, or none, say nothing by it.
    if words.len() > 3 && words.iter().all(|word| word.capital || !word.text.starts_with(char::is_alphabetic)) {
        words.iter_mut().for_each(|word| word.capital = false);
    }
    if words.len() >= Mask::PLACES - 1 { Vec::new() } else { words }
}

fn is_optional(words: &[Word], place: usize) -> bool {
    let (word, has_a_noun) = (&words[place], words.get(place + 1).is_some_and(|next| !next.is_function_word()));
    OPTIONAL.has(&word.text)
        || (has_a_noun && OPTIONAL_ADJECTIVES.has(&word.text))
        || LEGAL_FORMS.has(&word.text)
        || word.is(&["related", "connected", "linked", "associated"])
        || is_padding(words, place)
}

/// "*served* as director", "*held* the director *role*", "sent *funds* to", "how long does it *take*".
fn is_padding(words: &[Word], place: usize) -> bool {
    let is = |at: usize, roots: &[&str]| words.get(at).is_some_and(|word| roots.contains(&word.root.as_str()));
    let post_held_at = |verb: usize| {
        (verb + 2..verb + 6)
            .find(|at| is(verb, &["hold"]) && is(verb + 1, &["the"]) && is(*at, &["role", "posit", "post"]))
    };
    let asks_how_long = words.windows(2).any(|two| two[0].is(&["how"]) && two[1].is(&["long"]));
    (is(place, &["serv", "act"]) && is(place + 1, &["as"]))
        || (is(place, &["come"]) && words.get(place + 1).is_some_and(Word::is_participle))
        || (asks_how_long && place + 1 == words.len() && is(place, &["take", "last", "run"]))
        || post_held_at(place).is_some()
        || (0..place).any(|verb| post_held_at(verb) == Some(place))
        || (place > 0 && words[place].is(&["funds", "cash"]) && is(place - 1, &["send", "transf", "wire", "receiv"]))
}

/// "When did it take place?" asks for no more than its date.
fn is_happening(words: &[Word], place: usize) -> bool {
    let takes_place =
        |first: usize| words.get(first..first + 2).is_some_and(|two| two[0].root == "take" && two[1].text == "place");
    ["happen", "occur"].contains(&words[place].root.as_str())
        || takes_place(place)
        || takes_place(place.saturating_sub(1))
}

fn starts_with(words: &[Word], phrase: &str) -> Option<usize> {
    let length = phrase.split(' ').count();
    let is_said = |(word, part): (&Word, &str)| part.split('/').any(|it| it == word.text);
    (length <= words.len() && words.iter().zip(phrase.split(' ')).all(is_said)).then_some(length)
}

/// "IT", "Will" or the "A" of "Series A".
fn is_name(words: &[Word], place: usize) -> bool {
    let word = &words[place];
    let starts_a_sentence = place == 0 || words[..place].iter().all(Word::is_preposition);
    word.capital && !starts_a_sentence && !word.is(&["i", "the", "dr", "mr", "mrs", "ms", "prof", "sir"])
}

/// Also the words that say no more than the form, and where the noun of "which" or "how many" would start.
fn form(words: &[Word], untimed: Mask) -> (Form, Mask, Option<usize>) {
    let relating = untimed.filter(|place| RELATING.contains(&words[place].root.as_str()));
    let has = |texts: &[&str]| words.iter().any(|word| word.is(texts));
    if !relating.is_empty() && (has(&["and", "between"]) || words[0].is(&["how", "is", "are", "am"]) || has(&["'s"])) {
        return (Form::Related, relating, None);
    }
    let when = Form::When { ending: words.iter().any(|word| ENDING.contains(&word.root.as_str())) };
    let first = untimed.places().next().map(|place| &words[place]);
    if first.is_some_and(|word| word.is_auxiliary() || word.is(&["if", "whether"])) {
        let wants_them = has(&["anything", "anyone", "anybody", "something", "someone", "somebody"]);
        return (if wants_them { Form::What } else { Form::YesNo }, Mask::NONE, None);
    }
    let Some(place) = untimed.places().find(|place| words[*place].is(&QUESTION_WORDS)) else {
        return (Form::What, Mask::NONE, None);
    };
    let texts: Vec<_> = words[place..].iter().map(|word| word.text.as_str()).collect();
    let is_relative = place > 0 && !words[place - 1].is_function_word();
    let is_auxiliary = |offset: usize| words.get(place + offset).is_some_and(Word::is_auxiliary);
    match texts[..] {
        ["who" | "whom" | "whose", ..] => (Form::Who, Mask::NONE, None),
        ["where", ..] => (Form::Where, Mask::NONE, None),
        ["when", ..] => (when, Mask::NONE, None),
        ["how", "long", "has" | "have", ..] => (when, Mask::at(place + 1), None),
        ["what" | "which", "year" | "date" | "day" | "month" | "time", ..] if is_auxiliary(2) => {
            (when, Mask::at(place + 1), None)
        }
        ["how", "many", ..] => (Form::Count, Mask::NONE, Some(place + 2)),
        ["how", "much", ..] => (Form::Amount, Mask::NONE, None),
        ["how", ..] if is_auxiliary(1) && has(&["know"]) => {
            (Form::Related, untimed.filter(|at| words[at].is(&["know"])), None)
        }
        ["what" | "which", ..] if !is_relative => (Form::What, Mask::NONE, Some(place + 1)),
        _ => (Form::What, Mask::NONE, None),
    }
}

/// The run of nouns before an auxiliary, or else the first word.
fn asked(words: &[Word], start: usize, required: Mask) -> Mask {
    let is_filler = |place: &usize| words[*place].is(&KINDS) || words[*place].is(&["of", "my", "the", "other"]);
    let Some(start) = (start..words.len()).find(|place| !is_filler(place)) else { return Mask::NONE };
    // "Which of Ilse's works".
    let owner = (start..words.len()).take_while(|place| words[*place].capital || words[*place].is(&["'s"])).last();
    let start = owner.filter(|last| words[*last].is(&["'s"])).map_or(start, |last| last + 1);
    let run: Mask = (start..words.len()).take_while(|place| required.has(*place)).collect();
    if words.get(run.span().end).is_some_and(Word::is_auxiliary) { run } else { run.places().take(1).collect() }
}

fn is_past(words: &[Word]) -> bool {
    let verb = words.iter().find(|word| word.is_auxiliary() || (word.is_participle() && !word.capital));
    verb.is_some_and(|verb| verb.is(&["did", "was", "were", "had"]) || !verb.is_auxiliary())
}

/// Adds the word that a question leaves out. Returns it as required or as optional.
fn imply(words: &mut Vec<Word>, form: Form, untimed: Mask, required: usize, past: bool) -> [Mask; 2] {
    let Some(last) = untimed.places().next_back() else { return [Mask::NONE; 2] };
    let is_bare = words.iter().any(|word| BE.has(&word.text))
        && !words.iter().any(|word| DO.has(&word.text))
        && (words[last].capital || !(words[last].is_participle() || words[last].text.ends_with("ing")));
    let is_a_common_word = |word: &Word| !word.is_function_word() && word.text.starts_with(char::is_alphabetic);
    let implied = match (form, words[last].text.as_str()) {
        (Form::What, "do") if past && required <= 2 => "event",
        (Form::What, "do") => "occupation",
        (Form::When { ending: false }, _) if is_bare || (0..words.len()).any(|place| is_happening(words, place)) => {
            words.push(Word::implied("date"));
            return [Mask::NONE, Mask::at(words.len() - 1)];
        }
        (Form::Amount, "make") => "earn",
        (Form::Amount, _) if is_bare && words.iter().all(|word| word.capital || !is_a_common_word(word)) => {
            words.push(Word::implied("price"));
            return [Mask::NONE, Mask::at(words.len() - 1)];
        }
        (Form::Where, "from") if is_bare && !words[last - last.min(1)].is_participle() => {
            words[last].concepts = Word::implied("origin").concepts;
            return [Mask::at(last), Mask::NONE];
        }
        (Form::Where, _) if is_bare && !words.iter().any(|word| word.is(&["located", "based"])) => {
            words.push(Word::implied("located"));
            return [Mask::NONE, Mask::at(words.len() - 1)];
        }
        _ => return [Mask::NONE; 2],
    };
    words[last] = Word::implied(implied);
    [Mask::at(last), Mask::NONE]
}

fn find_concepts(words: &mut [Word], form: Form, untimed: Mask, implied: Mask) {
    let ends = [untimed.places().next(), untimed.places().next_back()].into_iter().flatten();
    let is_particle = |at: &usize| words[*at].is_preposition() || words[*at].is(&["up", "out", "off"]);
    let mut stranded: Vec<_> = ends.filter(is_particle).map(|at| words[at].text.clone()).collect();
    if form == Form::Where && stranded.is_empty() {
        stranded.extend(["at", "to"].map(String::from));
    }
    let kept: Vec<_> = implied.places().map(|place| (place, words[place].concepts.clone())).collect();
    english::find_concepts(words, Voice::Question, &stranded.iter().map(String::as_str).collect::<Vec<_>>());
    for (place, concepts) in kept {
        words[place].concepts = concepts;
    }
}
