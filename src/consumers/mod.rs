//! Sources that feed the pipeline.

pub mod files;
pub mod kafka;
mod registry;
pub mod requests;
pub mod stored;
