//! Who is calling, and what they may touch.

use std::sync::Arc;

use aide::OperationInput;
use anyhow::ensure;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use secrecy::ExposeSecret;

use super::{ApiError, ApiResult};
use crate::config::{Right, ServeSettings};
use crate::domain::{Graph, Space};

const SHORTEST_SECRET: usize = 16;
const LONGEST_NAME: usize = 1000;

/// Someone who may read. Every graph and space that a handler uses comes from here.
#[derive(Clone)]
pub struct Caller {
    /// Stands in for a workspace or a graph that a request leaves out.
    home: Graph,
    /// Whether a token ties it to its home's workspace.
    confined: bool,
    right: Right,
}

/// A caller who may also write and erase.
pub struct Writer(pub Caller);

impl Caller {
    /// Whoever can reach a server that has no tokens.
    pub fn local(home: Graph) -> Self {
        Self { home, confined: false, right: Right::Write }
    }

    /// The token's workspace, or with no tokens the server's.
    pub fn workspace(&self) -> &str {
        &self.home.workspace
    }

    /// Whether a token ties it to [`Self::workspace`].
    pub fn is_confined(&self) -> bool {
        self.confined
    }

    pub fn may_write(&self) -> bool {
        self.right == Right::Write
    }

    pub fn writer(self) -> ApiResult<Writer> {
        if self.may_write() { Ok(Writer(self)) } else { Err(ApiError::forbidden("this token may only read")) }
    }

    /// The graph that a request names, if it is the caller's.
    pub fn graph(&self, workspace: Option<&str>, graph: Option<&str>) -> ApiResult<Graph> {
        let workspace = checked("workspace", workspace)?.unwrap_or(self.workspace());
        if self.confined && workspace != self.workspace() {
            return Err(ApiError::forbidden(format!("this token is for the workspace `{}` alone", self.workspace())));
        }
        Ok(Graph::new(workspace, checked("graph", graph)?.unwrap_or(&self.home.graph)))
    }

    /// With no subject, the graph's shared space.
    pub fn space(&self, workspace: Option<&str>, graph: Option<&str>, subject: Option<&str>) -> ApiResult<Space> {
        space_in(&self.graph(workspace, graph)?, subject)
    }
}

pub(super) fn space_in(graph: &Graph, subject: Option<&str>) -> ApiResult<Space> {
    Ok(graph.space(checked("subject", subject)?))
}

fn checked<'a>(what: &str, name: Option<&'a str>) -> ApiResult<Option<&'a str>> {
    match name {
        Some(name) if name.trim().is_empty() || name.chars().count() > LONGEST_NAME => {
            Err(ApiError::invalid(format!("the {what} must have 1 to {LONGEST_NAME} characters")))
        }
        name => Ok(name),
    }
}

impl std::ops::Deref for Writer {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.0
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        parts.extensions.get().cloned().ok_or_else(unauthorized)
    }
}

impl<S: Sync> FromRequestParts<S> for Writer {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        Caller::from_request_parts(parts, state).await?.writer()
    }
}

impl OperationInput for Caller {}
impl OperationInput for Writer {}

fn unauthorized() -> ApiError {
    ApiError::new(StatusCode::UNAUTHORIZED, "a valid token is needed: send it as `Authorization: Bearer TOKEN`")
}

pub struct Tokens {
    home: Graph,
    /// These hashes compare in constant time, whatever the length of a guess.
    known: Vec<(blake3::Hash, Caller)>,
}

impl Tokens {
    pub fn new(settings: &ServeSettings, home: Graph) -> anyhow::Result<Self> {
        let mut known = Vec::new();
        for (name, token) in &settings.tokens {
            let secret = token.secret.expose_secret().trim();
            ensure!(
                secret.len() >= SHORTEST_SECRET && secret.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':'),
                "serve.tokens.{name}.secret needs {SHORTEST_SECRET} or more ASCII characters, with no space or colon; \
                 `openssl rand -hex 24` makes one"
            );
            let hash = blake3::hash(secret.as_bytes());
            ensure!(known.iter().all(|(other, _)| *other != hash), "serve.tokens.{name} has another token's secret");
            let workspace = token.workspace.as_deref().map_or_else(|| home.workspace.clone(), Arc::from);
            ensure!(!workspace.is_empty(), "serve.tokens.{name}.workspace is empty");
            let home = Graph { workspace, graph: home.graph.clone() };
            known.push((hash, Caller { home, confined: true, right: token.access }));
        }
        Ok(Self { home, known })
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    pub(super) fn caller(&self, headers: &HeaderMap) -> ApiResult<Caller> {
        if self.is_empty() {
            return Ok(Caller::local(self.home.clone()));
        }
        let mut found = None;
        for offered in offered(headers).unwrap_or_default() {
            for (hash, caller) in &self.known {
                if *hash == offered {
                    found = Some(caller);
                }
            }
        }
        found.cloned().ok_or_else(unauthorized)
    }
}

/// A client with no setting for a token can still have one in its URL, as the user or as the password.
fn offered(headers: &HeaderMap) -> Option<Vec<blake3::Hash>> {
    let (scheme, credentials) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(vec![blake3::hash(credentials.trim().as_bytes())]),
        "basic" => {
            let pair = BASE64_STANDARD.decode(credentials.trim()).ok()?;
            Some(pair.splitn(2, |byte| *byte == b':').map(blake3::hash).collect())
        }
        _ => None,
    }
}
