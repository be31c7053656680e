//! What a blob holds and what it costs.

use nirom_runtime::Model;
use nirom_shared::{
    Arena, ExactVariance, Product, Program, Stage, Tile, Warp,
    layer::{Layer, PANEL},
};
use serde::Serialize;

use crate::graph::{Notes, Sections, WorstRun, missing_points};

/// A model's interface, expected error and cost, read from its blob.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The blob's format version.
    pub format_version: u32,
    /// `pod-gp` or `ae-nn`.
    pub family: String,
    /// The number of training runs.
    pub runs: u32,
    /// The inputs, in order.
    pub inputs: Vec<InputSummary>,
    /// The named fields, in order.
    pub fields: Vec<FieldSummary>,
    /// Whether the model refuses some inputs within the valid ranges, as no run lies near them.
    pub has_support: bool,
    /// The number of points, over all fields.
    pub points: usize,
    /// Whether the blob holds error bars.
    pub has_std_dev: bool,
    /// Validation NRMSE of the fit in f64.
    pub fitted_nrmse: f32,
    /// The same with the error of compilation added.
    pub expected_nrmse: f32,
    /// The blob's size.
    pub blob_bytes: usize,
    /// The size of the scratch buffer.
    pub scratch_bytes: usize,
    /// Multiply-adds for one whole field, without error bars.
    pub multiply_adds: usize,
    /// The cost of each kind of stage. Their bytes add up to the blob's.
    pub stages: Vec<StageCost>,
    /// The leading POD singular values, over the first.
    pub spectrum: Vec<f32>,
}

/// One input of a model.
#[derive(Clone, Debug, Serialize)]
pub struct InputSummary {
    /// Its name.
    pub name: String,
    /// Its range in the training runs.
    pub trained: [f32; 2],
    /// The range that prediction accepts.
    pub valid: [f32; 2],
    /// The names of its categories, in the order of their codes from 0. A number has none.
    pub categories: Vec<String>,
}

/// One named field of a model.
#[derive(Clone, Debug, Serialize)]
pub struct FieldSummary {
    /// Its name.
    pub name: String,
    /// Its axes, slowest first.
    pub shape: Vec<u32>,
    /// Where it starts in the model's output.
    pub first_point: usize,
    /// The number of its points that were missing in every run, and are NaN.
    pub missing_points: usize,
    /// The lowest and highest value that is ever predicted, where it has such a limit.
    pub limits: [Option<f32>; 2],
    /// The NRMSE to expect. A blob of format version 1 has none of the three claims.
    pub expected_nrmse: Option<f32>,
    /// The largest error to expect at any point, in the field's unit.
    pub largest_error: Option<f32>,
    /// The training runs that were predicted worst when held out, worst first.
    pub worst_runs: Vec<WorstRun>,
}

/// The cost of all the stages of one kind.
#[derive(Clone, Debug, Serialize)]
pub struct StageCost {
    /// The kind.
    pub name: &'static str,
    /// Their bytes in the blob.
    pub bytes: usize,
    /// Their multiply-adds for one whole field.
    pub multiply_adds: usize,
}

