//! Searching for the price of a byte at which a model is small enough and accurate enough.

use crate::TrainError;

/// A model at one price.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub price: f64,
    pub bytes: usize,
    pub error: f64,
}

/// Builds models at any price, and remembers them. Dearer bytes give smaller, worse models.
pub struct Market<F> {
    build: F,
    start: f64,
    seen: Vec<Outcome>,
}

/// The search steps by this factor, at most this often each way, and then bisects.
const STRIDE: f64 = 4.0;
const STRIDES: usize = 24;

impl<F: FnMut(f64) -> Result<(usize, f64), TrainError>> Market<F> {
    /// `build` returns bytes and error.
    pub fn new(start: f64, build: F) -> Self {
        Self { build, start, seen: Vec::new() }
    }

    fn at(&mut self, price: f64) -> Result<Outcome, TrainError> {
        if let Some(known) = self.seen.iter().find(|known| known.price == price) {
            return Ok(*known);
        }
        let (bytes, error) = (self.build)(price)?;
        self.seen.push(Outcome { price, bytes, error });
        Ok(Outcome { price, bytes, error })
    }

    /// Explores around the price above which `too_dear` holds.
    fn explore(
        &mut self,
        bisections: usize,
        too_dear: impl Fn(&Outcome) -> bool,
    ) -> Result<(), TrainError> {
        let mut near = self.at(self.start)?;
        let side = too_dear(&near);
        let mut stuck = 0;
        for _ in 0..STRIDES {
            let mut far = self.at(if side { near.price / STRIDE } else { near.price * STRIDE })?;
            if too_dear(&far) != side {
                for _ in 0..bisections {
                    let middle = self.at((near.price * far.price).sqrt())?;
                    *(if too_dear(&middle) == side { &mut near } else { &mut far }) = middle;
                }
                break;
            }
            // At either end, the price stops making a difference.
            let same = if side { far.error > 0.9995 * near.error } else { far.bytes == near.bytes };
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
    pub fn smallest_within(&mut self, limit: f64, slack: f64) -> Result<Outcome, TrainError> {
        self.explore(4, |model| model.error > limit)?;
        let mut allowed = f64::INFINITY;
        // Looking near the least error may turn up a far lower one.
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
    ) -> Result<Option<Outcome>, TrainError> {
        self.explore(6, |model| model.bytes <= bytes && model.error > enough)?;
        let fitting = self.seen.iter().filter(|model| model.bytes <= bytes);
        let order = |a: &&Outcome, b: &&Outcome| {
            a.error.max(enough).total_cmp(&b.error.max(enough)).then(a.bytes.cmp(&b.bytes))
        };
        Ok(fitting.min_by(order).copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_form_that_fails_at_low_prices_does_not_set_the_standard() {
        let model = |price: f64| {
            let error = if price < 50.0 { 1e6 } else { 6.0 + price / 1e3 };
            Ok(((1e6 / (1.0 + price).sqrt()) as usize, error))
        };
        let chosen = Market::new(1.0, model).smallest_within(1.05, 1.025).unwrap();
        assert!(chosen.error < 6.3, "{chosen:?}");
    }
}
