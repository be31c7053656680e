//! A fitted model in f64: regions of points, each with a regression and a linear basis.

use nalgebra::DMatrix;
use nirom_linalg::{Stream, host};
use nirom_study::StudyError;

use super::{
    gp::{Gp, Kernel},
    network::Network,
};
use crate::{
    TrainError,
    context::Context,
    data::{Block, Data, Point, parts},
    reduce::{Standardised, Transform},
    subsample::subsample,
    validate::{
        gaps::Gap,
        residuals::{relative_errors, root_mean_squares},
    },
};

/// `field = undo(mean + scale · basis · regression(inputs))`, region by region.
#[derive(Clone)]
pub struct Surrogate {
    pub data: Data,
    pub family: &'static str,
    /// Each point's region, or [`CONSTANT`](crate::reduce::CONSTANT).
    pub membership: Vec<u8>,
    pub regions: Vec<Region>,
    /// Error bars are the processes' own variance, not calibrated ones.
    pub exact_variance: bool,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug)]
pub struct Region {
    pub transform: Transform,
    pub regression: Regression,
    /// Runs × latent values. A point's weights are its standardised training values times this,
    /// so a large basis is never held.
    pub projector: DMatrix<f64>,
    pub held_out: HeldOut,
    /// The harder test that a grid needs.
    pub across_gaps: Option<HeldOut>,
    /// The error to expect, over the held-out one.
    pub selection_bias: f64,
    /// The metric in which the region is smooth. It shapes the series and the error bars.
    pub kernel: Kernel,
    /// The POD singular values.
    pub spectrum: Vec<f64>,
}

/// From unit inputs to latent values.
#[derive(Clone, Debug)]
pub enum Regression {
    /// Consecutive groups of modes.
    Gps(Vec<Gp>),
    /// The latent network and the decoder, as one.
    Network(Network),
}

impl Regression {
    /// Rows × latent values.
    pub fn predict(&self, unit: &DMatrix<f64>) -> DMatrix<f64> {
        match self {
            Self::Network(network) => network.predict(unit),
            Self::Gps(gps) => {
                let parts: Vec<_> = gps.iter().map(|gp| gp.predict(unit)).collect();
                let modes = gps.iter().map(Gp::modes).sum();
                DMatrix::from_iterator(unit.nrows(), modes, parts.iter().flatten().copied())
            }
        }
    }
}

/// Latent values predicted for runs that the regression had not seen.
#[derive(Clone, Debug)]
pub struct HeldOut {
    pub runs: Vec<usize>,
    pub latents: DMatrix<f64>,
}

/// Compression is held to this error at most, so that even a poor model keeps to its runs.
const LARGEST_ERROR: f64 = 0.1;

/// The most held-out runs that are decoded for each point.
const MOST_PROBES: usize = 400;
const PROBE_VALUES: usize = 1 << 26;

/// Some points of one region, with all that decoding them takes.
#[derive(Clone, Debug)]
pub struct Decoder {
    pub points: Vec<Point>,
    /// The points' transform, means and scales. Its values are dropped.
    pub scaling: Standardised,
    /// Points × latent values.
    pub weights: DMatrix<f64>,
    /// The NRMSE that a unit error in each standardised point causes.
    pub sensitivities: Vec<f64>,
    /// The held-out runs that `residuals` has rows for.
    pub probes: Vec<usize>,
    /// Probes × points: held-out errors over each point's unit.
    pub residuals: DMatrix<f64>,
    /// Each point's NRMSE over those runs, which is the error to expect.
    pub expected: Vec<f64>,
    /// The same, or less on the lines of a grid. Compression is held to this.
    pub errors: Vec<f64>,
}

impl Decoder {
    /// The field (rows × points) for latent values (rows × latent values).
    pub fn decode(&self, latents: &DMatrix<f64>) -> DMatrix<f64> {
        self.scaling.restore(host::mul_tr(latents, &self.weights))
    }
}

/// One region's points in a block, while they are projected.
struct Share {
    scaling: Standardised,
    slopes: Vec<f64>,
    held_out: Probes,
    across_gaps: Option<Probes>,
}

/// Some held-out runs, with their predicted latent values and their true fields.
struct Probes {
    runs: Vec<usize>,
    latents: DMatrix<f64>,
    truth: Block,
}

impl Surrogate {
    /// The decoder of each region's sampled points.
    pub fn sample_decoders(&self, context: &Context) -> Result<Vec<Decoder>, TrainError> {
        let sample = &*self.data.sample;
        let (runs, points) = sample.values.shape();
        let stream = Stream { runs, points, regions: self.regions.len(), blocks: 1 };
        Ok(self.project(context, stream, |_| Ok(sample.clone()), |decoders| decoders)?.remove(0))
    }

