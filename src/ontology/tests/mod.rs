mod candidates;
mod files;
mod meaning;
mod tools;

use std::path::Path;

use super::*;

fn example(name: &str) -> Ontology {
    Ontology::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/ontologies").join(name)).unwrap()
}

fn with_file<T>(name: &str, content: impl AsRef<[u8]>, run: impl Fn(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, content).unwrap();
    run(&path)
}

fn yaml(text: &str) -> Ontology {
    with_file("test.yaml", text, Ontology::load).unwrap()
}
