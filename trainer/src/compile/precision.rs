//! Choosing how many bits each column of a layer gets.

use nalgebra::DMatrix;
use nirom_shared::layer::FixedScale;

use super::price::{Cost, Price, cost};

/// Reading one column from its register.
pub const COLUMN_COST: Cost = cost(4.0, 12.0);
const LAYER_COST: Cost = cost(16.0, 280.0);

/// The largest rounded column value.
const COLUMN_LIMIT: f64 = i16::MAX as f64;

/// The type of a column's weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    Float,
    Wide,
    Narrow,
}

impl Width {
    pub fn cost(self) -> Cost {
        match self {
            Self::Float => cost(4.0, 2.2),
            Self::Wide => cost(2.0, 0.85),
            Self::Narrow => cost(1.0, 1.35),
        }
    }

    /// The largest weight.
    pub fn limit(self) -> f64 {
        match self {
            Self::Float => f64::INFINITY,
            Self::Wide => i16::MAX.into(),
            Self::Narrow => i8::MAX.into(),
        }
    }

    /// The share of a column's energy that rounding typically turns into error.
    fn loss(self) -> f64 {
        match self {
            Self::Float => 0.0,
            Self::Wide => 2e-8,
            Self::Narrow => 6e-5,
        }
    }
}

/// How a layer's rows are scaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scaling {
    /// Each has its own scale and offset.
    Own,
    /// One scale for all. The offsets are a column, on the register that holds 1.
    Shared,
    /// The same, with a [`FixedScale`] and no float columns.
    Fixed,
}

/// The step of the integer exponent.
pub const FIXED_STEP: f64 = 1.0 / (1 << 23) as f64;

/// The finest scale of the integer exponent that is not below `scale`, and its value.
pub fn fixed_scale(scale: f64) -> (FixedScale, f64) {
    let steps = scale / FIXED_STEP;
    let shift = (-steps.log2().ceil() as u16).min(*FixedScale::SHIFTS.end());
    let fixed = match FixedScale::SHIFTS.contains(&shift) {
        true => FixedScale { factor: 1, shift },
        false => FixedScale { factor: steps.ceil() as u16, shift: 0 },
    };
    (fixed, FIXED_STEP * f64::from(fixed.factor) / f64::from(1 << fixed.shift))
}

/// What a register holds, over the valid inputs.
#[derive(Clone, Copy, Debug)]
pub struct Signal {
    pub mean: f64,
    /// Root mean square about the mean.
    pub spread: f64,
    /// No value's size exceeds this.
    pub peak: f64,
}

impl Signal {
    /// The register that holds 1. An error in its weight counts in full.
    pub const ONE: Self = Self { mean: 0.0, spread: 1.0, peak: 1.0 };
}

/// A matrix to store, and what its errors cost.
pub struct Problem<'a> {
    /// Rows × columns.
    pub weights: &'a DMatrix<f64>,
    pub signals: &'a [Signal],
    /// Each row's distortion for a squared error of 1.
    pub importance: &'a [f64],
    pub scaling: Scaling,
    /// How many stored rows each of these stands for.
    pub multiplicity: f64,
    /// What else dropping a column saves; `None` if the columns are correlated and must stay.
    pub drop_saves: Option<Cost>,
}

impl Problem<'_> {
    fn stored_rows(&self) -> f64 {
        self.weights.nrows().next_multiple_of(2) as f64 * self.multiplicity
    }
}

/// One stored column.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// Its place in the matrix; `None` for zeros that complete a pair.
    pub source: Option<usize>,
    pub width: Width,
    pub gain: f64,
    pub signal: Signal,
}

/// How a matrix is to be stored.
#[derive(Clone, Debug)]
pub struct Precision {
    /// Float, then wide, then narrow.
    pub columns: Vec<Column>,
    pub scaling: Scaling,
    pub distortion: f64,
    pub cost: Cost,
}

impl Precision {
    /// Every column as `f32`.
    pub fn float(columns: usize) -> Self {
        let signal = Signal::ONE;
        let column = |j| Column { source: Some(j), width: Width::Float, gain: 1.0, signal };
        let columns = (0..columns).map(column).collect();
        Self { columns, scaling: Scaling::Own, distortion: 0.0, cost: Cost::zeros() }
    }

