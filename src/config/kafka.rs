use std::collections::BTreeMap;

use secrecy::SecretString;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KafkaSettings {
    #[serde(deserialize_with = "super::list")]
    pub brokers: Vec<String>,
    #[serde(deserialize_with = "super::list")]
    pub topics: Vec<String>,
    pub group: String,
    dead_letter_topic: Option<String>,
    /// How many unreadable messages in a row a partition may divert before its topic is paused; 0 for any number.
    pub max_unreadable_run: u64,
    /// Where changes of beliefs are published.
    pub changes_topic: Option<String>,
    /// librdkafka's own settings, by their dotted names. Any of them may be a secret.
    #[serde(deserialize_with = "properties")]
    pub properties: BTreeMap<String, SecretString>,
}

impl Default for KafkaSettings {
    fn default() -> Self {
        Self {
            brokers: Vec::new(),
            topics: Vec::new(),
            group: "beliefd".into(),
            dead_letter_topic: None,
            max_unreadable_run: 1000,
            changes_topic: None,
            properties: BTreeMap::new(),
        }
    }
}

impl KafkaSettings {
    pub fn dead_letter_topic(&self) -> String {
        self.dead_letter_topic.clone().unwrap_or_else(|| format!("{}.dead-letters", self.group))
    }
}

/// TOML reads a dotted key as nested tables, and a variable's name has underscores for dots.
fn properties<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, SecretString>, D::Error> {
    let Value::Object(table) = Value::deserialize(deserializer)? else {
        return Err(D::Error::custom("expected a table of Kafka properties"));
    };
    let mut unvisited: Vec<_> = table.into_iter().collect();
    let mut found = Vec::new();
    while let Some((name, value)) = unvisited.pop() {
        match value {
            Value::Object(table) => {
                unvisited.extend(table.into_iter().map(|(key, value)| (format!("{name}.{key}"), value)))
            }
            Value::String(text) => found.push((name, text)),
            Value::Bool(_) | Value::Number(_) => found.push((name, value.to_string())),
            Value::Array(_) | Value::Null => {
                return Err(D::Error::custom(format!("`{name}` must be a string, a number or a boolean")));
            }
        }
    }
    // The environment's spelling goes last, so that it wins.
    found.sort_by_key(|(name, _)| name.contains('_'));
    Ok(found.into_iter().map(|(name, value)| (name.replace('_', "."), value.into())).collect())
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use crate::config::Settings;

    #[test]
    fn properties_come_dotted_quoted_or_from_the_environment_which_wins() {
        let toml = "[kafka.properties]\nsasl.password = 'old'\n'session.timeout.ms' = 6000\ncheck.crcs = true";
        let variable = ("BELIEFD_KAFKA__PROPERTIES__SASL_PASSWORD".to_owned(), "007".to_owned());
        let kafka = Settings::parse(toml, [variable]).unwrap().kafka;
        let properties: Vec<_> =
            kafka.properties.iter().map(|(name, value)| (&**name, value.expose_secret())).collect();
        assert_eq!(properties, [("check.crcs", "true"), ("sasl.password", "007"), ("session.timeout.ms", "6000")]);
        assert!(!format!("{kafka:?}").contains("007"));
    }

    #[test]
    fn the_dead_letter_topic_is_named_after_the_group() {
        assert_eq!(Settings::default().kafka.dead_letter_topic(), "beliefd.dead-letters");
        assert_eq!(Settings::parse("kafka.group = 'crm'", []).unwrap().kafka.dead_letter_topic(), "crm.dead-letters");
    }
}
