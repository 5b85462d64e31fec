//! Sets of a question's words, by their places.

use std::ops::{BitAnd, BitOr, BitOrAssign, Range, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mask(u64);

impl Mask {
    pub const PLACES: usize = u64::BITS as usize;
    pub const NONE: Self = Self(0);

    pub fn at(place: usize) -> Self {
        Self(1 << place)
    }

    pub fn has(self, place: usize) -> bool {
        place < Self::PLACES && self.meets(Self::at(place))
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    pub fn covers(self, other: Self) -> bool {
        (other - self).is_empty()
    }

    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    /// From its first word to its last.
    pub fn span(self) -> Range<usize> {
        if self.is_empty() {
            0..0
        } else {
            self.0.trailing_zeros() as usize..Self::PLACES - self.0.leading_zeros() as usize
        }
    }

    pub fn places(self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.span().filter(move |place| self.has(*place))
    }

    pub fn filter(self, keep: impl Fn(usize) -> bool) -> Self {
        self.places().filter(|place| keep(*place)).collect()
    }
}

impl FromIterator<usize> for Mask {
    fn from_iter<T: IntoIterator<Item = usize>>(places: T) -> Self {
        places.into_iter().fold(Self::NONE, |mask, place| mask | Self::at(place))
    }
}

impl BitOr for Mask {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Mask {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Mask {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Mask {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
