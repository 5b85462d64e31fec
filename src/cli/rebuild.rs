use serde_json::json;

use super::Context;
use crate::sinks::Purpose;

pub async fn run(context: &Context) -> anyhow::Result<()> {
    let (ledger, mut rebuilt) = (context.ledger(Purpose::Change).await?, 0);
    for graph in context.graphs(&ledger).await? {
        rebuilt += ledger.rebuild(&graph, |_| true).await?;
    }
    context.output().only(&json!({"rebuilt": rebuilt}), || format!("{rebuilt} spaces rebuilt"))
}
