//! Settings: `beliefd.toml`, then `BELIEFD_SECTION__KEY`, then flags. An unknown key is an error.

mod design;
mod from_files;
mod input;
mod kafka;
mod llm;
mod recall;
mod serve;
mod store;

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::Context;
use config::{Config, Environment, File, FileFormat};
pub use design::*;
pub use input::*;
pub use kafka::*;
pub use llm::*;
pub use recall::*;
use serde::{Deserialize, Deserializer, Serialize};
pub use serve::*;
pub use store::*;

use self::from_files::Layer;
use crate::text;

const DEFAULT_FILE: &str = "beliefd.toml";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub store: StoreSettings,
    pub llm: LlmSettings,
    pub kafka: KafkaSettings,
    pub input: InputSettings,
    pub ontology: OntologySettings,
    pub embeddings: EmbeddingSettings,
    pub recall: RecallSettings,
    pub serve: ServeSettings,
    pub agent: AgentSettings,
    pub design: DesignSettings,
    pub metrics: MetricsSettings,
    pub log: LogSettings,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OntologySettings {
    pub file: Option<PathBuf>,
    /// Overrides the file's own `validation`.
    pub validation: Option<Validation>,
}

/// What becomes of a claim that the ontology does not declare.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Validation {
    /// Rejected.
    Strict,
    /// Kept and counted.
    #[default]
    Guided,
    /// Kept.
    Open,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MetricsSettings {
    pub listen: Option<SocketAddr>,
    /// How long a worker's records may all go without an outcome before it counts as stalled.
    pub stall_seconds: Option<NonZeroU32>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogSettings {
    /// `error`, `warn`, `info` or `debug`.
    pub level: Option<String>,
    pub format: Option<LogFormat>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogFormat {
    Text,
    Json,
}

impl Settings {
    /// Reads `file`, or `beliefd.toml` if there is one, and then the environment.
    pub fn load(file: Option<&Path>) -> anyhow::Result<Self> {
        let file = file.or(Some(Path::new(DEFAULT_FILE)).filter(|path| path.exists()));
        let read = |path| text::read_file(path).with_context(|| format!("cannot read {}", path.display()));
        let toml = file.map(read).transpose()?.unwrap_or_default();
        let environment =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Self::parse(&toml, environment).with_context(|| match file {
            Some(path) => format!("bad settings in {} or in a BELIEFD_ variable", path.display()),
            None => "bad settings in a BELIEFD_ variable".to_owned(),
        })
    }

    pub fn parse(toml: &str, environment: impl IntoIterator<Item = (String, String)>) -> anyhow::Result<Self> {
        // The parser's own message quotes the faulty line, which may hold a secret.
        if let Err(error) = toml.parse::<toml::Table>() {
            let before = error.span().and_then(|span| toml.get(..span.start)).unwrap_or_default();
            anyhow::bail!("line {}: {}", before.matches('\n').count() + 1, error.message());
        }
        // Kubernetes sets BELIEFD_PORT and the like for a service of this name. Ours all have a section.
        let ours = environment.into_iter().filter(|(name, _)| name.contains("__")).collect();
        let environment = Environment::with_prefix("BELIEFD").prefix_separator("_").separator("__");
        let mut read = Vec::new();
        Config::builder()
            .add_source(Layer::new(&File::from_str(toml, FileFormat::Toml), &mut read)?)
            .add_source(Layer::new(&environment.ignore_empty(true).source(Some(ours)), &mut read)?)
            .build()?
            .try_deserialize()
            .map_err(|error| from_files::without_values(error, &read))
    }
}

/// A list in the file, or a comma-separated string.
fn list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of strings, or one string with commas")]
    enum List {
        Joined(String),
        Items(Vec<String>),
    }
    Ok(match List::deserialize(deserializer)? {
        List::Joined(text) => {
            text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
        }
        List::Items(items) => items,
    })
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    fn parse(toml: &str, environment: &[(&str, &str)]) -> anyhow::Result<Settings> {
        Settings::parse(toml, environment.iter().map(|(name, value)| (name.to_string(), value.to_string())))
    }

    #[test]
    fn the_environment_overrides_the_file() {
        let environment =
            [("BELIEFD_STORE__PASSWORD", "007"), ("BELIEFD_KAFKA__TOPICS", "a, b"), ("BELIEFD_PORT", "tcp://x:1")];
        let settings = parse("[store]\nuser = 'me'\npassword = 'old'", &environment).unwrap();
        assert_eq!(settings.store.user, "me");
        assert_eq!(settings.store.password.expose_secret(), "007");
        assert_eq!(settings.kafka.topics, ["a", "b"]);
    }

    #[test]
    fn an_unknown_key_is_named() {
        assert!(parse("[store]\nulr = 'x'", &[]).unwrap_err().to_string().contains("ulr"));
        assert!(parse("", &[("BELIEFD_LLM__MODLE", "x")]).unwrap_err().to_string().contains("modle"));
    }

    #[test]
    fn a_syntax_error_names_its_line_without_quoting_it() {
        let message = format!("{:#}", parse("[store]\npassword = \"hunter2", &[]).unwrap_err());
        assert!(message.starts_with("line 2") && !message.contains("hunter2"), "{message}");
    }
}
