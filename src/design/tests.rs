use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::*;
use crate::config::{AgentMode, AnswerStyle, Validation};
use crate::domain::Graph;
use crate::ontology::Ontology;

const BOUND: &str = "name: n\nontology: {required: false}\n";

/// Loads the file as `design.KIND`, beside other settings.
fn loaded(kind: &str, content: &str, toml: &str) -> anyhow::Result<(Settings, Loaded)> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    let mut settings = Settings::parse(&format!("design.{kind} = {:?}\n{toml}", file.path()), [])?;
    load(&mut settings, |name| Some(format!("value of {name}"))).map(|loaded| (settings, loaded))
}

fn answering(pattern: &str, more: &str, toml: &str) -> (u8, AnswerStyle) {
    let agent = loaded("agent", &format!("{BOUND}pattern: {pattern}\n{more}"), toml).unwrap().0.agent;
    (agent.repair_budget.unwrap(), agent.answer_style.unwrap())
}

#[test]
fn a_setting_beats_a_design_and_a_policy_fills_only_defaults() {
    use AnswerStyle::{Concise, Evidence, Table};
    let both = "agent: {repair_budget: 4}\nquery: {repair_budget: 1, answer_style: table}";
    assert_eq!(answering("reflection_chain", "", ""), (3, Evidence));
    assert_eq!(answering("reflection_chain", both, ""), (1, Table));
    assert_eq!(answering("reflection_chain", both, "agent.repair_budget = 5"), (5, Table));
    assert_eq!(answering("reflection_chain", "", "design.policy = 'fast'"), (3, Evidence));
    assert_eq!(answering("memory_tool_use", "", ""), (2, Concise));
    assert_eq!(answering("memory_tool_use", "agent: {routing_policy: thorough}", ""), (3, Evidence));
    assert_eq!(
        answering("memory_tool_use", "agent: {routing_policy: thorough}", "design.policy = 'fast'"),
        (0, Concise)
    );
}

#[test]
fn a_supervisor_needs_its_handoff() {
    let mode =
        |more| loaded("agent", &format!("{BOUND}pattern: planning_multi_agent\n{more}"), "").unwrap().0.agent.mode;
    assert_eq!([mode(""), mode("agent: {handoff: no}")], [AgentMode::Supervisor, AgentMode::Agent].map(Some));
}

#[test]
fn what_has_no_meaning_is_named_once() {
    let design = "name: n\ngraph_model: hybrid\nstorage_target: neo4j\nontology: {profile: p}\nmetadata: {a: {b: 1}}\n\
                  ingestion: {validation_on_fail: reject, inference_mode: abductive, linking_stratgy: llm}\n\
                  reasoning_cycle: {enabled: true, abduction: {mode: m}}";
    let (settings, Loaded { warnings, .. }) = loaded("indexing", design, "").unwrap();
    let named = "graph_model, storage_target, ontology.profile, ingestion.inference_mode, ingestion.linking_stratgy, \
                 reasoning_cycle";
    assert!(warnings[0].ends_with(&format!("here: {named}")) && warnings[1].contains("no file"), "{warnings:?}");
    assert_eq!(settings.ontology.validation, Some(Validation::Strict));
}

