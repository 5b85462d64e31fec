//! Cases with expected beliefs, and how what was believed compares with them.

mod cases;
mod score;

pub use cases::{Case, Expected, load};
pub use score::{Statement, Tally, Verdict};
