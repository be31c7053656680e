//! The names of a program's values.

use std::ops::Add;

/// One `f32` value of a program. Register 0 holds 1, the inputs follow, and then the stages' values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(usize);

impl Register {
    /// The register that holds 1.
    pub const ONE: Self = Self(0);

    /// The register at this place in the scratch buffer.
    pub const fn at(index: usize) -> Self {
        Self(index)
    }

    /// The register of an input.
    pub const fn input(input: usize) -> Self {
        Self(1 + input)
    }

    /// Its place in the scratch buffer.
    pub const fn index(self) -> usize {
        self.0
    }

    /// `count` consecutive registers, from this one on.
    pub fn sequence(self, count: usize) -> Vec<Self> {
        (0..count).map(|places| self + places).collect()
    }
}

impl Add<usize> for Register {
    type Output = Self;

    /// The register this many places later.
    fn add(self, places: usize) -> Self {
        Self(self.0 + places)
    }
}