#[test]
fn an_invalid_field_is_an_error_with_its_place() {
    let agent = |more: &str| ("agent", format!("{BOUND}pattern: reflection_chain\n{more}"));
    let contradiction = "name: n\npattern: reflection_chain\nontology: {path: o.yaml, enforcement: strict}\n\
                         indexing: {validation_on_fail: warn}";
    for ((kind, content), problem) in [
        (agent("query: {repair_budget: 9}"), "query.repair_budget must be a whole number from 0 to 5"),
        (agent("agent: {execution_mode: boss}"), "agent.execution_mode cannot be `boss`"),
        (agent("indexing: {linking_strategy: magic}"), "indexing.linking_strategy must be one of llm, embedding, none"),
        (agent("reasoning_cycle: {enabled: maybe}"), "reasoning_cycle.enabled must be true or false"),
        (("agent", BOUND.into()), "pattern is missing"),
        (("agent", "name: n\npattern: reflection_chain".into()), "ontology needs path"),
        (("agent", contradiction.into()), "ontology.enforcement contradicts indexing.validation_on_fail: warn"),
        (
            ("indexing", format!("{BOUND}graph_model: rdf\nstorage_target: neo4j")),
            "materialization.rdf_mode is missing",
        ),
        (("bundle", r#"{"schema_version": "v2"}"#.into()), "schema_version must be sdk_runtime_bundle.v1"),
        (("bundle", r#"{"schema_version": "sdk_runtime_bundle.v1", "ontology": {}}"#.into()), "nodes is empty"),
    ] {
        let error = loaded(kind, &content, "").map(drop).unwrap_err().to_string();
        assert!(error.starts_with(kind) && error.contains(problem), "{error}");
    }
}

fn exported(toml: &str) -> anyhow::Result<Value> {
    export_bundle(&Settings::parse(toml, []).unwrap(), &Graph::new("acme", "sales"), &Ontology::builtin(), &[])
}

#[test]
fn a_bundle_holds_no_secret() {
    let toml = |url: &str| {
        format!(
            "store = {{url = 'bolt://me:hunter2@db:7687', password = 'hunter2'}}\n\
             llm = {{base_url = '{url}', model = 'm', api_key = 'hunter2', extra_body = {{token = 'hunter2'}}}}"
        )
    };
    let bundle = exported(&toml("https://hunter2:hunter2@models/v1?key=hunter2&api-version=1#hunter2")).unwrap();
    assert!(!bundle.to_string().contains("hunter2"), "{bundle}");
    let addresses = [&bundle["llm"]["base_url"], &bundle["graph_store"]["uri"]];
    assert_eq!(addresses, [&json!("https://models/v1?api-version=1"), &json!("bolt://db:7687")]);
    for url in ["https://me:12/hunter2@models/v1", "https://me:hunter2#@models"] {
        let error = exported(&toml(url)).unwrap_err().to_string();
        assert!(error.starts_with("llm.base_url may hold a secret") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_bundle_gives_back_its_settings_and_sends_its_secrets_only_to_its_own_servers() {
    let toml = "store = {url = 'bolt://db', label_prefix = 'B'}\nllm = {provider = 'gemini', model = 'm', instructions = 'i'}\n\
                agent = {mode = 'supervisor', repair_budget = 4}";
    let bundle = exported(toml).unwrap().to_string();
    let (Settings { store, llm, agent, .. }, Loaded { warnings, deployment }) = loaded("bundle", &bundle, "").unwrap();
    assert_eq!(warnings, [""; 0]);
    assert_eq!((store.password.expose_secret(), &*store.label_prefix), ("value of NEO4J_PASSWORD", "B"));
    assert_eq!(llm.api_key.unwrap().expose_secret(), "value of GEMINI_API_KEY");
    assert_eq!((llm.provider.as_deref(), llm.instructions.as_deref()), (Some("gemini"), Some("i")));
    assert_eq!((agent.mode, agent.repair_budget), (Some(AgentMode::Supervisor), Some(4)));
    assert_eq!(deployment.ontology.unwrap().to_json(), Ontology::builtin().to_json());

    let elsewhere = "store.url = 'bolt://other'\nllm.base_url = 'http://other'";
    let Settings { store, llm, .. } = loaded("bundle", &bundle, elsewhere).unwrap().0;
    assert!(store.password.expose_secret().is_empty() && llm.api_key.is_none() && llm.provider.is_none());
    assert_eq!(llm.model.as_deref(), Some("m"));
}

#[test]
fn a_supervisor_tells_questions_from_statements() {
    for question in [
        "Who manages it?",
        "where do i live",
        "Please tell me about Quorra.",
        "谁管理首尔账户？",
        "Hi. Any news? Thanks",
        "Hi, where do I live?",
        "In 2022, where did I live?",
        "Is Atlas paused?",
    ] {
        assert_eq!(route(question), Route::Answer, "{question}");
    }
    for statement in
        ["Alex manages it", "When I was young, I rowed.", "My page is x.example/?id=1", "Will lives in Graz"]
    {
        assert_eq!(route(statement), Route::Ingest, "{statement}");
    }
}

#[test]
fn what_may_both_state_and_ask_is_stored_and_answered() {
    for message in [
        "I moved to Graz. Where do I work?",
        "Where do I work? I moved to Graz",
        "I moved to Graz\nWhere do I work?",
        "I moved to Graz, Where do I work?",
    ] {
        assert_eq!(route(message), Route::Both("Where do I work?".into()), "{message}");
    }
    for message in [
        "Have a dog now",
        "List price is 40.",
        "when i was young i rowed",
        "I moved to Graz where do I work?",
        "In May I moved to Graz, so where do I live?",
        "我搬到了格拉茨，我在哪里工作？",
    ] {
        assert_eq!(route(message), Route::Both(message.into()), "{message}");
    }
}
