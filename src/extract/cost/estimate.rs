//! The calls that a pack would take, and what they would cost.

use crate::domain::Hints;
use crate::extract::material::Material;
use crate::extract::model::{Model, calls, lines};
use crate::extract::speakers::Speakers;
use crate::extract::{sentences, summary};
use crate::llm::{Request, Spending, Usage};
use crate::ontology::Ontology;

const EMPTY_REPLY: usize = r#"{"claims":[]}"#.len();
const USUAL_CLAIM: usize = r#"{"n":10,"key":"works_at","value":"Veltrix"},"#.len();
const USUAL_SUMMARY: usize = 400;

#[derive(Clone, Copy, Default)]
pub struct Estimate {
    /// Those that the model would read.
    pub records: u64,
    pub spending: Spending,
}

pub struct Foreseen {
    request: Request,
    reply_bytes: usize,
}

impl Foreseen {
    fn usage(&self) -> Usage {
        let (input, output) = (self.request.estimated_input_tokens(), Request::estimated_tokens(self.reply_bytes));
        Usage { input: input as u64, cached: 0, output: output as u64 }
    }
}

impl Estimate {
    pub(super) fn add(&mut self, records: usize, calls: &[Foreseen]) {
        self.records += records as u64;
        calls.iter().for_each(|call| self.spending.add_call(call.usage()));
    }
}

impl Model {
    /// The requests that reading these would send, if none failed.
    pub(super) fn foresee(
        &self,
        materials: &[Material<'_>],
        hints: &Hints,
        speakers: &Speakers,
        ontology: &Ontology,
    ) -> Vec<Foreseen> {
        let (prompt, mut foreseen) = (self.prompt(ontology), Vec::new());
        let pack = self.pack(&prompt, speakers, ontology, 0);
        let summary = |material| {
            let data = self.to_summarize(material, pack.call_bytes)?;
            let stand_in = sentences::pieces(data, USUAL_SUMMARY).next()?;
            foreseen.push(Foreseen { request: summary::request(data), reply_bytes: stand_in.len() });
            Some(stand_in.to_owned())
        };
        let summaries: Vec<_> = materials.iter().map(summary).collect();
        for call in calls(lines(materials, &summaries, pack.call_bytes), pack.call_bytes) {
            let claims = call.iter().flat_map(|line| sentences::split(line.text)).filter(|text| names_something(text));
            let reply_bytes = EMPTY_REPLY + claims.count() * USUAL_CLAIM;
            foreseen.push(Foreseen { request: pack.request(&call, Some(hints)).0, reply_bytes });
        }
        foreseen
    }

    /// What must be left of a cap to see these calls through: the worst case of one, and a margin on the others.
    pub(super) fn needs(&self, calls: &[Foreseen]) -> u64 {
        let likely = |call: &Foreseen| (call.usage().input + call.usage().output) * 3 / 2;
        let beyond_likely =
            calls.iter().map(|call| self.client.most_tokens(&call.request).saturating_sub(likely(call)));
        calls.iter().map(likely).sum::<u64>().saturating_add(beyond_likely.max().unwrap_or(0))
    }
}

/// A sentence tends to give a claim if it has a name or a number. In a script with no capitals, any word may be one.
fn names_something(sentence: &str) -> bool {
    let is_name = |word: &str| word.starts_with(|first: char| first.is_alphanumeric() && !first.is_lowercase());
    let is_i = |word: &str| word.split(['\'', '’']).next() == Some("I");
    sentence.split_whitespace().skip(1).any(|word| is_name(word) && !is_i(word))
        || sentence.starts_with(|first: char| first.is_alphabetic() && !first.is_lowercase() && !first.is_uppercase())
}
