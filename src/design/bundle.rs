//! SEOCHO's runtime bundle: a deployment's settings and ontologies, with its secrets only named.

use std::sync::Arc;

use anyhow::Context;
use reqwest::Url;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::choices::{Choices, DOMAIN_ONLY, USUAL_REPAIR_BUDGET};
use super::reader::{Reader, Result, answering, choice, extraction, needed};
use crate::config::{LlmSettings, Settings, StoreSettings};
use crate::domain::{Graph, JsonMap};
use crate::llm::{self, NO_MODEL};
use crate::ontology::Ontology;
use crate::sinks::DEFAULT_URL;
use crate::text::document::Field;

const VERSION: &str = "sdk_runtime_bundle.v1";
const SEOCHO_PROVIDERS: [&str; 6] = ["openai", "deepseek", "kimi", "grok", "qwen", NO_MODEL];
/// SEOCHO has no word for "any server". This provider is the one that expects nothing of it.
const ANY_SERVER: &str = "vllm";
const KEY_VARIABLE: &str = "BELIEFD_LLM__API_KEY";
const PASSWORD_VARIABLE: &str = "NEO4J_PASSWORD";

/// What a bundle holds beside settings.
#[derive(Default)]
pub struct Deployment {
    pub workspace: Option<String>,
    pub default_graph: Option<String>,
    /// For a graph that has none.
    pub ontology: Option<Arc<Ontology>>,
    /// The graphs that have an ontology of their own.
    pub graphs: Vec<(String, Arc<Ontology>)>,
}

pub(super) fn read(
    reader: &Reader<'_>,
    settings: &mut Settings,
    variable: &impl Fn(&str) -> Option<String>,
) -> Result<(Choices, Deployment)> {
    let (top, version) = (&reader.top, reader.top.get("schema_version"));
    if needed(&version, Field::given)? != VERSION {
        return Err(version.misfit(&format!("must be {VERSION}")));
    }
    top.get("app_name").text()?;
    let secret = |name: Field<'_>| Ok(name.given()?.and_then(|name| variable(&name)).filter(|text| !text.is_empty()));
    let (model, store) = (reader.section("llm")?, reader.section("graph_store")?);
    fill_model(&model, secret(model.get("api_key_env"))?, &mut settings.llm)?;
    fill_store(&store, secret(store.get("password_env"))?, &mut settings.store)?;

    let (prompt, graphs) = (top.get("extraction_prompt"), top.get("graphs"));
    if !prompt.value().is_null() {
        prompt.ignore();
    }
    // A graph has one name here, which is its database's.
    if graphs.value().as_array().into_iter().flatten().any(|graph| graph["graph_id"] != graph["database"]) {
        graphs.ignore();
    }
    let agent = reader.section("agent_config")?;
    choice(&agent.get("routing"), &["auto", "lpg_only"], &["rdf_only"])?;
    // It counts only when low quality is retried, which is named if it is asked for.
    agent.get("extraction_max_retries").text()?;
    let instructions = agent.get("instructions").given()?;
    settings.llm.instructions = settings.llm.instructions.take().or(instructions);
    let own = Choices { mode: agent.get("execution_mode").optional_word()?, ..answering(&agent)? };

    let deployment = Deployment {
        workspace: top.get("workspace_id").given()?,
        default_graph: store.get("default_database").given()?,
        ontology: Some(needed(&top.get("ontology"), |field| {
            (!field.value().is_null()).then(|| ontology(field)).transpose()
        })?),
        graphs: top.get("ontology_registry").entries(|field| ontology(&field))?.into_iter().collect(),
    };
    Ok((own.or(extraction(&agent)?), deployment))
}

fn ontology(field: &Field<'_>) -> Result<Arc<Ontology>> {
    Ontology::from_json(field.take()).map(Arc::new).map_err(|error| field.misfit(&format!("is not a usable {error}")))
}

/// The bundle's key goes only to the bundle's server.
fn fill_model(field: &Field<'_>, key: Option<String>, settings: &mut LlmSettings) -> Result<()> {
    choice(&field.get("kind"), &["openai_compatible", "openai"], &[])?;
    let [provider, preset, base_url, model] =
        ["provider", "preset", "base_url", "model"].map(|name| field.get(name).given());
    let provider = preset?.or(provider?);
    let known = provider.as_deref().and_then(llm::provider);
    let base_url = base_url?.filter(|url| known.is_none_or(|known| known.base_url != Some(url)));
    settings.model = settings.model.take().or(model?);
    if settings.provider.is_none() && settings.base_url.is_none() {
        // Beside another address, these two names mean only that the server is compatible.
        let is_usable = |name: &String| base_url.is_none() || known.is_some() && name != "openai" && name != ANY_SERVER;
        (settings.provider, settings.base_url) = (provider.filter(is_usable), base_url);
        settings.api_key = settings.api_key.take().or(key.map(Into::into));
    }
    Ok(())
}

