//! beliefd turns raw records into what an agent should believe about each subject.
//!
//! A module imports only from those before it in `docs/architecture.md`.

pub mod config;
pub mod http;
pub mod metrics;
pub mod retry;
pub mod text;

pub mod domain;
pub mod ontology;

pub mod coerce;
pub mod extract;
pub mod llm;
pub mod resolve;

pub mod sinks;

pub mod pipeline;

pub mod consumers;

pub mod design;
pub mod eval;
pub mod recall;

pub mod answer;

pub mod service;

pub mod api;

pub mod cli;
