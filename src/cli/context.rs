//! The settings and flags that every command takes, and the store that they name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::ensure;
use clap::builder::NonEmptyStringValueParser;

use super::output::Output;
use crate::config::{Policy, Settings, Validation};
use crate::design;
use crate::domain::Graph;
use crate::llm::Embedder;
use crate::ontology::Ontology;
use crate::pipeline::ledger::{Ledger, uncontended};
use crate::recall::Recall;
use crate::sinks::{self, Purpose, Store};

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct GlobalArgs {
    /// A SQLite file, or a bolt:// address [default: beliefd.db]
    #[arg(long, global = true)]
    store: Option<String>,
    /// The ontology for a graph that has none yet
    #[arg(long, global = true, value_name = "FILE")]
    ontology: Option<PathBuf>,
    /// Overrides the ontology file's validation mode
    #[arg(long, global = true, value_name = "MODE")]
    validation: Option<Validation>,
    /// [default: default]
    #[arg(long, global = true, value_parser = NonEmptyStringValueParser::new())]
    workspace: Option<String>,
    /// [default: default]
    #[arg(long, global = true, value_parser = NonEmptyStringValueParser::new())]
    graph: Option<String>,
    /// A SEOCHO agent design, for the settings that are not given
    #[arg(long, global = true, value_name = "FILE")]
    agent_design: Option<PathBuf>,
    /// A SEOCHO indexing design, likewise
    #[arg(long, global = true, value_name = "FILE")]
    indexing_design: Option<PathBuf>,
    /// A SEOCHO runtime bundle, likewise
    #[arg(long, global = true, value_name = "FILE")]
    bundle: Option<PathBuf>,
    /// How much effort an answer gets
    #[arg(long, global = true)]
    policy: Option<Policy>,
    /// The settings file [default: beliefd.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print JSON Lines
    #[arg(long, global = true)]
    pub json: bool,
}

pub struct Context {
    pub settings: Settings,
    pub designs: design::Loaded,
    workspace: Option<String>,
    graph: Option<String>,
    json: bool,
}

impl Context {
    pub fn new(args: GlobalArgs) -> anyhow::Result<Self> {
        let mut settings = Settings::load(args.config.as_deref())?;
        settings.store.url = args.store.or(settings.store.url);
        settings.ontology.file = args.ontology.or(settings.ontology.file);
        settings.ontology.validation = args.validation.or(settings.ontology.validation);
        let design = &mut settings.design;
        design.agent = args.agent_design.or(design.agent.take());
        design.indexing = args.indexing_design.or(design.indexing.take());
        design.bundle = args.bundle.or(design.bundle.take());
        design.policy = args.policy.or(design.policy);
        let designs = design::load(&mut settings, |name| std::env::var(name).ok())?;
        Ok(Self { settings, designs, workspace: args.workspace, graph: args.graph, json: args.json })
    }

    pub fn output(&self) -> Output {
        Output::new(self.json)
    }

    pub fn graph(&self) -> Graph {
        let bundled = &self.designs.deployment;
        let names = [(&self.workspace, &bundled.workspace), (&self.graph, &bundled.default_graph)];
        let [workspace, graph] =
            names.map(|(flag, bundled)| flag.as_deref().or(bundled.as_deref()).unwrap_or(Graph::DEFAULT_NAME));
        Graph::new(workspace, graph)
    }

    /// For upkeep, which must leave nothing out: every graph, less those that a flag excludes.
    pub async fn graphs(&self, ledger: &Ledger) -> anyhow::Result<Vec<Graph>> {
        let allows = |flag: &Option<String>, name: &str| flag.as_deref().is_none_or(|flag| flag == name);
        let mut graphs = ledger.graphs().await?;
        graphs.retain(|graph| allows(&self.workspace, &graph.workspace) && allows(&self.graph, &graph.graph));
        if graphs.is_empty() && (self.workspace.is_some() || self.graph.is_some()) {
            eprintln!("No graph in the store matches --workspace and --graph; `status` without them lists all.");
        }
        Ok(graphs)
    }

    /// The file's ontology, else the bundle's or the built-in one, with the validation that the settings ask for.
    pub fn load_ontology(&self, file: Option<&Path>) -> anyhow::Result<Arc<Ontology>> {
        let usual = self.designs.deployment.ontology.clone().unwrap_or_else(Ontology::builtin);
        let ontology = match (file, self.settings.ontology.validation) {
            (None, None) => return Ok(usual),
            (None, Some(_)) => Ontology::from_json(usual.to_json())?,
            (Some(file), _) => Ontology::load(file)?,
        };
        let validation = self.settings.ontology.validation.unwrap_or(ontology.validation());
        Ok(Arc::new(ontology.with_validation(validation)))
    }

    pub fn proposed_ontology(&self) -> anyhow::Result<Arc<Ontology>> {
        self.load_ontology(self.settings.ontology.file.as_deref())
    }

    /// Whether the settings name an ontology, which must then be the graph's.
    pub fn names_an_ontology(&self) -> bool {
        let named = &self.settings.ontology;
        named.file.is_some() || named.validation.is_some() || self.designs.deployment.ontology.is_some()
    }

    pub async fn store(&self, purpose: Purpose) -> sinks::Result<Arc<dyn Store>> {
        uncontended(|| sinks::open(&self.settings.store, purpose)).await
    }

    pub async fn ledger(&self, purpose: Purpose) -> anyhow::Result<Arc<Ledger>> {
        let proposed = self.proposed_ontology()?;
        self.ledger_on(self.store(purpose).await?, purpose, proposed).await
    }

    pub fn recall(&self, ledger: Arc<Ledger>) -> anyhow::Result<Recall> {
        let (recall, embeddings) = (Recall::new(ledger, &self.settings.recall), &self.settings.embeddings);
        Ok(match Embedder::new(embeddings)? {
            Some(embedder) => recall.with_embedder(embedder, embeddings.wait()),
            None => recall,
        })
    }

    pub fn unchecked_ledger(&self, store: Arc<dyn Store>, proposed: Arc<Ontology>) -> Ledger {
        Ledger::new(store, proposed).with_outbox(self.settings.kafka.changes_topic.is_some())
    }

    /// Refuses an ontology that the settings name if another governs the graph.
    pub async fn ledger_on(
        &self,
        store: Arc<dyn Store>,
        purpose: Purpose,
        proposed: Arc<Ontology>,
    ) -> anyhow::Result<Arc<Ledger>> {
        let (ledger, graph, bundled) =
            (self.unchecked_ledger(store, proposed), self.graph(), &self.designs.deployment.graphs);
        if self.names_an_ontology() && !bundled.iter().any(|(name, _)| *name == *graph.graph) {
            ensure!(ledger.follows_proposed(&graph).await?, another_ontology_governs(&graph));
        }
        for (name, ontology) in bundled.iter().filter(|_| purpose == Purpose::Add) {
            let graph = Graph::new(&graph.workspace, name);
            ensure!(ledger.adopt(&graph, ontology.clone()).await?, another_ontology_governs(&graph));
        }
        Ok(Arc::new(ledger))
    }
}

pub fn another_ontology_governs(graph: &Graph) -> String {
    format!(
        "another ontology governs the graph {graph}: `beliefd ontology export` shows it, and \
         `beliefd ontology apply FILE` changes it"
    )
}