/// Likewise its password.
fn fill_store(field: &Field<'_>, password: Option<String>, settings: &mut StoreSettings) -> Result<()> {
    choice(&field.get("kind"), &["neo4j", "sqlite"], &[])?;
    let [url, user, prefix, database] = ["uri", "user", "label_prefix", "database"].map(|name| field.get(name).given());
    let (url, user, prefix, database) = (url?, user?, prefix?, database?);
    if settings.url.is_some() {
        return Ok(());
    }
    settings.url = url;
    settings.database = settings.database.take().or(database);
    if let Some(user) = user.filter(|_| settings.user == StoreSettings::default().user) {
        settings.user = user;
    }
    if let Some(password) = password.filter(|_| settings.password.expose_secret().is_empty()) {
        settings.password = password.into();
    }
    if let Some(prefix) = prefix.filter(|_| settings.label_prefix.is_empty()) {
        settings.label_prefix = prefix;
    }
    Ok(())
}

/// SEOCHO skips the fields that it does not know, which are those that are left out when unset.
pub fn export(
    settings: &Settings,
    graph: &Graph,
    ontology: &Ontology,
    others: &[(Graph, Arc<Ontology>)],
) -> anyhow::Result<Value> {
    let Settings { llm, store, agent, .. } = settings;
    let url = store.url.as_deref().unwrap_or(DEFAULT_URL);
    let (kind, uri) =
        if url.contains("://") { ("neo4j", without_secrets(url, "store.url")?) } else { ("sqlite", url.to_owned()) };
    let binding = |(graph, ontology): (&Graph, &Ontology)| {
        let described = ontology.descriptor(&graph.workspace);
        json!({"graph_id": graph.graph, "database": graph.graph, "ontology_id": described.ontology_name,
               "graph_model": described.graph_model, "uri": uri, "description": ontology.description()})
    };
    let graphs = others.iter().map(|(graph, ontology)| (graph, &**ontology));
    let registry: JsonMap =
        graphs.clone().map(|(graph, ontology)| (graph.graph.to_string(), ontology.to_json())).collect();
    let is_for_domain = llm.instructions.as_deref().is_some_and(|lines| lines.contains(DOMAIN_ONLY));
    Ok(json!({
        "schema_version": VERSION,
        "app_name": ontology.stamp().id,
        "workspace_id": graph.workspace,
        "ontology": ontology.to_json(),
        "ontology_registry": registry,
        "llm": model(llm)?,
        "graph_store": without_nulls(json!({
            "kind": kind, "uri": uri, "user": store.user, "password_env": PASSWORD_VARIABLE,
            "default_database": graph.graph, "database": store.database,
            "label_prefix": Some(&store.label_prefix).filter(|prefix| !prefix.is_empty()),
        })),
        "agent_config": without_nulls(json!({
            "extraction_strategy": if is_for_domain { "domain" } else { "general" },
            "query_strategy": "template",
            "answer_style": agent.answer_style.unwrap_or_default(),
            "reasoning_mode": agent.reasoning,
            "repair_budget": agent.repair_budget.unwrap_or(USUAL_REPAIR_BUDGET),
            "execution_mode": agent.mode,
            "instructions": llm.instructions,
        })),
        "extraction_prompt": null,
        "graphs": std::iter::once((graph, ontology)).chain(graphs).map(binding).collect::<Vec<_>>(),
    }))
}

fn model(settings: &LlmSettings) -> anyhow::Result<Value> {
    let known = settings.provider.as_deref().and_then(llm::provider);
    let is_off =
        !settings.is_chosen() || settings.provider.as_deref().is_some_and(|name| name.eq_ignore_ascii_case(NO_MODEL));
    let name = if is_off { Some(NO_MODEL) } else { known.map(|known| known.name) };
    let shared = name.filter(|name| SEOCHO_PROVIDERS.contains(name));
    let base_url = settings.base_url.as_deref().or(known.and_then(|known| known.base_url)).filter(|_| !is_off);
    Ok(without_nulls(json!({
        "kind": "openai_compatible",
        "provider": shared.unwrap_or(ANY_SERVER),
        "preset": name.filter(|_| shared.is_none()),
        "model": settings.model,
        "base_url": base_url.map(|url| without_secrets(url, "llm.base_url")).transpose()?,
        "api_key_env": known.and_then(|known| known.key_variable).unwrap_or(KEY_VARIABLE),
    })))
}

/// Without credentials, and without a query but for Azure's version.
fn without_secrets(address: &str, setting: &str) -> anyhow::Result<String> {
    let cleaned = || {
        let mut url = Url::parse(address).ok()?;
        let version =
            url.query_pairs().find(|(name, _)| name == "api-version").map(|(_, version)| version.into_owned());
        url.set_username("").and_then(|()| url.set_password(None)).ok()?;
        // An unescaped `/`, `?` or `#` in a password ends the host early, and leaves the `@` behind it.
        (!url.as_str().contains('@')).then_some(())?;
        url.set_query(None);
        url.set_fragment(None);
        if let Some(version) = version {
            url.query_pairs_mut().append_pair("api-version", &version);
        }
        Some(url.into())
    };
    cleaned().with_context(|| format!("{setting} may hold a secret that cannot be told from the address; take it out"))
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}