    /// The cheapest way to store a matrix, at this `price`.
    pub fn choose(problem: &Problem, price: Price) -> Self {
        let Problem { weights, signals, importance, scaling, .. } = *problem;
        let rows = problem.stored_rows();
        // Σᵢ ρᵢ Aᵢⱼ², and the distortion of dropping the column.
        let powers: Vec<f64> = (weights.column_iter())
            .map(|column| column.iter().zip(importance).map(|(a, rho)| rho * a * a).sum())
            .collect();
        let energy = |j: usize| powers[j] * signals[j].spread.powi(2);
        let mut order: Vec<usize> = (0..weights.ncols()).collect();
        order.sort_by(|&a, &b| energy(b).total_cmp(&energy(a)));

        let widths = order.iter().map_while(|&j| {
            let allowed = &[Width::Float, Width::Wide, Width::Narrow]
                [usize::from(scaling == Scaling::Fixed)..];
            let total = |width: &Width| energy(j) * width.loss() + price * (rows * width.cost());
            let best = *allowed.iter().min_by(|a, b| total(a).total_cmp(&total(b)))?;
            let saved = problem.drop_saves.map(|more| total(&best) + price * (COLUMN_COST + more));
            saved.is_none_or(|saved| saved < energy(j)).then_some(best)
        });
        let mut widths: Vec<Width> = widths.collect();
        let mut best = Self::with_widths(problem, &powers, &order, widths.clone());

        // Columns and rows share their scales, so one coarse column can cost the others bits too.
        while let Some(first) = widths.iter().position(|&width| width == Width::Narrow) {
            let end = widths.len().min(first + 2 + first / 4);
            widths[first..end].fill(Width::Wide);
            let finer = Self::with_widths(problem, &powers, &order, widths.clone());
            if finer.total(price) >= best.total(price) {
                break;
            }
            best = finer;
        }
        best
    }

    pub fn total(&self, price: Price) -> f64 {
        self.distortion + price * self.cost
    }

    /// The first columns of `order` at these widths, and the rest dropped.
    fn with_widths(
        problem: &Problem,
        powers: &[f64],
        order: &[usize],
        mut widths: Vec<Width>,
    ) -> Self {
        let Problem { signals, scaling, .. } = *problem;
        let rows = problem.stored_rows();
        let energy = |j: usize| powers[j] * signals[j].spread.powi(2);
        complete_pairs(&mut widths);
        let column = |(place, &width): (usize, &Width)| {
            let source = order.get(place).copied();
            Column { source, width, gain: 1.0, signal: source.map_or(Signal::ONE, |j| signals[j]) }
        };
        let columns = widths.iter().enumerate().map(column).collect();
        let row_cost = match scaling {
            Scaling::Own => cost(8.0, 25.0),
            Scaling::Shared => cost(2.0, 25.0),
            Scaling::Fixed => cost(2.0, 8.0),
        };
        let total = LAYER_COST
            + COLUMN_COST * widths.len() as f64
            + rows * (row_cost + widths.iter().map(|width| width.cost()).sum::<Cost>());
        let distortion = order.iter().skip(widths.len()).map(|&j| energy(j)).sum();
        let mut precision = Self { columns, scaling, distortion, cost: total };
        precision.set_gains(problem, powers);
        precision.distortion += precision.rounding(problem, powers);
        precision
    }

