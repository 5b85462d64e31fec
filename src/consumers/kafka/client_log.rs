//! librdkafka's messages in our log, without its repeats.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};

const QUIET_BETWEEN_REPEATS: Duration = Duration::from_secs(60);

/// By error code. All clients share it, since the one that times out is not always the one that hears why.
static LAST_LOGGED: Mutex<BTreeMap<i32, Instant>> = Mutex::new(BTreeMap::new());

pub struct ClientLog;

impl ClientLog {
    /// Why a request to the brokers has timed out, going by the recent errors.
    pub fn why_unanswered(&self) -> &'static str {
        let last_logged = LAST_LOGGED.lock();
        let recent = |code| last_logged.get(&(code as i32)).is_some_and(|it| it.elapsed() < 2 * QUIET_BETWEEN_REPEATS);
        if recent(RDKafkaErrorCode::Authentication) {
            "Kafka refused the login; check sasl.mechanism, sasl.username and sasl.password in kafka.properties"
        } else if recent(RDKafkaErrorCode::SSL) {
            "TLS failed, as it does when a broker's certificate is not trusted; check the host in kafka.brokers, and \
             ssl.ca.location in kafka.properties"
        } else {
            "no broker answers; check kafka.brokers and kafka.properties"
        }
    }
}

impl ClientContext for ClientLog {
    /// What matters among these also arrives as an error.
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        let Some(code) = error.rdkafka_error_code().filter(|code| *code != RDKafkaErrorCode::PartitionEOF) else {
            return;
        };
        // Depending on timing, librdkafka reports a failed handshake as a plain transport error.
        let code = if reason.contains("SSL routines") { RDKafkaErrorCode::SSL } else { code };
        let mut last_logged = LAST_LOGGED.lock();
        if last_logged.get(&(code as i32)).is_none_or(|time| time.elapsed() > QUIET_BETWEEN_REPEATS) {
            last_logged.insert(code as i32, Instant::now());
            tracing::warn!(reason, "Kafka reports an error");
        }
    }
}

impl ConsumerContext for ClientLog {}
