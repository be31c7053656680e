//! What stored numbers stand for, by the CF conventions of NetCDF.

use std::ops::RangeInclusive;

/// A value is `stored · scale + offset`, or NaN if `stored` is `missing` or not `valid`.
#[derive(Clone, Debug, PartialEq)]
pub struct Packing {
    pub scale: f64,
    pub offset: f64,
    pub missing: Vec<f64>,
    pub valid: RangeInclusive<f64>,
}

impl Default for Packing {
    fn default() -> Self {
        Self {
            scale: 1.0,
            offset: 0.0,
            missing: Vec::new(),
            valid: f64::NEG_INFINITY..=f64::INFINITY,
        }
    }
}

impl Packing {
    pub fn is_scaled(&self) -> bool {
        (self.scale, self.offset) != (1.0, 0.0)
    }

    /// Each rule is a pass of its own, which the compiler turns into vector instructions.
    pub(super) fn unpack(&self, values: &mut [f64]) {
        fn map(values: &mut [f64], rule: impl Fn(f64) -> f64) {
            values.iter_mut().for_each(|value| *value = rule(*value));
        }
        for &missing in &self.missing {
            map(values, |value| if value == missing { f64::NAN } else { value });
        }
        if self.valid != Self::default().valid {
            map(values, |value| if self.valid.contains(&value) { value } else { f64::NAN });
        }
        if self.is_scaled() {
            map(values, |value| value * self.scale + self.offset);
        }
    }
}
