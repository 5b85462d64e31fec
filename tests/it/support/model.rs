//! A scripted OpenAI-compatible server on loopback. Unscripted, it reads the workload's sentences perfectly.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Response};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::{PATIENCE, RUNTIME, workload};

#[derive(Clone, Debug)]
pub struct Request {
    /// How many calls came before it.
    pub number: usize,
    pub headers: HeaderMap,
    pub body: Value,
    /// The `n` and `text` of each record in the last user message.
    pub records: Vec<(u64, String)>,
}

impl Request {
    pub(super) fn parse(number: usize, headers: HeaderMap, body: &[u8]) -> Self {
        let body: Value = serde_json::from_slice(body).expect("a request is JSON");
        let last = body["messages"].as_array().into_iter().flatten().rfind(|message| message["role"] == "user");
        let record = |line: &str| {
            let line: Value = serde_json::from_str(line).ok()?;
            Some((line["n"].as_u64()?, line["text"].as_str()?.to_owned()))
        };
        let records = last.map(text_of).unwrap_or_default().lines().filter_map(record).collect();
        Self { number, headers, body, records }
    }

    /// The text of all its messages.
    pub fn prompt(&self) -> String {
        self.body["messages"].as_array().into_iter().flatten().map(text_of).collect::<Vec<_>>().join("\n")
    }
}

fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
        content => content.as_str().unwrap_or_default().to_owned(),
    }
}

pub struct Reply {
    status: u16,
    body: String,
    headers: Vec<(&'static str, String)>,
    latency: Duration,
}

impl Reply {
    /// The right answer: the claims of each record, or a summary that repeats the text.
    pub fn reading(request: &Request) -> Self {
        if request.records.is_empty() && request.body["response_format"].is_null() {
            let last = request.body["messages"].as_array().and_then(|messages| messages.last());
            return Self::content(&last.map(text_of).unwrap_or_default());
        }
        let numbered = |(n, text): &(u64, String)| {
            let claims = workload::claims(text).into_iter();
            claims.map(|claim| json!({"n": n, "key": claim["key"], "value": claim["value"]})).collect::<Vec<_>>()
        };
        Self::claims(request.records.iter().flat_map(numbered).collect())
    }

    /// `claims` is an array, and each claim has its `n`.
    pub fn claims(claims: Value) -> Self {
        Self::content(&json!({"claims": claims}).to_string())
    }

    pub fn content(content: &str) -> Self {
        let choice = json!({"finish_reason": "stop", "message": {"role": "assistant", "content": content}});
        let usage = json!({"prompt_tokens": 100, "completion_tokens": content.len() / 4});
        Self::raw(200, &json!({"choices": [choice], "usage": usage}).to_string())
    }

    pub fn status(status: u16) -> Self {
        Self::raw(status, &json!({"error": {"message": format!("scripted {status}")}}).to_string())
    }

    pub fn raw(status: u16, body: &str) -> Self {
        Self { status, body: body.to_owned(), headers: Vec::new(), latency: Duration::ZERO }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub fn after(self, latency: Duration) -> Self {
        Self { latency, ..self }
    }
}

type Script = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

struct Shared {
    script: Mutex<Script>,
    held: watch::Sender<bool>,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    requests: Vec<Request>,
    in_flight: usize,
    peak_in_flight: usize,
}

/// Counts a call as in flight until it is answered or its client goes away.
struct InFlight<'a>(&'a Mutex<Log>);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.lock().in_flight -= 1;
    }
}

pub struct Model {
    pub base_url: String,
    shared: Arc<Shared>,
    server: JoinHandle<std::io::Result<()>>,
}

impl Model {
    pub fn start() -> Self {
        Self::scripted(Reply::reading)
    }

    /// Answers this many calls, and then none until [`Self::recover`].
    pub fn stuck_after(calls: usize) -> Self {
        Self::scripted(move |request| {
            Reply::reading(request).after(if request.number < calls { Duration::ZERO } else { PATIENCE })
        })
    }

    pub fn scripted(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let script: Script = Arc::new(script);
        let shared =
            Arc::new(Shared { script: Mutex::new(script), held: watch::Sender::new(false), log: Mutex::default() });
        let _runtime = RUNTIME.enter();
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let listener = socket.listen(4096).unwrap();
        let base_url = format!("http://{}/v1", listener.local_addr().unwrap());
        let router = axum::Router::new()
            .route("/v1/chat/completions", axum::routing::post(answer))
            .route("/v1/embeddings", axum::routing::post(answer))
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        Self { base_url, shared, server: RUNTIME.spawn(axum::serve(listener, router).into_future()) }
    }

    /// Replaces the script for the calls that come from now on.
    pub fn script(&self, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        *self.shared.script.lock() = Arc::new(script);
    }

    /// Answers new calls rightly again. Returns how many records it has been sent so far.
    pub fn recover(&self) -> usize {
        self.script(Reply::reading);
        self.records_read()
    }

    /// Keeps every reply back until [`Self::release`].
    pub fn hold(&self) {
        self.shared.held.send_replace(true);
    }

    pub fn release(&self) {
        self.shared.held.send_replace(false);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.log.lock().requests.clone()
    }

    pub fn calls(&self) -> usize {
        self.shared.log.lock().requests.len()
    }

    /// The records in all calls, whatever the reply was.
    pub fn records_read(&self) -> usize {
        self.shared.log.lock().requests.iter().map(|request| request.records.len()).sum()
    }

    pub fn in_flight(&self) -> usize {
        self.shared.log.lock().in_flight
    }

    pub fn peak_in_flight(&self) -> usize {
        self.shared.log.lock().peak_in_flight
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn answer(State(shared): State<Arc<Shared>>, headers: HeaderMap, body: Bytes) -> Response<Body> {
    let (request, _in_flight) = {
        let mut log = shared.log.lock();
        let request = Request::parse(log.requests.len(), headers, &body);
        log.requests.push(request.clone());
        log.in_flight += 1;
        log.peak_in_flight = log.peak_in_flight.max(log.in_flight);
        (request, InFlight(&shared.log))
    };
    let script = shared.script.lock().clone();
    let reply = script(&request);
    tokio::time::sleep(reply.latency).await;
    shared.held.subscribe().wait_for(|held| !held).await.unwrap();
    let response = Response::builder().status(reply.status).header("content-type", "application/json");
    let response = reply.headers.into_iter().fold(response, |response, (name, value)| response.header(name, value));
    response.body(reply.body.into()).unwrap()
}