impl Summary {
    /// Summarises a loaded model.
    pub fn of(model: &Model) -> Self {
        let (blob, shape, notes) = (model.blob(), model.shape(), model.notes());
        let costs = |program| program_costs(blob.arena, program, shape.inputs);
        let mut stages = costs(&blob.payload.field);
        let multiply_adds = stages.iter().map(|stage| stage.multiply_adds).sum();
        if let Some(std_dev) = blob.payload.std_dev.as_ref().map(costs) {
            stages.push(StageCost {
                name: "error bars",
                bytes: std_dev.iter().map(|stage| stage.bytes).sum(),
                multiply_adds: std_dev.iter().map(|stage| stage.multiply_adds).sum(),
            });
        }
        let Sections { support, limits, claims, .. } = Sections::of(model);
        stages.extend(support.as_ref().map(|support| StageCost {
            name: "support",
            bytes: size_of_val(&support.weights[..])
                + size_of_val(&support.centre[..])
                + support.warps.len() * size_of::<Warp>(),
            multiply_adds: support.weights.len(),
        }));
        let listed = stages.iter().map(|stage| stage.bytes).sum();
        let bytes = blob.header.blob_bytes.saturating_sub(listed);
        stages.push(StageCost { name: "header and names", bytes, multiply_adds: 0 });

        let missing = missing_points(model);
        let inputs = model.inputs().zip(model.ranges()).enumerate();
        let inputs = inputs.map(|(index, (input, &valid))| InputSummary {
            categories: model.categories(index).map(String::from).collect(),
            name: input.name.into(),
            trained: input.trained,
            valid,
        });
        let fields = model.fields().enumerate().map(|(index, (field, points))| {
            let (claim, limit) = (
                claims.get(index),
                limits.iter().find(|limit| limit.first as usize == points.start),
            );
            let end = |end: Option<f32>| end.filter(|end| end.abs() < f32::MAX);
            FieldSummary {
                name: field.name.into(),
                shape: field.shape.to_vec(),
                first_point: points.start,
                missing_points: missing.iter().filter(|point| points.contains(point)).count(),
                limits: [end(limit.map(|limit| limit.low)), end(limit.map(|limit| limit.high))],
                expected_nrmse: claim.map(|claim| claim.expected_nrmse),
                largest_error: claim.map(|claim| claim.largest_error),
                worst_runs: claim.map_or(Vec::new(), |claim| claim.worst_runs.clone()),
            }
        });
        let spectrum = notes.iter().flat_map(|notes| notes.spectrum);
        Self {
            format_version: blob.version,
            family: notes.map_or("unknown", |notes| notes.family).into(),
            runs: notes.map_or(0, |notes| notes.runs),
            inputs: inputs.collect(),
            fields: fields.collect(),
            has_support: support.is_some(),
            points: shape.outputs,
            has_std_dev: model.has_std_dev(),
            fitted_nrmse: notes.map_or(f32::NAN, |notes| notes.fitted_nrmse),
            expected_nrmse: notes.map_or(f32::NAN, |notes| notes.expected_nrmse),
            blob_bytes: blob.header.blob_bytes,
            scratch_bytes: size_of::<f32>() * shape.scratch,
            multiply_adds,
            stages,
            spectrum: spectrum
                .map(|&b| 10_f32.powf(-f32::from(b) / Notes::SPECTRUM_STEPS))
                .collect(),
        }
    }
}

const LOADED: &str = "loading checked every record";

/// The records are read in place, since a graph of a large field would be a second copy of it.
fn program_costs(arena: Arena, program: &Program, inputs: usize) -> Vec<StageCost> {
    let mut costs: Vec<StageCost> = Vec::new();
    let mut add = |name, (bytes, multiply_adds)| {
        match costs.iter_mut().find(|cost| cost.name == name) {
            Some(cost) => {
                cost.bytes += bytes;
                cost.multiply_adds += multiply_adds;
            }
            None => costs.push(StageCost { name, bytes, multiply_adds }),
        };
    };
    let layer = |at| {
        let layer = Layer::view(arena, at).expect(LOADED);
        (layer.bytes(), layer.header.rows() * layer.header.columns())
    };
    for stage in program.stages.iter() {
        match stage {
            Stage::Warp { warps, .. } => {
                let warps: &[Warp] = arena.records(warps).expect(LOADED);
                let degrees = warps.iter().map(|warp| usize::from(warp.degree)).sum();
                add("input warps", (size_of_val(warps), degrees));
            }
            Stage::Products { products, .. } => {
                let products: &[Product] = arena.records(products).expect(LOADED);
                add("series terms", (size_of_val(products), products.len()));
            }
            Stage::Kernel { centres, .. } => {
                let centres = arena.records::<[f32; PANEL]>(centres).expect(LOADED).as_flattened();
                add("kernel centres", (size_of_val(centres), centres.len()));
            }
            Stage::Dense { layer: at, .. } => add("dense layers", layer(at)),
            Stage::Variance { runs, at, .. } => {
                let ExactVariance { scales, rows } =
                    ExactVariance::view(arena, at, runs, inputs as u32).expect(LOADED);
                add(
                    "exact variance",
                    (size_of_val(scales) + size_of_val(rows), scales.len() + rows.len()),
                );
            }
        }
    }
    let mut seen = std::collections::BTreeSet::new();
    for tile in arena.records::<Tile>(program.tiles).expect(LOADED) {
        // The windows of a large tile share this layer.
        let (bytes, multiply_adds) = layer(tile.mix);
        add("tile coordinates", (if seen.insert(tile.mix) { bytes } else { 0 }, multiply_adds));
        let (bytes, multiply_adds) = layer(tile.decode);
        add("tile bases", (bytes + size_of::<Tile>(), multiply_adds));
    }
    costs
}
