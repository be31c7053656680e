//! From values to positions or colours, and round numbers to label them with.

/// An interval of values, measured linearly or in decades.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    low: f64,
    high: f64,
    logarithmic: bool,
}

fn extremes(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    let finite = values.filter(|value| value.is_finite());
    finite.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

impl Scale {
    /// Spans the finite values.
    pub fn linear(values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extremes(values.into_iter()).unwrap_or((0.0, 1.0));
        let pad = match high - low > 1e-12 * high.abs() {
            true => 0.0,
            false if high == 0.0 => 1.0,
            false => 0.01 * high.abs(),
        };
        Self { low: low - pad, high: high + pad, logarithmic: false }
    }

    /// Reaches from the largest value down to the smallest positive one, but over at least one
    /// decade and at most `decades`.
    pub fn logarithmic(values: impl IntoIterator<Item = f64>, decades: f64) -> Self {
        let positive = values.into_iter().filter(|&value| value > 0.0);
        let (low, high) = extremes(positive).map_or((-1.0, 0.0), |(a, b)| (a.log10(), b.log10()));
        Self { low: low.clamp(high - decades, high - 1.0), high, logarithmic: true }
    }

    /// The same with a little room at both ends.
    pub fn padded(self) -> Self {
        let pad = 0.04 * (self.high - self.low);
        Self { low: self.low - pad, high: self.high + pad, ..self }
    }

    /// Where a value lies, from 0 to 1. NaN stays NaN.
    pub fn share(&self, value: f64) -> f64 {
        let value =
            if self.logarithmic { value.abs().ln() * std::f64::consts::LOG10_E } else { value };
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// The 1, 2 or 5 times a power of ten that cuts a linear scale into at most `most` steps.
    pub fn step(&self, most: usize) -> f64 {
        let least = (self.high - self.low) / most as f64;
        let power = 10_f64.powf(least.log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
        steps.into_iter().find(|&step| step >= least).unwrap_or(10.0 * power)
    }

    /// Round values as shares, with their labels: about `most` of them or fewer.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let span = self.high - self.low;
        let multiples = |step: f64| {
            let [first, last] = [self.low / step - 1e-9, self.high / step + 1e-9];
            (first.ceil() as i64..=last.floor() as i64).map(move |count| count as f64 * step)
        };
        if !self.logarithmic {
            let step = self.step(most);
            let size = self.low.abs().max(self.high.abs());
            return multiples(step).map(|at| (self.share(at), label(at, step, size))).collect();
        }
        let factors: &[f64] = if span < 1.8 { &[1.0, 3.0] } else { &[1.0] };
        let decades = multiples((span / most as f64).ceil()).chain([self.low.ceil() - 1.0]);
        let values = decades.flat_map(|power| factors.iter().map(move |&factor| (factor, power)));
        let inside =
            values.filter(|(f, power)| (self.low..=self.high).contains(&(f.log10() + power)));
        inside
            .map(|(f, power)| (self.share(f * 10_f64.powf(power)), format!("{f}e{power}")))
            .collect()
    }
}

/// A multiple of `step`, with the digits that tell it from its neighbours on an axis up to `size`.
fn label(value: f64, step: f64, size: f64) -> String {
    let magnitude = |x: f64| (x.abs().log10() + 1e-9).floor();
    if value == 0.0 {
        "0".into()
    } else if (1e-2..1e5).contains(&size) {
        format!("{value:.*}", -magnitude(step) as usize)
    } else {
        format!("{value:.*e}", (magnitude(value) - magnitude(step)) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::Scale;

    fn labels(scale: Scale) -> String {
        scale.ticks(5).into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn labels_are_round_and_distinct_at_any_size() {
        assert_eq!(labels(Scale::linear([-0.3, 1.0])), "0 0.5 1.0");
        assert_eq!(labels(Scale::linear([300.0011, 300.0044])), "300.002 300.003 300.004");
        assert_eq!(labels(Scale::linear([0.4e25, 2.1e25])), "5e24 1.0e25 1.5e25 2.0e25");
        assert_eq!(labels(Scale::linear([0.0, f64::NAN])), "-1.0 -0.5 0 0.5 1.0");
        assert_eq!(labels(Scale::logarithmic([0.0, 1e-30, 4e-20], 3.0)), "1e-22 1e-21 1e-20");
    }
}
