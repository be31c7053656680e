//! The logarithmic warp of one input.

/// A warped input stops changing this far outside [0, 1], short of the logarithm's pole.
pub const WARP_REACH: f64 = 0.1;

/// `v = ln(1 + a u) / θ` with `a = e^θ − 1`, which maps [0, 1] onto itself. A positive θ
/// stretches the low end, up to a plain logarithm; a negative one stretches the high end.
#[derive(Clone, Copy, Debug)]
pub struct Warp {
    pub theta: f64,
    pub slope: f64,
    /// The least `a u`.
    pub floor: f64,
}

impl Warp {
    /// The least θ, under which 1 + a u cancels in f32, and the most: seventeen decades.
    pub const BOUNDS: [f64; 2] = [-7.0, 40.0];

    pub fn new(theta: f64) -> Self {
        // The limit at 0 is the identity; the formula is within 1e-7 of it here.
        let theta = if theta.abs() < 1e-6 { 1e-6 } else { theta };
        let edge = if theta > 0.0 { -WARP_REACH } else { 1.0 + WARP_REACH };
        Self { theta, slope: theta.exp_m1(), floor: (theta * edge).exp_m1() }
    }

    pub fn apply(&self, u: f64) -> f64 {
        (self.slope * u).max(self.floor).ln_1p() / self.theta
    }

    /// How far below 0 and above 1 the warped input still changes.
    pub fn reach(&self) -> [f64; 2] {
        let end = self.floor / self.slope;
        if self.theta > 0.0 { [-end, f64::INFINITY] } else { [f64::INFINITY, end - 1.0] }
    }

    pub fn undo(&self, v: f64) -> f64 {
        (self.theta * v).exp_m1() / self.slope
    }

    /// dv/dθ, given v.
    pub fn derivative(&self, u: f64, v: f64) -> f64 {
        (u * (1.0 + self.slope) / (1.0 + self.slope * u) - v) / self.theta
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warp_keeps_the_unit_interval_and_stays_finite_beyond_it() {
        for warp in [-10.0, -1.0, 0.0, 3.0, 18.0].map(Warp::new) {
            assert!(warp.apply(0.0) == 0.0 && (warp.apply(1.0) - 1.0).abs() < 1e-9);
            assert!((warp.undo(warp.apply(0.3)) - 0.3).abs() < 1e-9);
            assert!(
                warp.apply(-0.05) >= -WARP_REACH - 1e-9
                    && warp.apply(1.05) <= 1.0 + WARP_REACH + 1e-9
            );
        }
    }
}
