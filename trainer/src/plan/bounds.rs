//! The range of one input.

use std::str::FromStr;

use nirom_study::{MAX_CATEGORIES, find_name};

use crate::TrainError;

/// An input's name and range, parsed from `NAME=LOW:HIGH` or `NAME=LOW:HIGH:log`; or its categories,
/// parsed from `NAME=FIRST|SECOND|…`.
#[derive(Clone, Debug, PartialEq)]
pub struct Bounds {
    pub(super) name: String,
    low: f64,
    high: f64,
    logarithmic: bool,
    /// Empty for a number.
    categories: Vec<String>,
}

impl Bounds {
    /// A `logarithmic` range is covered evenly in decades.
    pub fn new(name: &str, [low, high]: [f64; 2], logarithmic: bool) -> Result<Self, TrainError> {
        let fault = if name.trim().is_empty() {
            "the input needs a name"
        } else if !(high - low).is_finite() {
            "the ends of a range must be finite"
        } else if low >= high {
            "a range must run from low to high"
        } else if logarithmic && low <= 0.0 {
            "a logarithmic range must be positive"
        } else {
            return Ok(Self {
                name: name.trim().into(),
                low,
                high,
                logarithmic,
                categories: Vec::new(),
            });
        };
        Err(TrainError::Config(fault.into()))
    }

    /// An input that takes each of some categories equally often. Its values are places in that list.
    pub fn of_categories(name: &str, categories: &[impl AsRef<str>]) -> Result<Self, TrainError> {
        let categories =
            Vec::from_iter(categories.iter().map(|own| own.as_ref().trim().to_owned()));
        let is_repeat = |at: usize| find_name(&categories[..at], &categories[at]).is_some();
        let fault = if !(1..=MAX_CATEGORIES).contains(&categories.len()) {
            format!("an input has 1 to {MAX_CATEGORIES} categories")
        } else if categories.iter().any(String::is_empty) {
            "a category needs a name".into()
        } else if let Some(at) = (0..categories.len()).find(|&at| is_repeat(at)) {
            format!("the category {:?} is given twice", categories[at])
        } else {
            return Ok(Self { categories, ..Self::new(name, [0.0, 1.0], false)? });
        };
        Err(TrainError::Config(fault))
    }

    /// The input's categories. A number has none.
    pub fn categories(&self) -> &[String] {
        &self.categories
    }

    /// The input's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The range of some values. It is logarithmic if they span decades and are spread that way.
    pub(super) fn of(name: &str, values: &[f64]) -> Self {
        let ends = |pick: fn(f64, f64) -> f64| values.iter().copied().fold(values[0], pick);
        let (low, high) = (ends(f64::min), ends(f64::max));
        let bias = |share: &dyn Fn(f64) -> f64| {
            values.iter().map(|&value| share(value) - 0.5).sum::<f64>().abs()
        };
        let logarithmic = low > 0.0
            && high > 20.0 * low
            && bias(&|x| (x / low).ln() / (high / low).ln()) < bias(&|x| (x - low) / (high - low));
        Self { name: name.into(), low, high, logarithmic, categories: Vec::new() }
    }

    /// The value at a `share` of the range, with no more digits than a millionth of it needs.
    pub(super) fn rounded(&self, share: f64) -> f64 {
        if let Some(last) = self.categories.len().checked_sub(1) {
            return last.min((share * self.categories.len() as f64) as usize) as f64;
        }
        let Self { low, high, .. } = *self;
        let (value, range) = if self.logarithmic {
            let decades = high.log10() - low.log10();
            let value = 10_f64.powf(low.log10() + share * decades);
            (value, value * decades)
        } else {
            (low + share * (high - low), high - low)
        };
        let digits = (6.0 - range.log10().floor() + value.abs().log10().floor()).clamp(0.0, 16.0);
        let text = format!("{value:.*e}", digits as usize);
        text.parse().unwrap_or(value).clamp(low, high)
    }
}

impl FromStr for Bounds {
    type Err = TrainError;

    fn from_str(text: &str) -> Result<Self, TrainError> {
        let malformed = || {
            TrainError::Config("write NAME=LOW:HIGH, NAME=LOW:HIGH:log or NAME=FIRST|SECOND".into())
        };
        let (name, range) = text.rsplit_once('=').ok_or_else(malformed)?;
        if range.contains('|') {
            let categories = range.strip_suffix('|').unwrap_or(range).split('|');
            return Self::of_categories(name, &Vec::from_iter(categories));
        }
        let number = |text: &str| text.parse::<f64>().map_err(|_| malformed());
        match range.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            [low, high] => Self::new(name, [number(low)?, number(high)?], false),
            [low, high, "log"] => Self::new(name, [number(low)?, number(high)?], true),
            _ => Err(malformed()),
        }
    }
}

pub fn check_distinct(bounds: &[Bounds]) -> Result<(), TrainError> {
    let repeats = |at: &usize| bounds[..*at].iter().any(|other| other.name == bounds[*at].name);
    match (0..bounds.len()).find(repeats) {
        Some(at) => Err(TrainError::Config(format!("{:?} has two ranges", bounds[at].name))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_linear_or_logarithmic() {
        let middle = |text: &str| text.parse::<Bounds>().map(|bounds| bounds.rounded(0.5)).ok();
        assert_eq!(middle("a=-0.1:0.4"), Some(0.15));
        assert_eq!(middle("nu = 1e-6 : 1e-2 : log"), Some(1e-4));
        assert_eq!(middle("t=1e9:1000000001"), Some(1_000_000_000.5));
        assert_eq!(middle("metal=tin|zinc|lead"), Some(1.0));
        for bad in [
            "a",
            "=1:2",
            "a=1",
            "a=2:1",
            "a=1:1",
            "a=0:1:log",
            "a=nan:1",
            "a=1:2:ln",
            "a=|",
            "a=x|X",
        ] {
            assert_eq!(middle(bad), None, "{bad}");
        }
    }

    #[test]
    fn the_spread_of_runs_shows_their_scale() {
        assert!(Bounds::of("a", &[1.0, 10.0, 100.0, 1000.0]).logarithmic);
        assert!(!Bounds::of("a", &[1.0, 330.0, 670.0, 1000.0]).logarithmic);
    }
}
