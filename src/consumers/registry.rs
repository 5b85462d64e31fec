//! Fetches schemas from a Schema Registry and keeps them. A registry that does not answer is an outage.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use reqwest::{StatusCode, Url};
use secrecy::ExposeSecret;
use serde::Deserialize;
use tokio::sync::mpsc;

use crate::coerce::{Message, Schema, SchemaId, Schemas};
use crate::config::RegistrySettings;
use crate::metrics::{Component, Health};
use crate::retry::Backoff;

const TIMEOUT: Duration = Duration::from_secs(10);
/// An unknown schema may be registered later.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(60);
const QUESTIONS_AT_ONCE: usize = 16;
const MOST_REFERENCES: usize = 100;
/// The registry's own codes for an unknown subject, version and schema. Any other 404 is a wrong URL.
const NOT_REGISTERED: [u32; 3] = [40401, 40402, 40403];

/// The consumer's side. It never blocks, so the consumer goes on polling while a schema is fetched.
pub struct Registry {
    pub schemas: Schemas,
    fetcher: Option<Fetcher>,
}

struct Fetcher {
    questions: mpsc::Sender<SchemaId>,
    answers: mpsc::Receiver<(SchemaId, Schema)>,
    asked: HashSet<SchemaId>,
    swept: Instant,
}

impl Registry {
    pub fn start(settings: &RegistrySettings, health: Arc<Health>) -> anyhow::Result<Self> {
        let Some(url) = &settings.url else { return Ok(Self { schemas: Schemas::new(), fetcher: None }) };
        let client = Client::new(url, settings.clone())?;
        let (questions, mut open) = mpsc::channel(QUESTIONS_AT_ONCE);
        let (answer, answers) = mpsc::channel(QUESTIONS_AT_ONCE);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let serve = async move {
            while let Some(id) = open.recv().await {
                tokio::select! {
                    schema = client.wait_for(id, &health) => drop(answer.send((id, schema)).await),
                    () = answer.closed() => return,
                }
            }
        };
        std::thread::Builder::new().name("schema-registry".into()).spawn(move || runtime.block_on(serve))?;
        let fetcher = Fetcher { questions, answers, asked: HashSet::new(), swept: Instant::now() };
        Ok(Self { schemas: Schemas::new(), fetcher: Some(fetcher) })
    }

    /// Whether the message has to wait for a schema, which is then asked for. Call it again until it says no.
    pub fn holds_up(&mut self, message: &Message) -> bool {
        let Some(fetcher) = &mut self.fetcher else { return false };
        if fetcher.swept.elapsed() > ASK_AGAIN_AFTER {
            self.schemas.retain(|_, schema| !matches!(schema, Schema::Unusable(_)));
            fetcher.swept = Instant::now();
        }
        while let Ok((id, schema)) = fetcher.answers.try_recv() {
            fetcher.asked.remove(&id);
            self.schemas.insert(id, schema);
        }
        let missing = message.schemas(&self.schemas);
        for &id in &missing {
            if !fetcher.asked.contains(&id) && fetcher.questions.try_send(id).is_ok() {
                fetcher.asked.insert(id);
            }
        }
        !missing.is_empty()
    }
}

struct Client {
    http: reqwest::Client,
    url: Url,
    settings: RegistrySettings,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Registered {
    schema: String,
    schema_type: Option<String>,
    #[serde(default)]
    references: Vec<Reference>,
}

#[derive(Clone, PartialEq, Deserialize)]
struct Reference {
    subject: String,
    version: i64,
}

impl Client {
    fn new(url: &str, settings: RegistrySettings) -> anyhow::Result<Self> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("input.registry.url must start with http:// or https://")?;
        let http = crate::http::client(&url, TIMEOUT)?;
        Ok(Self { http, url, settings })
    }

