//! A regression's predictions for runs that it had not seen.

use nalgebra::DMatrix;

use super::gp::{Kernel, Posterior};
use crate::{
    data::Data,
    subsample::{quantile, subsample},
    validate::{Fold, FoldKind, Row},
    work_limits::POSTERIOR_RUNS,
};

/// One held-out prediction's place.
#[derive(Clone, Copy, Debug)]
pub struct HeldOutRow {
    pub row: Row,
    pub kind: FoldKind,
    /// Its posterior variance without the runs that were held out, over the median of that at accepted
    /// inputs with all runs. Above 1, it was harder to predict than most inputs will be.
    pub difficulty: f64,
    /// False if the row was picked for its large error, and so must stay out of averages.
    pub is_random: bool,
}

/// Predictions as they were made: nothing here is scaled or corrected.
///
/// The rows are those of [`Splits::rows`](crate::validate::Splits::rows), in that order: all of them, or at
/// least the first, on which families are compared.
#[derive(Clone, Debug)]
pub struct HeldOut {
    pub rows: Vec<HeldOutRow>,
    /// Rows × latent values.
    pub latents: DMatrix<f64>,
    /// Parameters over independent runs, counting those whose presence was decided with the held-out runs in view.
    pub parameters_per_run: f64,
}

impl HeldOut {
    /// For a model that was fitted without each of the first folds, whole, and gave these `latents`.
    /// Its error is taken to grow away from the runs as a `kernel`'s posterior deviation does.
    pub fn of_folds(folds: &[Fold], latents: DMatrix<f64>, kernel: &Kernel, data: &Data) -> Self {
        let difficulty = Difficulty::new(kernel, data);
        let rows =
            folds.iter().enumerate().flat_map(|(index, fold)| difficulty.rows(index, fold, true));
        Self { rows: rows.collect(), latents, parameters_per_run: 0.0 }
    }

    /// About `most` rows, spread evenly, and those furthest from the runs' true `coefficients`.
    pub fn thinned(&self, most: usize, coefficients: &DMatrix<f64>) -> Self {
        const WORST: usize = 4;
        let even = subsample(self.rows.len(), most);
        let misses: Vec<f64> = (self.latents.row_iter().zip(&self.rows))
            .map(|(latents, own)| latents.metric_distance(&coefficients.row(own.row.run)))
            .collect();
        let mut places: Vec<usize> = (0..misses.len()).collect();
        places.sort_by(|&a, &b| misses[b].total_cmp(&misses[a]));
        places.truncate(WORST);
        places.extend(&even);
        places.sort_unstable();
        places.dedup();
        let row = |place: &usize| HeldOutRow {
            is_random: even.binary_search(place).is_ok(),
            ..self.rows[*place]
        };
        Self {
            rows: places.iter().map(row).collect(),
            latents: self.latents.select_rows(&places),
            ..*self
        }
    }
}

/// Measures [`HeldOutRow::difficulty`] under one kernel.
pub struct Difficulty<'d> {
    data: &'d Data,
    /// The runs that the posterior is conditioned on.
    known: Vec<usize>,
    pub posterior: Posterior,
    /// The median variance at accepted inputs.
    pub median: f64,
}

impl<'d> Difficulty<'d> {
    pub fn new(kernel: &Kernel, data: &'d Data) -> Self {
        let known = subsample(data.runs(), POSTERIOR_RUNS);
        let posterior = Posterior::new(kernel, &data.unit.select_rows(&known));
        let median = quantile(posterior.variances(&data.fresh).into_iter().map(|v| (v, 1.0)), 0.5);
        Self { data, known, posterior, median }
    }

    /// The rows of the fold at `index`, whose runs were held out all at once or else each on its own.
    pub fn rows(&self, index: usize, fold: &Fold, at_once: bool) -> Vec<HeldOutRow> {
        let (unit, held) = (&self.data.unit, self.data.unit.select_rows(&fold.held));
        let variances = if at_once {
            let mut known = self.known.clone();
            known.retain(|run| fold.held.binary_search(run).is_err());
            Posterior::new(&self.posterior.kernel, &unit.select_rows(&known)).variances(&held)
        } else {
            let left_out = self.posterior.left_out_variances();
            let own = |(run, unknown)| {
                self.known.binary_search(run).map_or(unknown, |place| left_out[place])
            };
            fold.held.iter().zip(self.posterior.variances(&held)).map(own).collect()
        };
        let row = |(&run, variance): (&usize, f64)| HeldOutRow {
            row: Row { fold: index, run },
            kind: fold.kind,
            difficulty: variance / self.median,
            is_random: true,
        };
        fold.held.iter().zip(variances).map(row).collect()
    }
}
