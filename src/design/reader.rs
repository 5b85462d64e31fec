//! What the files have in common. A field is checked even when it has no meaning here, and is then named in a warning.

use std::path::{Path, PathBuf};

use anyhow::anyhow;

use super::choices::Choices;
use crate::config::{MOST_REPAIRS, Validation};
use crate::text;
use crate::text::document::{Field, Misfit, Syntax, Visited, read_json};

pub type Result<T> = std::result::Result<T, Misfit>;

const MOST_NAMED: usize = 40;

pub struct Reader<'a> {
    pub top: Field<'a>,
    folder: &'a Path,
}

/// Reads a file, if there is one, as what it is said to be.
pub fn read<T: Default>(
    file: Option<(&str, PathBuf, Syntax)>,
    warnings: &mut Vec<String>,
    read: impl FnOnce(&Reader<'_>) -> Result<T>,
) -> anyhow::Result<T> {
    let Some((what, path, syntax)) = file else { return Ok(T::default()) };
    let origin = format!("{what} {}", path.display());
    let read = || -> std::result::Result<T, String> {
        let (json, visited) = (read_json(&path, syntax)?, Visited::default());
        let reader = Reader { top: Field::root(&json, &visited).map()?, folder: path.parent().unwrap_or(&path) };
        let (found, unused) = (read(&reader)?, reader.top.unvisited());
        if !unused.is_empty() {
            let more = if unused.len() > MOST_NAMED { " and more" } else { "" };
            let names = text::single_line(&unused[..unused.len().min(MOST_NAMED)].join(", "));
            warnings.push(format!("{origin}: these have no meaning here: {names}{more}"));
        }
        Ok(found)
    };
    read().map_err(|problem| anyhow!("{origin}: {problem}"))
}

/// One of some words, of which only those that are `meant` have a meaning here.
pub fn choice(field: &Field<'_>, meant: &[&'static str], others: &[&'static str]) -> Result<Option<&'static str>> {
    let (given, words) = (text::key(&field.text()?), [meant, others].concat());
    match words.iter().find(|word| **word == given) {
        None if given.is_empty() => Ok(None),
        None => Err(field.misfit(&format!("must be one of {}", words.join(", ")))),
        Some(word) => {
            if others.contains(word) {
                field.ignore();
            }
            Ok(Some(word))
        }
    }
}

pub fn needed<'a, T>(field: &Field<'a>, read: impl FnOnce(&Field<'a>) -> Result<Option<T>>) -> Result<T> {
    read(field)?.ok_or_else(|| field.misfit("is missing"))
}

pub fn flag(field: &Field<'_>) -> Result<Option<bool>> {
    field.given()?.map(|_| field.flag()).transpose()
}

fn number<T: std::str::FromStr>(field: &Field<'_>, fits: impl Fn(&T) -> bool, what: &str) -> Result<Option<T>> {
    let parse = |text: String| {
        text.trim_end_matches(".0").parse().ok().filter(&fits).ok_or_else(|| field.misfit(&format!("must be {what}")))
    };
    field.given()?.map(parse).transpose()
}

impl Reader<'_> {
    pub fn section(&self, name: &str) -> Result<Field<'_>> {
        self.top.get(name).map()
    }

    /// The fields of both kinds of design.
    pub fn design(&self) -> Result<Choices> {
        needed(&self.top.get("name"), Field::given)?;
        self.top.get("description").text()?;
        self.section("metadata")?.take();

        let cycle = self.section("reasoning_cycle")?;
        flag(&cycle.get("enabled"))?;
        cycle.get("anomaly_sources").texts()?;
        ["abduction", "deduction", "induction", "promotion"]
            .iter()
            .try_for_each(|name| cycle.get(name).map().map(drop))?;
        cycle.ignore();

        let binding = self.section("ontology")?;
        let path = binding.get("path").given()?;
        let mut is_bound = path.is_some();
        for name in ["profile", "ontology_id", "package_id"].map(|name| binding.get(name)) {
            is_bound |= name.given()?.is_some();
            name.ignore();
        }
        if !is_bound && flag(&binding.get("required"))? != Some(false) {
            return Err(binding.misfit("needs path, profile, ontology_id or package_id, or required: false"));
        }
        flag(&binding.get("required"))?;
        Ok(Choices {
            needs_ontology: is_bound,
            ontology_file: path.map(|path| self.folder.join(path)),
            ..Choices::default()
        })
    }
}

/// A section on extraction.
pub fn extraction(section: &Field<'_>) -> Result<Choices> {
    let strategy = choice(&section.get("extraction_strategy"), &["general", "domain"], &["multi_pass"])?;
    choice(&section.get("linking_strategy"), &["llm"], &["embedding", "none"])?;
    let [threshold, retries] =
        ["extraction_quality_threshold", "extraction_retry_on_low_quality"].map(|name| section.get(name));
    let scores = number(&threshold, |score: &f64| (0.0..=1.0).contains(score), "a number from 0 to 1")?;
    if scores.is_some_and(|score| score > 0.0) {
        threshold.ignore();
    }
    if flag(&retries)? == Some(true) {
        retries.ignore();
    }
    Ok(Choices {
        domain_only: strategy.map(|strategy| strategy == "domain"),
        validation: (on_failure(section)? == Some("reject")).then_some(Validation::Strict),
        ..Choices::default()
    })
}

pub fn on_failure(section: &Field<'_>) -> Result<Option<&'static str>> {
    choice(&section.get("validation_on_fail"), &["reject", "warn"], &["retry", "relax"])
}

/// A section on answers.
pub fn answering(section: &Field<'_>) -> Result<Choices> {
    choice(&section.get("query_strategy"), &["template", "hybrid"], &["llm_cypher"])?;
    Ok(Choices { answer_style: section.get("answer_style").optional_word()?, ..repairing(section)? })
}

pub fn repairing(section: &Field<'_>) -> Result<Choices> {
    let (budget, range) = (section.get("repair_budget"), format!("a whole number from 0 to {MOST_REPAIRS}"));
    Ok(Choices {
        reasoning: flag(&section.get("reasoning_mode"))?,
        repair_budget: number(&budget, |budget| *budget <= MOST_REPAIRS, &range)?,
        ..Choices::default()
    })
}
