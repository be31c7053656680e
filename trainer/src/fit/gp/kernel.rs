//! The kernel family, and the gradient of its features.

use nalgebra::DMatrix;
use nirom_linalg::{host, kernel::Shape};

/// A warped input stops changing this far outside [0, 1], short of the logarithm's pole.
pub const WARP_REACH: f64 = 0.2;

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
    /// The least and the most θ.
    pub const BOUNDS: [f64; 2] = [-7.0, 16.0];

    pub fn new(theta: f64) -> Self {
        // The limit at 0 is the identity; the formula is within 1e-7 of it here.
        let theta = if theta.abs() < 1e-6 { 1e-6 } else { theta };
        let edge = if theta > 0.0 { -WARP_REACH } else { 1.0 + WARP_REACH };
        Self { theta, slope: theta.exp_m1(), floor: (theta * edge).exp_m1() }
    }

    pub fn apply(&self, u: f64) -> f64 {
        (self.slope * u).max(self.floor).ln_1p() / self.theta
    }

    pub fn undo(&self, v: f64) -> f64 {
        (self.theta * v).exp_m1() / self.slope
    }

    /// dv/dθ, given v.
    pub fn derivative(&self, u: f64, v: f64) -> f64 {
        (u * (1.0 + self.slope) / (1.0 + self.slope * u) - v) / self.theta
    }
}

/// `k(x, x') = shape(‖g − g'‖) (h · h') + t · t'`, on warped and centred inputs `c = v − ½`:
///
/// - `g = [e^scale ∘ c, directions · c]`
/// - `h = exp(tilt · c) [1, e^load ∘ (c − pivot)]`
/// - `t = e^trend ∘ c`
///
/// An empty list switches its term off.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub shape: Shape,
    /// ln of the variance added to the diagonal.
    pub noise: [f64; 1],
    /// ln of 1 / length scale.
    pub scales: Vec<f64>,
    /// θ of each [`Warp`].
    pub warps: Vec<f64>,
    /// An amplitude that grows along the inputs.
    pub tilts: Vec<f64>,
    /// Inputs that act as linear factors.
    pub loads: Vec<f64>,
    pub pivots: Vec<f64>,
    /// A linear trend.
    pub trends: Vec<f64>,
    /// Further coordinates that mix the inputs, one after another.
    pub directions: Vec<f64>,
}

/// The features of some runs, a row each.
#[derive(Clone, Debug)]
pub struct Features {
    pub centred: DMatrix<f64>,
    pub g: DMatrix<f64>,
    pub h: DMatrix<f64>,
    pub t: DMatrix<f64>,
}

impl Kernel {
    /// A stationary kernel with a length scale per input, at a neutral starting point.
    pub fn plain(shape: Shape, inputs: usize) -> Self {
        Self {
            shape,
            noise: [1e-4_f64.ln()],
            scales: vec![-0.5 * (inputs as f64).ln() + 0.5; inputs],
            warps: Vec::new(),
            tilts: Vec::new(),
            loads: Vec::new(),
            pivots: Vec::new(),
            trends: Vec::new(),
            directions: Vec::new(),
        }
    }

    pub fn inputs(&self) -> usize {
        self.scales.len()
    }

    pub fn warp(&self, input: usize) -> Warp {
        Warp::new(self.warps.get(input).copied().unwrap_or(0.0))
    }

    /// Warps and centres unit inputs (runs × inputs).
    pub fn centre(&self, unit: &DMatrix<f64>) -> DMatrix<f64> {
        let mut centred = unit.clone();
        for (j, mut column) in centred.column_iter_mut().enumerate() {
            let warp = self.warp(j);
            column.apply(|u| *u = if self.warps.is_empty() { *u } else { warp.apply(*u) } - 0.5);
        }
        centred
    }

    /// The matrix that takes `c` to `g`: inputs × coordinates.
    pub fn metric(&self) -> DMatrix<f64> {
        let d = self.inputs();
        DMatrix::from_fn(d, d + self.directions.len() / d, |j, k| match k.checked_sub(d) {
            Some(direction) => self.directions[direction * d + j],
            None if j == k => self.scales[j].exp(),
            None => 0.0,
        })
    }

