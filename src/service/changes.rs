use schemars::JsonSchema;
use serde::Serialize;

use super::BeliefRow;
use crate::domain::{Belief, Space};
use crate::pipeline::ledger::Effect;

/// Each belief is shown as it stands now, or if removed as it stood.
#[derive(Default, Serialize, JsonSchema)]
pub struct Changes {
    pub added: Vec<BeliefRow>,
    /// A rival value took over.
    pub replaced: Vec<BeliefRow>,
    pub ended: Vec<BeliefRow>,
    /// Retracted, or outranked from its very start.
    pub removed: Vec<BeliefRow>,
}

impl Changes {
    pub(super) fn extend(&mut self, effects: Vec<(Space, Effect, Belief)>) {
        for (space, effect, belief) in effects {
            let list = match effect {
                Effect::Added => &mut self.added,
                Effect::Replaced => &mut self.replaced,
                Effect::Ended => &mut self.ended,
                Effect::Removed => &mut self.removed,
            };
            list.push(BeliefRow::new(&space, belief));
        }
    }
}
