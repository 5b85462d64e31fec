//! Any setting `x` may be given as `x_file`, the path of a file that holds its value.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use config::{ConfigError, Map, Source, Value, ValueKind};

use crate::text;

const SUFFIX: &str = "_file";
/// Names that end like that for a reason of their own: a setting that is a path, and the provider's fields.
const LITERAL: [&str; 2] = ["store.ca_file", "llm.extra_body."];

/// The settings of one source, with its files read. Each source is done alone, so that either spelling in the
/// environment overrides either in the file.
#[derive(Clone, Debug)]
pub struct Layer(Map<String, Value>);

impl Layer {
    /// Adds the names of the settings that came from files to `read`.
    pub fn new(source: &impl Source, read: &mut Vec<String>) -> anyhow::Result<Self> {
        let mut table = source.collect()?;
        read_files("", &mut table, read)?;
        Ok(Self(table))
    }
}

impl Source for Layer {
    fn clone_into_box(&self) -> Box<dyn Source + Send + Sync> {
        Box::new(self.clone())
    }

    fn collect(&self) -> Result<Map<String, Value>, ConfigError> {
        Ok(self.0.clone())
    }
}

fn read_files(section: &str, table: &mut Map<String, Value>, read: &mut Vec<String>) -> anyhow::Result<()> {
    let mut paths = Vec::new();
    for (key, value) in table.iter_mut() {
        let name = format!("{section}{key}");
        match (&mut value.kind, key.strip_suffix(SUFFIX)) {
            _ if LITERAL.iter().any(|literal| name.starts_with(literal)) => {}
            (ValueKind::Table(inner), _) => read_files(&format!("{name}."), inner, read)?,
            (ValueKind::String(path), Some(key)) => paths.push((key.to_owned(), path.clone())),
            (_, Some(_)) => bail!("{name} must be the path of a file"),
            (_, None) => {}
        }
    }
    for (key, path) in paths {
        let name = format!("{section}{key}");
        ensure!(!table.contains_key(&key), "{name} and {name}{SUFFIX} are both set; remove one");
        // The path is not shown: it is the secret itself when someone has mixed up the two spellings.
        let content = text::read_file(Path::new(&path))
            .with_context(|| format!("cannot read the file that {name}{SUFFIX} names"))?;
        let value = content.trim_end_matches(['\r', '\n']);
        ensure!(!value.is_empty(), "the file that {name}{SUFFIX} names is empty");
        table.remove(&format!("{key}{SUFFIX}"));
        table.insert(key, value.into());
        read.push(name);
    }
    Ok(())
}

/// The library's messages quote the value that did not fit. `read` names the settings that came from files.
pub fn without_values(error: ConfigError, read: &[String]) -> anyhow::Error {
    let (ConfigError::Type { key: Some(key), .. } | ConfigError::At { key: Some(key), .. }) = &error else {
        return error.into();
    };
    // serde reports the flattened settings of `input` under that name alone.
    let within = |name: &&String| name.strip_prefix(key).is_some_and(|rest| rest.is_empty() || key == "input");
    match (&error, read.iter().find(within)) {
        (ConfigError::Type { expected, .. }, _) => anyhow::anyhow!("{key} must be {expected}"),
        (_, Some(name)) if !error.to_string().starts_with("unknown field") => {
            anyhow::anyhow!("{key} has a value that is not valid; see the file that {name}{SUFFIX} names")
        }
        _ => error.into(),
    }
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;
    use tempfile::NamedTempFile;

    use crate::config::Settings;

    /// `PATH` stands for a file with this content.
    fn parse(toml: &str, environment: &[(&str, &str)], content: &str) -> Result<Settings, String> {
        let file = NamedTempFile::new().unwrap();
        std::fs::write(&file, content).unwrap();
        let fill = |text: &str| text.replace("PATH", file.path().to_str().unwrap());
        let environment = environment.iter().map(|(name, value)| (format!("BELIEFD_{name}"), fill(value)));
        Settings::parse(&fill(toml), environment).map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn a_file_gives_its_content_without_the_line_ending() {
        for content in [" a b ", " a b \n", " a b \r\n", "\u{feff} a b \r\n"] {
            let settings = parse("store.password_file = 'PATH'", &[("LLM__API_KEY_FILE", "PATH")], content).unwrap();
            assert_eq!(settings.store.password.expose_secret(), " a b ");
            assert_eq!(settings.llm.api_key.unwrap().expose_secret(), " a b ");
        }
    }

    #[test]
    fn a_kafka_property_comes_from_a_file_in_every_spelling() {
        let toml = "[kafka.properties]\nsasl.password_file = 'PATH'\n'ssl.ca.pem_file' = 'PATH'";
        let environment =
            [("KAFKA__PROPERTIES__SASL_USERNAME_FILE", "PATH"), ("KAFKA__PROPERTIES__SSL__KEY__PEM_FILE", "PATH")];
        let properties = parse(toml, &environment, "one\ntwo\n").unwrap().kafka.properties;
        assert!(properties.keys().eq(["sasl.password", "sasl.username", "ssl.ca.pem", "ssl.key.pem"]));
        assert!(properties.values().all(|value| value.expose_secret() == "one\ntwo"));
    }

    #[test]
    fn the_environment_overrides_the_file_in_either_spelling() {
        let password = |toml, variable| parse(toml, &[variable], "filed").unwrap().store.password;
        assert_eq!(password("store.password = 'old'", ("STORE__PASSWORD_FILE", "PATH")).expose_secret(), "filed");
        assert_eq!(password("store.password_file = 'PATH'", ("STORE__PASSWORD", "new")).expose_secret(), "new");
    }

    #[test]
    fn a_path_setting_and_the_providers_own_fields_are_left_alone() {
        let settings = parse("store.ca_file = 'ca.pem'\nllm.extra_body.grammar_file = 'g'", &[], "").unwrap();
        assert_eq!(settings.store.ca_file.unwrap().to_str(), Some("ca.pem"));
        assert_eq!(settings.llm.extra_body["grammar_file"], "g");
    }

    #[test]
    fn an_error_names_the_setting_and_never_its_value() {
        for (toml, content, words) in [
            ("store.password_file = 'hunter2'", "", "cannot read the file that store.password_file names"),
            ("store.password_file = 'PATH'", "\n", "store.password_file names is empty"),
            ("store = { password = 'hunter2', password_file = 'PATH' }", "x", "both set"),
            ("store.password_file = ['hunter2']", "", "must be the path"),
            ("store.pasword_file = 'PATH'", "hunter2", "pasword"),
            ("store_file = 'PATH'", "hunter2", "store"),
            ("llm.max_concurrency = 'hunter2'", "", "llm.max_concurrency"),
            ("llm.max_concurrency_file = 'PATH'", "hunter2", "llm.max_concurrency"),
            ("log.format_file = 'PATH'", "hunter2", "log.format"),
            ("input.format_file = 'PATH'", "hunter2", "input.format"),
        ] {
            let error = parse(toml, &[], content).unwrap_err();
            assert!(error.contains(words) && !error.contains("hunter2"), "{toml}: {error}");
        }
    }
}
