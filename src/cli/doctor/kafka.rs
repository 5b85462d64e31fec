use std::time::Duration;

use tokio::sync::oneshot;

use super::{Check, Finding};
use crate::config::KafkaSettings;
use crate::consumers::kafka::Inspector;

const KAFKA: Check = Check("kafka");
const TOPIC: Check = Check("topic");
const GROUP: Check = Check("group");
const DEAD_LETTERS: Check = Check("dead_letters");
const CHANGES: Check = Check("changes_topic");

const BROKERS_REMEDY: &str = "check that Kafka runs, kafka.brokers, and the TLS and SASL settings in kafka.properties";
const ACCESS_REMEDY: &str = "check the brokers' health, and that this user's ACLs allow it";

pub async fn check(settings: &KafkaSettings, wait: Duration) -> Vec<Finding> {
    if settings.brokers.is_empty() && settings.topics.is_empty() {
        return vec![KAFKA.not_configured("a worker needs kafka.brokers and kafka.topics")];
    }
    let inspector = match Inspector::new(settings, wait) {
        Ok(inspector) => inspector,
        Err(error) => return vec![KAFKA.failed(error, "mend the kafka settings")],
    };
    // A thread of its own, since closing a client can hang while a broker is down.
    let (settings, (tell, findings)) = (settings.clone(), oneshot::channel());
    std::thread::spawn(move || drop(tell.send(inspect(&inspector, &settings))));
    let findings = tokio::time::timeout(wait + Duration::from_secs(1), findings).await;
    findings.ok().and_then(Result::ok).unwrap_or_else(|| vec![KAFKA.silent(wait, BROKERS_REMEDY)])
}

fn inspect(inspector: &Inspector, settings: &KafkaSettings) -> Vec<Finding> {
    let dead_letters = settings.dead_letter_topic();
    let mut findings = match inspector.brokers(&dead_letters) {
        Ok(brokers) => vec![KAFKA.ok(format!("{} answers; brokers: {brokers}", settings.brokers.join(",")))],
        Err(error) => return vec![KAFKA.failed(format!("no broker answers: {error}"), BROKERS_REMEDY)],
    };
    let mut look_for = |check: Check, topic: &str, missing: fn(Check, String, &str) -> Finding, remedy| {
        let partitions = inspector.partitions(topic);
        findings.push(match &partitions {
            Ok(Some(partitions)) => check.ok(format!("{topic} exists; partitions: {partitions}")),
            Ok(None) => missing(check, format!("{topic} does not exist"), remedy),
            Err(error) => check.failed(format!("{topic}: {error}"), ACCESS_REMEDY),
        });
        partitions.ok().flatten()
    };
    let present = |topic| Some((topic, look_for(TOPIC, topic, Check::failed, "create it, or mend kafka.topics")?));
    let present: Vec<_> = settings.topics.iter().map(String::as_str).filter_map(present).collect();
    let remedy = "create it, unless the brokers create topics; it is needed from the first unreadable message on";
    look_for(DEAD_LETTERS, &dead_letters, Check::warning, remedy);
    if let Some(topic) = &settings.changes_topic {
        look_for(CHANGES, topic, Check::failed, "create it, or mend kafka.changes_topic");
    }
    let group = &settings.group;
    findings.extend(present.into_iter().map(|(topic, partitions)| match inspector.lag(topic, partitions) {
        Ok(lag) => GROUP.ok(format!("{group} has a lag of {lag} on {topic}")),
        Err(error) => GROUP.failed(format!("cannot read the offsets of {group} on {topic}: {error}"), ACCESS_REMEDY),
    }));
    findings
}
