//! Searching for the Lagrange multiplier, the price of a byte, at which a model is small enough and
//! accurate enough. A higher price gives a smaller, worse model, though not strictly so.

use crate::TrainError;

/// A model at one price.
#[derive(Clone, Copy, Debug)]
pub struct RatePoint {
    pub price: f64,
    pub bytes: usize,
    pub error: f64,
}

/// Builds models at any price, and remembers them.
pub struct RateSearch<F> {
    build: F,
    start: f64,
    seen: Vec<RatePoint>,
}

/// The search steps by this factor, at most this often each way, and then bisects.
const STRIDE: f64 = 4.0;
const STRIDES: usize = 24;

impl<F: FnMut(f64) -> Result<(usize, f64), TrainError>> RateSearch<F> {
    /// `build` returns bytes and error.
    pub fn new(start: f64, build: F) -> Self {
        Self { build, start, seen: Vec::new() }
    }

    fn at(&mut self, price: f64) -> Result<RatePoint, TrainError> {
        if let Some(known) = self.seen.iter().find(|known| known.price == price) {
            return Ok(*known);
        }
        let (bytes, error) = (self.build)(price)?;
        self.seen.push(RatePoint { price, bytes, error });
        Ok(RatePoint { price, bytes, error })
    }

    /// Brackets the price above which `too_coarse` holds, and bisects the bracket in its logarithm.
    fn explore(
        &mut self,
        bisections: usize,
        too_coarse: impl Fn(&RatePoint) -> bool,
    ) -> Result<(), TrainError> {
        let mut near = self.at(self.start)?;
        let coarse = too_coarse(&near);
        let mut stuck = 0;
        for _ in 0..STRIDES {
            let mut far =
                self.at(if coarse { near.price / STRIDE } else { near.price * STRIDE })?;
            if too_coarse(&far) != coarse {
                for _ in 0..bisections {
                    let middle = self.at((near.price * far.price).sqrt())?;
                    *(if too_coarse(&middle) == coarse { &mut near } else { &mut far }) = middle;
                }
                break;
            }
            // Past the best model, or the smallest, the price makes no difference.
            let same =
                if coarse { far.error > 0.9995 * near.error } else { far.bytes == near.bytes };
            stuck = if same { stuck + 1 } else { 0 };
            if stuck == 4 {
                break;
            }
            near = far;
        }
        Ok(())
    }

    /// The smallest model whose error is at most `limit`. If there is none, the smallest that is
    /// within `slack` times the least error.
    pub fn smallest_within(&mut self, limit: f64, slack: f64) -> Result<RatePoint, TrainError> {
        self.explore(4, |model| model.error > limit)?;
        let mut allowed = f64::INFINITY;
        // A search near the least error may find a lower one, which lowers the allowed error again.
        loop {
            let least = self.seen.iter().map(|model| model.error).fold(f64::INFINITY, f64::min);
            let next = if least <= limit { limit } else { slack * least };
            if next == allowed {
                break;
            }
            allowed = next;
            self.explore(4, |model| model.error > allowed)?;
        }
        let good =
            self.seen.iter().filter(|model| model.error <= allowed && model.error.is_finite());
        let smallest = good.min_by_key(|model| model.bytes).copied();
        smallest.ok_or_else(|| TrainError::Compile("no form of it stays finite in f32".into()))
    }

    /// The most accurate model of at most `bytes`. No bytes are spent to get below `enough`.
    pub fn best_within(
        &mut self,
        bytes: usize,
        enough: f64,
    ) -> Result<Option<RatePoint>, TrainError> {
        self.explore(6, |model| model.bytes <= bytes && model.error > enough)?;
        let fitting = self.seen.iter().filter(|model| model.bytes <= bytes);
        let order = |a: &&RatePoint, b: &&RatePoint| {
            a.error.max(enough).total_cmp(&b.error.max(enough)).then(a.bytes.cmp(&b.bytes))
        };
        Ok(fitting.min_by(order).copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn curve(price: f64) -> Result<(usize, f64), TrainError> {
        Ok(((1e4 / price.sqrt()) as usize, 1.0 + 1e-3 * price))
    }

    #[test]
    fn the_search_ends_just_within_a_limit_on_either_side_of_its_start() {
        for start in [1e-3, 1e5] {
            let smallest = RateSearch::new(start, curve).smallest_within(1.05, 1.0).unwrap();
            assert!((1.045..=1.05).contains(&smallest.error), "{smallest:?}");
            let best = RateSearch::new(start, curve).best_within(2000, 1.0).unwrap().unwrap();
            assert!((1970..=2000).contains(&best.bytes), "{best:?}");
        }
    }

    #[test]
    fn a_form_that_fails_at_low_prices_does_not_set_the_standard() {
        let model = |price: f64| {
            let error = if price < 50.0 { 1e6 } else { 6.0 + price / 1e3 };
            Ok(((1e6 / (1.0 + price).sqrt()) as usize, error))
        };
        let chosen = RateSearch::new(1.0, model).smallest_within(1.05, 1.025).unwrap();
        assert!(chosen.error < 6.3, "{chosen:?}");
    }
}
