//! An embedding, at a byte for each dimension.

use serde::{Deserialize, Serialize};

/// The default is like nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Vector {
    parts: Box<[i8]>,
    /// Brings the parts to a length of 1.
    scale: f32,
}

impl Vector {
    pub fn new(values: &[f32]) -> Self {
        let largest = values.iter().map(|value| value.abs()).fold(f32::MIN_POSITIVE, f32::max);
        let parts: Box<[i8]> = values.iter().map(|value| (value / largest * 127.0).round() as i8).collect();
        Self { scale: 1.0 / dot(&parts, &parts).max(1.0).sqrt(), parts }
    }

    pub fn dimensions(&self) -> usize {
        self.parts.len()
    }

    /// The cosine, or 0 if their dimensions differ.
    pub fn similarity(&self, other: &Self) -> f32 {
        if self.dimensions() != other.dimensions() {
            return 0.0;
        }
        dot(&self.parts, &other.parts) * self.scale * other.scale
    }
}

fn dot(one: &[i8], other: &[i8]) -> f32 {
    one.iter().zip(other).fold(0, |sum: i32, (a, b)| sum.wrapping_add(i32::from(*a) * i32::from(*b))) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn similarity_is_the_cosine_at_any_length() {
        let similarity = |one: &[f32], other: &[f32]| Vector::new(one).similarity(&Vector::new(other));
        assert!((similarity(&[3.0, 4.0], &[0.04, 0.03]) - 0.96).abs() < 0.01);
        assert_eq!(similarity(&[0.0, 0.0], &[1.0, 0.0]), 0.0);
        assert_eq!(similarity(&[1.0], &[1.0, 0.0]), 0.0);
    }
}