    /// An integer product is `weight · gain · value`, so a gain moves bits between the two factors.
    /// Each balances their rounding errors, as far as both fit their types.
    fn set_gains(&mut self, problem: &Problem, powers: &[f64]) {
        let integers = || self.integers().filter_map(|column| Some((column.source?, column)));
        // Each column's typical weight: relative to its row's size, unless rows share a scale.
        let sizes: Vec<f64> = match self.scaling {
            Scaling::Own => {
                let total: f64 = integers().map(|(j, c)| powers[j] * c.signal.spread.powi(2)).sum();
                powers.iter().map(|power| 3.0 * (power / total.max(1e-300)).sqrt()).collect()
            }
            _ => problem.weights.column_iter().map(|column| column.amax()).collect(),
        };
        // Wide columns leave room, so that the narrow ones set each row's scale.
        let limit = |column: &Column| match (self.scaling, column.width) {
            (Scaling::Own, Width::Wide) => 0.4 * column.width.limit(),
            _ => 0.97 * column.width.limit(),
        };
        let products =
            integers().map(|(j, c)| sizes[j] * c.signal.peak / (limit(c) * COLUMN_LIMIT));
        let sum = match self.scaling {
            Scaling::Own => {
                integers().map(|(j, c)| sizes[j] * c.signal.peak).sum::<f64>() / SUM_LIMIT
            }
            _ => self.least_for_sums(problem.weights).into_iter().fold(0.0, f64::max),
        };
        let mut scale = products.fold(sum, f64::max).max(1e-300);
        if self.scaling == Scaling::Fixed {
            scale = fixed_scale(scale).1;
        }
        let gain = |column: &Column| match column.source {
            Some(j) if column.width != Width::Float => {
                let balanced = (sizes[j] / (3.0 * scale * column.signal.spread)).sqrt();
                let least = sizes[j] / (scale * limit(column));
                balanced
                    .max(least)
                    .max(1.0 / column.signal.peak)
                    .min(COLUMN_LIMIT / column.signal.peak)
            }
            _ => 1.0,
        };
        let gains: Vec<f64> = self.columns.iter().map(gain).collect();
        self.columns.iter_mut().zip(gains).for_each(|(column, gain)| column.gain = gain);
    }

    /// Rounding to a step adds a twelfth of its square, in the weights and in the values.
    fn rounding(&self, problem: &Problem, powers: &[f64]) -> f64 {
        let scales = self.row_scales(problem.weights);
        let steps: f64 = scales.iter().zip(problem.importance).map(|(s, rho)| rho * s * s).sum();
        let of_column = |column: &Column| {
            let Column { source, gain, signal, .. } = *column;
            Some(steps * (gain * signal.spread).powi(2) + powers[source?] / (gain * gain))
        };
        self.integers().filter_map(of_column).sum::<f64>() / 12.0
    }

    fn integers(&self) -> impl Iterator<Item = &Column> + Clone {
        self.columns.iter().filter(|column| column.width != Width::Float)
    }

    /// The finest scale of each row at which its sum fits, with every column at its peak at once.
    fn least_for_sums(&self, weights: &DMatrix<f64>) -> Vec<f64> {
        let mut sums = vec![0.0; weights.nrows()];
        for (source, column) in self.integers().filter_map(|column| Some((column.source?, column)))
        {
            let rows = sums.iter_mut().zip(weights.column(source).data.into_slice());
            rows.for_each(|(sum, weight)| *sum += weight.abs() * (column.signal.peak / SUM_LIMIT));
        }
        sums
    }

    /// The finest scale of each row at which its integer weights and their sum fit.
    pub fn row_scales(&self, weights: &DMatrix<f64>) -> Vec<f64> {
        let mut scales = self.least_for_sums(weights);
        for (source, column) in self.integers().filter_map(|column| Some((column.source?, column)))
        {
            let per_weight = (column.gain * column.width.limit()).recip();
            let rows = scales.iter_mut().zip(weights.column(source).data.into_slice());
            rows.for_each(|(scale, weight)| *scale = (weight.abs() * per_weight).max(*scale));
        }
        let largest = scales.iter().copied().fold(0.0, f64::max);
        match self.scaling {
            Scaling::Own => {}
            Scaling::Shared => scales.fill(largest),
            Scaling::Fixed => scales.fill(fixed_scale(largest).1),
        }
        scales
    }
}

/// A row's integer sum stays under this, which leaves room for rounding and for unseen peaks.
const SUM_LIMIT: f64 = 0.9 * i32::MAX as f64;

/// Integer columns are stored in pairs: an odd one takes the next column with it.
fn complete_pairs(widths: &mut Vec<Width>) {
    for width in [Width::Wide, Width::Narrow] {
        let end = widths.partition_point(|&other| other <= width);
        if widths.iter().filter(|&&other| other == width).count() % 2 == 1 {
            match widths.get_mut(end) {
                Some(next) => *next = width,
                None => widths.push(width),
            }
        }
    }
}
