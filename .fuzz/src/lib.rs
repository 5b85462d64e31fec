//! What both targets do with the claims that they get.

use beliefd::domain::{Claim, Reader, Reading, Record, StoredRecord, Time};
use beliefd::ontology::Ontology;
use beliefd::resolve::{Placed, Statement};

/// Takes the claims through the built-in ontology and the date arithmetic to beliefs.
pub fn resolve(record: Record, claims: Vec<Claim>) {
    let ontology = Ontology::builtin();
    let reading = Reading::new(Reader::Producer, ontology.stamp(), claims);
    let stored = StoredRecord { record, reading, stored_at: Time::default(), run: None };
    let beliefs = Placed::new(&Statement::of(&stored).collect::<Vec<_>>(), &ontology).beliefs();
    std::hint::black_box(beliefs);
}
