use super::Context;
use crate::design;
use crate::sinks::Purpose;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the settings and the workspace's ontologies as SEOCHO's runtime bundle, with no secret
    Export,
}

pub async fn run(Command::Export: Command, context: &Context) -> anyhow::Result<()> {
    let (graph, ledger, mut others) = (context.graph(), context.ledger(Purpose::Foresee).await?, Vec::new());
    for other in
        ledger.graphs().await?.into_iter().filter(|other| other.workspace == graph.workspace && *other != graph)
    {
        let ontology = ledger.ontology(&other).await?;
        others.push((other, ontology));
    }
    let ontology = ledger.ontology(&graph).await?;
    let bundle = design::export_bundle(&context.settings, &graph, &ontology, &others)?;
    context.output().only(&bundle, || format!("{bundle:#}"))
}
