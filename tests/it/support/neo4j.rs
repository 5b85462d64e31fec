//! The Neo4j that the environment names. Tests share it, each under its own label prefix.

use std::sync::LazyLock;

use neo4rs::Graph;
use serde_json::Value;

use super::{RUNTIME, server_setting};

/// The address, the user and the password.
pub fn login() -> [String; 3] {
    ["NEO4J_URL", "NEO4J_USER", "NEO4J_PASSWORD"].map(server_setting)
}

/// Runs a statement; each row is an object of its columns. Return plain values, with `toString` around times.
#[track_caller]
pub fn cypher(statement: &str) -> Vec<Value> {
    try_cypher(statement).unwrap_or_else(|error| panic!("{statement}: {error:#}"))
}

/// Runs a statement that has parameters.
pub fn run(query: neo4rs::Query) {
    try_cypher(query).unwrap();
}

fn try_cypher(statement: impl Into<neo4rs::Query>) -> anyhow::Result<Vec<Value>> {
    static GRAPH: LazyLock<Graph> = LazyLock::new(|| {
        let [url, user, password] = login();
        Graph::new(url, user, password).unwrap()
    });
    RUNTIME.block_on(async {
        let mut stream = GRAPH.execute(statement.into()).await?;
        let mut rows = Vec::new();
        while let Some(row) = stream.next().await? {
            rows.push(Value::Object(row.to_strict()?));
        }
        Ok(rows)
    })
}

/// Removes the nodes, constraints and indexes whose labels have the prefix.
pub(super) fn remove_prefixed(prefix: &str) -> anyhow::Result<()> {
    let names = |statement: String| -> anyhow::Result<Vec<String>> {
        Ok(try_cypher(statement)?.iter().filter_map(|row| row["name"].as_str().map(String::from)).collect())
    };
    for (kind, kinds) in [("CONSTRAINT", "CONSTRAINTS"), ("INDEX", "INDEXES")] {
        let ours = format!("any(label IN labelsOrTypes WHERE label STARTS WITH '{prefix}')");
        for name in names(format!("SHOW {kinds} YIELD name, labelsOrTypes WHERE {ours} RETURN name"))? {
            try_cypher(format!("DROP {kind} `{name}` IF EXISTS"))?;
        }
    }
    for label in names(format!("CALL db.labels() YIELD label WHERE label STARTS WITH '{prefix}' RETURN label AS name"))?
    {
        try_cypher(format!("MATCH (n:`{label}`) DETACH DELETE n"))?;
    }
    Ok(())
}