    /// The held-out NRMSE of the sample; of several parts, the geometric mean.
    pub fn expected_nrmse(&self, context: &Context) -> Result<f64, TrainError> {
        let decoders = self.sample_decoders(context)?;
        let errors =
            decoders.iter().flat_map(|it| it.points.iter().zip(it.expected.iter().copied()));
        Ok(parts::geometric_mean(errors))
    }

    /// `work` on the decoders of every block of the study, in order.
    pub fn stream_decoders<R: Send>(
        &self,
        context: &Context,
        work: impl Fn(Vec<Decoder>) -> R + Sync,
    ) -> Result<Vec<R>, TrainError> {
        self.project(
            context,
            self.data.stream(self.regions.len()),
            |block| self.data.block(block),
            work,
        )
    }

    fn project<R: Send>(
        &self,
        context: &Context,
        stream: Stream,
        read: impl Fn(usize) -> Result<Block, StudyError> + Sync,
        work: impl Fn(Vec<Decoder>) -> R + Sync,
    ) -> Result<Vec<R>, TrainError> {
        let projectors: Vec<_> =
            self.regions.iter().map(|region| region.projector.clone()).collect();
        context.device.project(
            stream,
            &projectors,
            |block| context.check().and(Ok(self.standardise(read(block)?))),
            |shares, weights| work(self.assemble(shares, weights)),
        )
    }

    /// Each region's standardised values in a block, and what else its decoder needs of them.
    fn standardise(&self, block: Block) -> (Vec<DMatrix<f64>>, Vec<Share>) {
        let share = |(own, region): (Block, &Region)| {
            let columns = own.values.as_slice().chunks(own.values.nrows());
            let slopes = columns.map(|values| region.transform.slope(values)).collect();
            let most = (PROBE_VALUES / self.membership.len()).clamp(64, MOST_PROBES);
            let probe = |held_out: &HeldOut| {
                let rows = subsample(held_out.runs.len(), most);
                let runs: Vec<usize> = rows.iter().map(|&row| held_out.runs[row]).collect();
                Probes {
                    latents: held_out.latents.select_rows(&rows),
                    truth: own.select_runs(&runs),
                    runs,
                }
            };
            let (held_out, across_gaps) =
                (probe(&region.held_out), region.across_gaps.as_ref().map(probe));
            let mut scaling = Standardised::in_place(own, region.transform);
            (std::mem::take(&mut scaling.values), Share { scaling, slopes, held_out, across_gaps })
        };
        let region_of = |point: &Point| self.membership[point.index as usize].into();
        block.split(self.regions.len(), region_of).into_iter().zip(&self.regions).map(share).unzip()
    }

    fn assemble(&self, shares: Vec<Share>, weights: Vec<DMatrix<f64>>) -> Vec<Decoder> {
        let decoder = |((share, weights), region): ((Share, DMatrix<f64>), &Region)| {
            let Share { scaling, slopes, held_out, across_gaps } = share;
            let sensitivities = (slopes.iter().zip(&held_out.truth.points).zip(&scaling.scales))
                .map(|((slope, point), scale)| slope * scale / point.error_scale())
                .collect();
            let test = |Probes { runs, latents, truth }: Probes| {
                let predicted = scaling.restore(host::mul_tr(&latents, &weights));
                let residuals = relative_errors(predicted, &Vec::from_iter(0..runs.len()), &truth);
                (root_mean_squares(&residuals), residuals, runs, truth.points)
            };
            let plain = test(held_out);
            let mut errors: Vec<f64> =
                plain.0.iter().map(|error| region.selection_bias * error).collect();
            let (mut expected, residuals, probes, points) = across_gaps.map_or(plain, test);
            expected
                .iter_mut()
                .zip(&errors)
                .for_each(|(expected, &error)| *expected = expected.max(error));
            errors.iter_mut().for_each(|error| *error = error.min(LARGEST_ERROR));
            Decoder { points, scaling, weights, sensitivities, probes, residuals, expected, errors }
        };
        shares.into_iter().zip(weights).zip(&self.regions).map(decoder).collect()
    }

    /// The whole field (rows × points) at `inputs` (rows × inputs), in f64.
    pub fn predict(
        &self,
        inputs: &DMatrix<f64>,
        context: &Context,
    ) -> Result<DMatrix<f64>, TrainError> {
        let Data { points, domain, .. } = &self.data;
        let unit = domain.to_unit(inputs);
        let latents: Vec<_> =
            self.regions.iter().map(|region| region.regression.predict(&unit)).collect();
        let mut field =
            DMatrix::from_fn(unit.nrows(), points.len(), |_, point| points[point].low.into());
        let decode = |decoders: Vec<Decoder>| -> Vec<_> {
            let pairs = decoders.into_iter().zip(&latents);
            pairs.map(|(decoder, latents)| (decoder.decode(latents), decoder.points)).collect()
        };
        for (values, points) in self.stream_decoders(context, decode)?.into_iter().flatten() {
            for (point, values) in points.iter().zip(values.column_iter()) {
                field.set_column(point.index as usize, &values);
            }
        }
        Ok(field)
    }
}
