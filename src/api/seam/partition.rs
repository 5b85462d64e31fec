//! Which space a namespace, a scope and a session name.
//!
//! Each partition is a space of its own, so one session's words neither replace another's beliefs nor reach its prompts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{ApiError, ApiResult, Caller};
use crate::domain::Space;

/// Starts the subject of every partition but the plain one.
const MARK: &str = "seam:";

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Partition {
    /// With the scope `thread` and no session, it is the subject of the same name.
    namespace: String,
    scope: Scope,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "SeamScope")]
enum Scope {
    Ephemeral,
    Global,
    Org,
    Project,
    Thread,
    User,
}

impl Default for Partition {
    fn default() -> Self {
        Self { namespace: "default".to_owned(), scope: Scope::Thread, session_id: None }
    }
}

impl Scope {
    fn name(self) -> &'static str {
        match self {
            Self::Ephemeral => "ephemeral",
            Self::Global => "global",
            Self::Org => "org",
            Self::Project => "project",
            Self::Thread => "thread",
            Self::User => "user",
        }
    }
}

impl Partition {
    pub fn session(&self) -> Option<&str> {
        self.session_id.as_deref()
    }

    pub fn space(&self, caller: &Caller) -> ApiResult<Space> {
        if self.namespace.trim().is_empty() {
            return Err(ApiError::invalid("the namespace is empty"));
        }
        let too_long =
            |_| ApiError::invalid("the namespace and the session are too long; keep them to 1000 characters");
        caller.space(None, None, Some(&self.subject())).map_err(too_long)
    }

    /// No two partitions have the same.
    fn subject(&self) -> String {
        if self.scope == Scope::Thread && self.session_id.is_none() && !self.namespace.starts_with(MARK) {
            return self.namespace.clone();
        }
        let parts = [&*self.namespace, self.scope.name()].into_iter().chain(self.session());
        let escaped: Vec<_> = parts.map(|part| part.replace('%', "%25").replace(':', "%3A")).collect();
        format!("{MARK}{}", escaped.join(":"))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_partition_can_pose_as_another() {
        let pieces = ["", "a", ":", "%3A", "%", "seam:", "seam:a:", "thread", ":thread", ":user"];
        let names: HashSet<_> = pieces.iter().flat_map(|start| pieces.map(|end| format!("{start}{end}"))).collect();
        let mut subjects = HashSet::new();
        for namespace in &names {
            for session_id in names.iter().cloned().map(Some).chain([None]) {
                for scope in [Scope::Thread, Scope::User] {
                    let partition = Partition { namespace: namespace.clone(), scope, session_id: session_id.clone() };
                    assert!(subjects.insert(partition.subject()), "{}", partition.subject());
                }
            }
        }
    }
}
