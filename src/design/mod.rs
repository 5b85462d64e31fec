//! SEOCHO's design files, policies and bundles. They only choose the settings that are not given.

mod agent;
mod bundle;
mod choices;
mod indexing;
mod reader;
mod supervisor;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use self::bundle::{Deployment, export as export_bundle};
use self::choices::Choices;
use self::reader::{Reader, read};
pub use self::supervisor::{Route, route};
use crate::config::Settings;
use crate::text::document::Syntax;

#[derive(Default)]
pub struct Loaded {
    /// What in the files has no effect.
    pub warnings: Vec<String>,
    pub deployment: Deployment,
}

/// `variable` reads the environment, where a bundle's secrets are.
pub fn load(settings: &mut Settings, variable: impl Fn(&str) -> Option<String>) -> anyhow::Result<Loaded> {
    let (named, mut warnings) = (settings.design.clone(), Vec::new());
    let file = |what, path: &Option<PathBuf>, syntax| path.clone().map(|path| (what, path, syntax));
    let (stated, pattern) = read(file("agent design", &named.agent, Syntax::Yaml), &mut warnings, agent::read)?;
    let indexing = read(file("indexing design", &named.indexing, Syntax::Yaml), &mut warnings, indexing::read)?;
    let bundle = |reader: &Reader<'_>| bundle::read(reader, settings, &variable);
    let (bundled, deployment) = read(file("bundle", &named.bundle, Syntax::Json), &mut warnings, bundle)?;

    let policy = named.policy.or(stated.policy).map(Choices::of_policy).unwrap_or_default();
    let by_precedence = [stated, indexing, pattern.unusual(), bundled.unusual(), policy, pattern, bundled];
    let choices = by_precedence.into_iter().fold(Choices::default(), Choices::or);
    if choices.needs_ontology
        && choices.ontology_file.is_none()
        && settings.ontology.file.is_none()
        && named.bundle.is_none()
    {
        warnings.push("the design names an ontology but no file, so the graph's own or the built-in one is used; give --ontology or ontology.path".into());
    }
    choices.fill(settings);
    Ok(Loaded { warnings, deployment })
}
