use std::num::NonZeroU32;
use std::time::Duration;

use secrecy::SecretString;
use serde::Deserialize;

const CACHE_MEGABYTES: NonZeroU32 = NonZeroU32::new(256).unwrap();
const WAIT_SECONDS: u32 = 5;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecallSettings {
    /// For the indexes of the spaces that were read last.
    pub cache_megabytes: NonZeroU32,
}

impl Default for RecallSettings {
    fn default() -> Self {
        Self { cache_megabytes: CACHE_MEGABYTES }
    }
}

/// With no `base_url` and no `model`, recall goes by words alone.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EmbeddingSettings {
    pub base_url: Option<String>,
    pub model: Option<String>,
    pub api_key: Option<SecretString>,
    /// How long a recall waits for its query's embedding, and then for those of new records.
    pub timeout_seconds: Option<NonZeroU32>,
}

impl EmbeddingSettings {
    pub fn wait(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.map_or(WAIT_SECONDS, NonZeroU32::get).into())
    }
}
