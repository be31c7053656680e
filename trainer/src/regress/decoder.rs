//! From latent values to the values of points, for a block of points at a time.

use nalgebra::DMatrix;
use nirom_linalg::{Stream, host};
use nirom_study::StudyError;

use super::{HeldOut, HeldOutRow, Region, Surrogate};
use crate::{
    TrainError,
    context::Context,
    data::{Block, Point},
    reduce::Standardised,
    subsample::subsample,
    validate::{residuals, root_mean_squares},
    work_limits::{RESIDUAL_ROWS, RESIDUAL_VALUES},
};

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
    /// The held-out predictions that `residuals` has.
    pub rows: Vec<HeldOutRow>,
    /// Rows × points: held-out errors over each point's error scale.
    pub residuals: DMatrix<f64>,
    /// Each point's NRMSE by [`Region::left_out`].
    pub left_out_errors: Option<Vec<f64>>,
}

/// The rows of one region that are decoded at every point.
struct Thinned {
    held_out: HeldOut,
    /// The runs of those rows, and then of the rows of `left_out`.
    runs: Vec<usize>,
    left_out: Option<DMatrix<f64>>,
}

impl Thinned {
    fn new(region: &Region, most: usize) -> Self {
        let held_out = region.held_out.thinned(most, &region.coefficients);
        let alone = subsample(region.left_out.as_ref().map_or(0, DMatrix::nrows), most);
        let left_out = region.left_out.as_ref().map(|latents| latents.select_rows(&alone));
        Self {
            runs: held_out.rows.iter().map(|own| own.row.run).chain(alone).collect(),
            held_out,
            left_out,
        }
    }
}

impl Decoder {
    /// The field (rows × points) for latent values (rows × latent values), before any limits.
    pub fn decode(&self, latents: &DMatrix<f64>) -> DMatrix<f64> {
        self.scaling.restore(host::mul_tr(latents, &self.weights))
    }

    /// The same for the points at some `places`.
    pub fn decode_points(&self, places: &[usize], latents: &DMatrix<f64>) -> DMatrix<f64> {
        let pick = |all: &[f64]| places.iter().map(|&place| all[place]).collect();
        let Standardised { transform, means, scales, .. } = &self.scaling;
        let scaling = Standardised {
            transform: *transform,
            values: DMatrix::default(),
            means: pick(means),
            scales: pick(scales),
        };
        scaling.restore(host::mul_tr(latents, &self.weights.select_rows(places)))
    }
}

/// What is kept of one region's points in a block while their values are projected.
struct Pending {
    scaling: Standardised,
    slopes: Vec<f64>,
    /// In the [`Thinned::runs`].
    truth: Block,
}

impl Surrogate {
    /// The decoder of each region's points in a block.
    pub fn decoders(&self, block: &Block, context: &Context) -> Result<Vec<Decoder>, TrainError> {
        let (runs, points) = block.values.shape();
        let stream = Stream { runs, points, regions: self.regions.len(), blocks: 1 };
        Ok(self.project(stream, context, |_| Ok(block.clone()), |decoders| decoders)?.remove(0))
    }

    /// `work` on the decoders of every block of the study, in order.
    pub fn stream_decoders<R: Send>(
        &self,
        context: &Context,
        work: impl Fn(Vec<Decoder>) -> R + Sync,
    ) -> Result<Vec<R>, TrainError> {
        self.project(
            self.data.stream(self.regions.len()),
            context,
            |block| self.data.block(block),
            work,
        )
    }

    /// The field (rows × points) for latent values, within its limits.
    pub fn decode(&self, decoder: &Decoder, latents: &DMatrix<f64>) -> DMatrix<f64> {
        let mut values = decoder.decode(latents);
        for (mut column, point) in values.column_iter_mut().zip(&decoder.points) {
            let [low, high] = self.data.limits[self.data.field_of(point)].ends.map(f64::from);
            column.apply(|value| *value = value.clamp(low, high));
        }
        values
    }

    fn project<R: Send>(
        &self,
        stream: Stream,
        context: &Context,
        read: impl Fn(usize) -> Result<Block, StudyError> + Sync,
        work: impl Fn(Vec<Decoder>) -> R + Sync,
    ) -> Result<Vec<R>, TrainError> {
        let most =
            (RESIDUAL_VALUES / self.membership.len()).clamp(RESIDUAL_ROWS[0], RESIDUAL_ROWS[1]);
        let held_out = Vec::from_iter(self.regions.iter().map(|region| Thinned::new(region, most)));
        let projectors: Vec<_> =
            self.regions.iter().map(|region| region.projector.clone()).collect();
        let produce = |block| {
            context.check()?;
            let region_of = |point: &Point| self.membership[point.index as usize].into();
            let shares = read(block)?.split(self.regions.len(), region_of).into_iter();
            Ok(shares
                .zip(&self.regions)
                .zip(&held_out)
                .map(|((own, region), rows)| standardise(own, region, rows))
                .unzip())
        };
        context.device.project(stream, &projectors, produce, |pending: Vec<Pending>, weights| {
            let regions = pending.into_iter().zip(weights).zip(&held_out);
            work(
                regions
                    .map(|((pending, weights), held_out)| self.decoder(pending, weights, held_out))
                    .collect(),
            )
        })
    }

    fn decoder(
        &self,
        Pending { scaling, slopes, truth }: Pending,
        weights: DMatrix<f64>,
        thinned: &Thinned,
    ) -> Decoder {
        let sensitivities = (slopes.iter().zip(&truth.points).zip(&scaling.scales))
            .map(|((slope, point), scale)| slope * scale / point.error_scale())
            .collect();
        let (points, rows) = (truth.points.clone(), thinned.held_out.rows.clone());
        let decoder = Decoder {
            points,
            scaling,
            weights,
            sensitivities,
            rows,
            residuals: DMatrix::default(),
            left_out_errors: None,
        };
        let residuals_from = |first: usize, latents: &DMatrix<f64>| {
            residuals(
                self.decode(&decoder, latents),
                &Vec::from_iter(first..first + latents.nrows()),
                &truth,
            )
        };
        let left_out =
            thinned.left_out.as_ref().map(|latents| residuals_from(decoder.rows.len(), latents));
        Decoder {
            residuals: residuals_from(0, &thinned.held_out.latents),
            left_out_errors: left_out.as_ref().map(root_mean_squares),
            ..decoder
        }
    }
}

/// The standardised values of one region's points, and what else their decoder needs of them.
fn standardise(block: Block, region: &Region, thinned: &Thinned) -> (DMatrix<f64>, Pending) {
    let columns = block.values.as_slice().chunks(block.values.nrows());
    let slopes = columns.map(|values| region.transform.slope(values)).collect();
    let truth = block.select_runs(&thinned.runs);
    let mut scaling = Standardised::in_place(block, region.transform);
    (std::mem::take(&mut scaling.values), Pending { scaling, slopes, truth })
}
