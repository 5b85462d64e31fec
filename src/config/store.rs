use std::num::NonZeroU32;
use std::path::PathBuf;

use secrecy::SecretString;
use serde::Deserialize;

const SILENCE_SECONDS: NonZeroU32 = NonZeroU32::new(15).unwrap();

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StoreSettings {
    /// A file path for SQLite, or a `bolt://` or `neo4j://` address.
    pub url: Option<String>,
    pub user: String,
    pub password: SecretString,
    /// The certificates, in PEM form, that are trusted instead of the system's.
    pub ca_file: Option<PathBuf>,
    pub database: Option<String>,
    /// Put before every Neo4j label that we write.
    pub label_prefix: String,
    /// How long a Neo4j transaction of ours may stand still while someone waits for it.
    pub silence_seconds: NonZeroU32,
}

impl Default for StoreSettings {
    fn default() -> Self {
        Self {
            url: None,
            user: "neo4j".into(),
            password: SecretString::default(),
            ca_file: None,
            database: None,
            label_prefix: String::new(),
            silence_seconds: SILENCE_SECONDS,
        }
    }
}