    pub fn features(&self, unit: &DMatrix<f64>) -> Features {
        let c = self.centre(unit);
        let runs = c.nrows();
        let mut h = DMatrix::zeros(runs, 1 + self.loads.len());
        for run in 0..runs {
            h[run] = self.tilts.iter().enumerate().map(|(j, b)| b * c[(run, j)]).sum::<f64>().exp();
        }
        for (j, (load, pivot)) in self.loads.iter().zip(&self.pivots).enumerate() {
            let factor = c.column(j).add_scalar(-pivot).component_mul(&h.column(0)) * load.exp();
            h.set_column(j + 1, &factor);
        }
        let mut t = c.columns(0, self.trends.len()).into_owned();
        t.column_iter_mut().zip(&self.trends).for_each(|(mut column, s)| column *= s.exp());
        Features { g: host::mul(&c, &self.metric()), h, t, centred: c }
    }

    /// `k(aᵢ, bⱼ)`, without noise.
    pub fn cross(&self, a: &Features, b: &Features) -> DMatrix<f64> {
        let mut matrix = self.shape.cross(&a.g, &b.g);
        if self.has_factors() {
            matrix.component_mul_assign(&host::mul_tr(&a.h, &b.h));
        }
        if !self.trends.is_empty() {
            matrix += host::mul_tr(&a.t, &b.t);
        }
        matrix
    }

    pub fn has_factors(&self) -> bool {
        !(self.tilts.is_empty() && self.loads.is_empty())
    }

    /// The chain rule: from a cost's gradient in `g`, `h` and `t` to that in each parameter.
    pub fn backward(&self, unit: &DMatrix<f64>, at: &Features, by: &Features) -> Self {
        let (c, d) = (&at.centred, self.inputs());
        let mut by_c = host::mul_tr(&by.g, &self.metric());
        let mut gradient = self.clone();
        for j in 0..d {
            gradient.scales[j] = by.g.column(j).dot(&at.g.column(j));
        }
        for (index, slot) in gradient.directions.iter_mut().enumerate() {
            *slot = by.g.column(d + index / d).dot(&c.column(index % d));
        }
        let by_log_amplitude = by.h.component_mul(&at.h).column_sum();
        for (j, &tilt) in self.tilts.iter().enumerate() {
            gradient.tilts[j] = by_log_amplitude.dot(&c.column(j));
            by_c.column_mut(j).axpy(tilt, &by_log_amplitude, 1.0);
        }
        for (j, load) in self.loads.iter().enumerate() {
            let by_factor = by.h.column(j + 1).component_mul(&at.h.column(0)) * load.exp();
            gradient.loads[j] = by.h.column(j + 1).dot(&at.h.column(j + 1));
            gradient.pivots[j] = -by_factor.sum();
            by_c.column_mut(j).axpy(1.0, &by_factor, 1.0);
        }
        for (j, trend) in self.trends.iter().enumerate() {
            gradient.trends[j] = by.t.column(j).dot(&at.t.column(j));
            by_c.column_mut(j).axpy(trend.exp(), &by.t.column(j), 1.0);
        }
        for (j, slot) in gradient.warps.iter_mut().enumerate() {
            let warp = self.warp(j);
            let term = |run| by_c[(run, j)] * warp.derivative(unit[(run, j)], c[(run, j)] + 0.5);
            *slot = (0..c.nrows()).map(term).sum();
        }
        gradient
    }
}

impl Features {
    /// `k(x, x)` of each run.
    pub fn variances(&self) -> Vec<f64> {
        let variance = |run| self.h.row(run).norm_squared() + self.t.row(run).norm_squared();
        (0..self.h.nrows()).map(variance).collect()
    }
}

impl std::fmt::Display for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self.shape {
            Shape::Rbf => "RBF kernel",
            Shape::Matern52 => "Matern 5/2 kernel",
            Shape::Matern32 => "Matern 3/2 kernel",
        })?;
        let terms = [
            (&self.warps, "input warps"),
            (&self.tilts, "varying amplitude"),
            (&self.loads, "linear factors"),
            (&self.trends, "linear trend"),
            (&self.directions, "mixed inputs"),
        ];
        let present: Vec<&str> =
            terms.iter().filter(|term| !term.0.is_empty()).map(|term| term.1).collect();
        if present.is_empty() { Ok(()) } else { write!(f, " ({})", present.join(", ")) }
    }
}
