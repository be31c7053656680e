//! What a user can set of a network.

use crate::{TrainError, regress::network::descent::Schedule};

/// The most weights in training. Each takes about 60 bytes.
const MOST_WEIGHTS: usize = 1 << 26;
/// The most units in a layer, and the most layers in a list.
const WIDEST: usize = 4096;
const DEEPEST: usize = 8;

/// Settings of the autoencoder and the latent network. What is left open comes from the recipe.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[cfg_attr(feature = "cli", command(next_help_heading = "Autoencoder + network"))]
pub struct NetworkConfig {
    /// Hidden widths of the autoencoder, from the field inwards [classic: 256,64]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N,N", value_delimiter = ','))]
    pub ae_widths: Option<Vec<usize>>,
    /// Hidden widths of the network from inputs to latent values [classic: 32,32]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N,N", value_delimiter = ','))]
    pub nn_widths: Option<Vec<usize>>,
    /// Number of latent values [classic: 16]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub latent: Option<usize>,
    /// Passes over the runs in each phase of training [classic: 5000, then 2000]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub epochs: Option<usize>,
    /// Passes for the autoencoder, in place of --epochs
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub ae_epochs: Option<usize>,
    /// Runs in each step [default: 168; classic: all]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub batch_size: Option<usize>,
    /// Learning rate [default: 0.015; classic: 0.001]
    #[cfg_attr(feature = "cli", arg(long, value_name = "RATE"))]
    pub learning_rate: Option<f64>,
}

impl NetworkConfig {
    /// Checks the settings, given whether a network is `trained` at all.
    pub(crate) fn validate(&self, trained: bool) -> Result<(), TrainError> {
        let lists = [&self.ae_widths, &self.nn_widths].into_iter().flatten();
        let mut widths = lists.clone().flatten().chain(&self.latent);
        let cause = if !trained && *self != Self::default() {
            "the network options need --model ae-nn".into()
        } else if widths.any(|width| !(1..=WIDEST).contains(width)) {
            format!("a layer's width and the latent size must be from 1 to {WIDEST}")
        } else if lists.clone().any(|list| !(1..=DEEPEST).contains(&list.len())) {
            format!("a list of widths must have from 1 to {DEEPEST} entries")
        } else if [self.epochs, self.ae_epochs, self.batch_size].contains(&Some(0)) {
            "the epochs and the batch size must be at least 1".into()
        } else if self.learning_rate.is_some_and(|rate| !(rate > 0.0 && rate.is_finite())) {
            "the learning rate must be a positive number".into()
        } else {
            return Ok(());
        };
        Err(TrainError::Config(cause))
    }

    /// A recipe's schedule with the user's batch size and rate, and with `epochs` over `runs`.
    pub(super) fn adjust(
        &self,
        defaults: Schedule,
        epochs: Option<usize>,
        runs: usize,
    ) -> Schedule {
        let batch = self.batch_size.unwrap_or(defaults.batch).min(runs);
        let steps = epochs.map(|epochs| epochs.saturating_mul(runs).div_ceil(batch));
        let steps = steps.map_or(defaults.steps, |steps| steps.try_into().unwrap_or(u32::MAX));
        Schedule { batch, steps, rate: self.learning_rate.unwrap_or(defaults.rate), ..defaults }
    }
}

/// Refuses an autoencoder from `outputs` values through `widths` and back, if it is too large.
pub fn check_size(outputs: usize, widths: &[usize]) -> Result<(), TrainError> {
    let sizes = [&outputs].into_iter().chain(widths).zip(widths);
    let weights: usize = sizes.map(|(outer, inner)| 2 * outer * inner).sum();
    if weights <= MOST_WEIGHTS {
        return Ok(());
    }
    Err(TrainError::Config(format!(
        "the autoencoder would have {weights} weights, and the limit is {MOST_WEIGHTS}; narrow it \
         with --ae-widths, or train without the classic preset"
    )))
}