    async fn wait_for(&self, id: SchemaId, health: &Health) -> Schema {
        let mut backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(15));
        loop {
            match self.schema(id).await {
                Ok(schema) => {
                    health.working(Component::Registry);
                    return schema;
                }
                Err(error) => health.stalled(Component::Registry, &format!("{error:#}")),
            }
            backoff.wait().await;
        }
    }

    async fn schema(&self, id: SchemaId) -> anyhow::Result<Schema> {
        let (kind, name) = match id {
            SchemaId::Number(number) => ("ids", number.to_string()),
            SchemaId::Guid(guid) => ("guids", apache_avro::Uuid::from_bytes(guid).to_string()),
        };
        let unusable = |problem| Ok(Schema::Unusable(format!("its schema {name} {problem}")));
        let Some(root) = self.get(&["schemas", kind, &name]).await? else { return unusable("is not in the registry") };
        // Depth first, so that each schema is listed after those that it refers to.
        let (mut path, mut seen, mut texts) = (vec![root], Vec::new(), Vec::new());
        while let Some(mut schema) = path.pop() {
            match schema.references.pop().filter(|_| schema.schema_type.as_deref().is_none_or(|kind| kind == "AVRO")) {
                None if path.is_empty() => {
                    return Ok(Schema::parse(schema.schema_type.as_deref(), &schema.schema, &texts));
                }
                None => texts.push(schema.schema),
                Some(reference) if seen.contains(&reference) => path.push(schema),
                Some(_) if seen.len() == MOST_REFERENCES => break,
                Some(reference) => {
                    let route = ["subjects", &reference.subject, "versions", &reference.version.to_string()];
                    let Some(inner) = self.get(&route).await? else { return unusable("refers to an unknown one") };
                    path.extend([schema, inner]);
                    seen.push(reference);
                }
            }
        }
        unusable("refers to more than 100 others")
    }

    /// `None` if the registry says that it has no such schema.
    async fn get(&self, route: &[&str]) -> anyhow::Result<Option<Registered>> {
        #[derive(Deserialize)]
        struct Refusal {
            error_code: u32,
        }
        let mut url = self.url.clone();
        url.path_segments_mut().ok().context("input.registry.url has no path")?.pop_if_empty().extend(route);
        let mut request = self.http.get(url);
        if let Some(user) = &self.settings.user {
            request = request.basic_auth(user, self.settings.password.as_ref().map(ExposeSecret::expose_secret));
        }
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        match response.status() {
            StatusCode::OK => Ok(Some(response.json().await.ok().context("its answer is no schema; check the URL")?)),
            StatusCode::NOT_FOUND => {
                let code = response.json::<Refusal>().await.map(|refusal| refusal.error_code);
                ensure!(code.is_ok_and(|code| NOT_REGISTERED.contains(&code)), "HTTP 404; check input.registry.url");
                Ok(None)
            }
            status => bail!("it answers HTTP {status}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

    use axum::http::Uri;
    use serde_json::json;

    use super::*;

    #[derive(Default)]
    struct Mock {
        down: AtomicBool,
        requests: AtomicUsize,
    }

    impl Mock {
        fn answer(&self, uri: &Uri) -> (StatusCode, String) {
            self.requests.fetch_add(1, SeqCst);
            let record = |name: &str, inner: &str| {
                json!({"type": "record", "name": name, "fields": [{"name": "text", "type": inner}]}).to_string()
            };
            let body = match uri.path() {
                _ if self.down.load(SeqCst) => return (StatusCode::SERVICE_UNAVAILABLE, String::new()),
                "/schemas/ids/1" => {
                    json!({"schema": record("A", "B"), "references": [{"subject": "b/c", "version": 2}]})
                }
                "/subjects/b%2Fc/versions/2" => json!({"schema": record("B", "string")}),
                _ => return (StatusCode::NOT_FOUND, json!({"error_code": 40403}).to_string()),
            };
            (StatusCode::OK, body.to_string())
        }
    }

    async fn start(mock: Arc<Mock>, health: Arc<Health>) -> Registry {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = Some(format!("http://{}/", listener.local_addr().unwrap()));
        let app = axum::Router::new().fallback(async move |uri: Uri| mock.answer(&uri));
        tokio::spawn(axum::serve(listener, app).into_future());
        Registry::start(&RegistrySettings { url, ..RegistrySettings::default() }, health).unwrap()
    }

    async fn until(mut done: impl FnMut() -> bool) {
        let start = Instant::now();
        while !done() {
            assert!(start.elapsed() < Duration::from_secs(20));
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    #[tokio::test]
    async fn a_registry_that_is_down_holds_a_message_up_and_is_then_asked_once() {
        let (mock, health) = (Arc::new(Mock { down: true.into(), ..Mock::default() }), Arc::new(Health::default()));
        let mut registry = start(mock.clone(), health.clone()).await;
        let message = Message { payload: Some(b"\0\0\0\0\x01\x04Hi"), ..Message::default() };
        until(|| registry.holds_up(&message) && health.waiting_for().is_some_and(|why| why.contains("503"))).await;
        mock.down.store(false, SeqCst);
        until(|| !registry.holds_up(&message)).await;
        assert!(matches!(registry.schemas[&SchemaId::Number(1)], Schema::Avro(_)));
        let requests = mock.requests.load(SeqCst);
        assert!(!registry.holds_up(&message));
        assert_eq!((mock.requests.load(SeqCst), health.waiting_for()), (requests, None));
    }

    #[tokio::test]
    async fn an_unknown_schema_is_no_outage() {
        let mut registry = start(Arc::default(), Arc::default()).await;
        until(|| !registry.holds_up(&Message { payload: Some(b"\0\0\0\0\x09\x02"), ..Message::default() })).await;
        assert!(matches!(&registry.schemas[&SchemaId::Number(9)], Schema::Unusable(why) if why.contains("schema 9")));
    }
}
