//! The test of whether one model beats another on the same held-out runs.

/// The standard errors by which a model must lead. It is well under the two of a significance test,
/// because wrongly keeping a model costs as much as wrongly replacing it.
const LEAD: f64 = 0.5;
/// No change is worth its cost on the device unless it removes this share of the error.
const LEAST_GAIN: f64 = 0.01;

/// A held-out error, as the sum of a part for each independent set of held-out runs.
#[derive(Clone, Debug)]
pub struct Loss {
    parts: Vec<f64>,
    pub total: f64,
}

impl Loss {
    pub(super) fn new(parts: Vec<f64>) -> Self {
        Self { total: parts.iter().sum::<f64>().min(f64::INFINITY), parts }
    }

    /// Whether `ln(rival / self) > LEAD · standard error + added / runs + LEAST_GAIN`, for a model with
    /// `added` more parameters than its rival, fitted to so many independent `runs`.
    ///
    /// A set of runs with a share p of the squared error moves the logarithm of an RMSE by p / 2. The
    /// test is paired: the squared standard error is Σ (p − p_rival)² / 4, so runs that are hard for
    /// both models cancel. As in Akaike's criterion, each parameter gains about 1 / runs by chance.
    pub fn beats(&self, rival: &Self, added: f64, runs: f64) -> bool {
        if !rival.total.is_finite() {
            return self.total.is_finite();
        }
        let difference =
            |(own, other): (&f64, &f64)| (own / self.total - other / rival.total).powi(2);
        let squares: f64 = self.parts.iter().zip(&rival.parts).map(difference).sum();
        let lead = LEAD * 0.5 * squares.sqrt().min(2.0) + added / runs + LEAST_GAIN;
        self.total * lead.exp() < rival.total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_gain_wins_and_the_same_gain_from_one_run_or_many_parameters_does_not() {
        let mut parts = vec![1.0; 40];
        parts[0] = 20.0;
        let rival = Loss::new(parts.clone());
        let steady = Loss::new(parts.iter().map(|part| 0.95 * part).collect());
        let mut uneven = vec![1.4; 40];
        uneven[0] = steady.total - 39.0 * 1.4;
        assert!(steady.beats(&rival, 0.0, 40.0));
        assert!(!Loss::new(uneven).beats(&rival, 0.0, 40.0));
        assert!(!steady.beats(&rival, 4.0, 40.0));
        assert!(!rival.beats(&rival, 0.0, 40.0));
    }
}
