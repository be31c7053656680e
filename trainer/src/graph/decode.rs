//! From a loaded blob to its graph.

use bytemuck::{Pod, cast};
use nalgebra::DMatrix;
use nirom_runtime::Model;
use nirom_shared::{
    self as format, Arena, ExactVariance, MISSING, Span,
    layer::{self as packed, Activation, FixedScale, PANEL, Scaled},
};

use super::{
    Claim, Column, Description, Field, Graph, GraphError, Input, Layer, Notes, Program, Register,
    RowScales, Sections, Stage, Support, Tile, Warp, Weights, WorstRun, require,
};

const LOADED: &str = "loading checked every record";

impl Graph {
    /// The graph of a model.
    ///
    /// The format lets a program write a register twice, and a graph does not. The compiler never
    /// does so, and every blob that it writes is given back by [`Self::encode`].
    pub fn decode(model: &Model) -> Result<Self, GraphError> {
        let (blob, inputs) = (model.blob(), model.shape().inputs);
        let decode = |record| program(blob.arena, record, inputs);
        Ok(Self {
            description: Description::of(model),
            field: decode(&blob.payload.field)?,
            std_dev: blob.payload.std_dev.as_ref().map(decode).transpose()?,
            sections: Sections::of(model),
        })
    }
}

impl Description {
    /// The description of a model, for which no weights are unpacked.
    pub fn of(model: &Model) -> Self {
        let inputs = model.inputs().zip(model.ranges()).map(|(input, &valid)| Input {
            name: input.name.into(),
            trained: input.trained,
            valid,
        });
        let fields = model
            .fields()
            .map(|(field, _)| Field { name: field.name.into(), shape: field.shape.to_vec() });
        let notes = model.notes().map(|notes| Notes {
            family: notes.family.into(),
            runs: notes.runs,
            fitted_nrmse: notes.fitted_nrmse,
            expected_nrmse: notes.expected_nrmse,
            spectrum: notes.spectrum.into(),
            fingerprints: notes.fingerprints.as_chunks::<4>().0.iter().map(|&x| cast(x)).collect(),
        });
        Self { inputs: inputs.collect(), fields: fields.collect(), notes }
    }
}

impl Sections {
    /// The sections of a model.
    pub fn of(model: &Model) -> Self {
        let support = model.support().map(|support| Support {
            warps: support.warps().iter().map(Warp::from).collect(),
            quadratic: support.is_quadratic(),
            weights: support.weights().into(),
            centre: support.centre().into(),
        });
        let worst_run = |format::WorstRun { run, file, largest_error }| WorstRun {
            run,
            file: file.into(),
            largest_error,
        };
        let claim = |format::Claim { expected_nrmse, largest_error, worst_runs }| Claim {
            expected_nrmse,
            largest_error,
            worst_runs: worst_runs.iter().map(worst_run).collect(),
        };
        let claims = model.blob().sections.claims.iter().map(claim).collect();
        let names =
            |&input: &u8| (input, model.categories(input.into()).map(String::from).collect());
        let categories = model.blob().sections.categories.inputs.iter().map(names).collect();
        Self { support, limits: model.limits().into(), claims, categories }
    }
}

/// The points of a model's [missing](Tile::missing) tiles, ascending. No other weights are unpacked.
pub fn missing_points(model: &Model) -> Vec<usize> {
    let (arena, mut points) = (model.blob().arena, Vec::new());
    for tile in records::<format::Tile>(arena, model.blob().payload.field.tiles) {
        let is_missing =
            packed::Layer::view(arena, tile.decode).expect(LOADED).header.offset == MISSING;
        if is_missing && tile.activation == Activation::Identity as u16 {
            let targets = layer(arena, tile.decode, Activation::Identity).1;
            points.extend(targets.iter().map(|&to| tile.first_point as usize + usize::from(to)));
        }
    }
    points.sort_unstable();
    points
}

impl From<&format::Warp> for Warp {
    fn from(&format::Warp { source, degree, constants }: &format::Warp) -> Self {
        let [origin, slope, floor, gain, offset] = constants;
        Self { source: register(source), degree, origin, slope, floor, gain, offset }
    }
}

fn records<T: Pod>(arena: Arena<'_>, span: Span) -> &[T] {
    arena.records(span).expect(LOADED)
}

fn register(index: u16) -> Register {
    Register::at(index.into())
}

fn program(arena: Arena, record: &format::Program, inputs: usize) -> Result<Program, GraphError> {
    const WRITTEN_ONCE: &str = "each register is written once";
    let (mut program, mut next) = (Program::new(inputs), Register::input(inputs));
    for record in record.stages.iter() {
        let (to, stage) = stage(arena, record, inputs);
        require(to as usize == next.index(), WRITTEN_ONCE)?;
        next = next + stage.outputs();
        program.stages.push(stage);
    }
    let tiles: &[format::Tile] = records(arena, record.tiles);
    require(tiles.iter().all(|tile| register(tile.coordinates) == next), WRITTEN_ONCE)?;
    for windows in tiles.chunk_by(|a, b| a.mix == b.mix) {
        program.tiles.push(tile(arena, windows, next)?);
    }
    Ok(program)
}

/// A stage, after the first register that it writes.
fn stage(arena: Arena, record: format::Stage, inputs: usize) -> (u32, Stage) {
    match record {
        format::Stage::Warp { to, warps } => {
            (to, Stage::Warps(records(arena, warps).iter().map(Warp::from).collect()))
        }
        format::Stage::Products { to, products } => {
            let products = records::<format::Product>(arena, products).iter();
            (to, Stage::Products(products.map(|product| product.0.map(register)).collect()))
        }
        format::Stage::Kernel { to, from, coordinates, factors, shape, centres } => {
            let (g, h) = (coordinates as usize, factors as usize);
            let centres: &[[f32; PANEL]] = records(arena, centres);
            let columns = |first: usize, count: usize| {
                DMatrix::from_fn(centres.len() / (g + h) * PANEL, count, |i, j| {
                    centres[i / PANEL * (g + h) + first + j][i % PANEL]
                })
            };
            let (from, coordinates) = (Register::at(from as usize), columns(0, g));
            (to, Stage::Kernel { from, shape, coordinates, factors: columns(g, h) })
        }
        format::Stage::Dense { to, layer: at, activation } => {
            (to, Stage::Dense(layer(arena, at, activation).0))
        }
        format::Stage::Variance { to, runs, at } => {
            let record = ExactVariance::view(arena, at, runs, inputs as u32).expect(LOADED);
            let mut values = record.scales.iter().chain(record.rows).map(|&x| cast::<_, f64>(x));
            let scales = values.by_ref().take(inputs).collect();
            let (mut centres, mut lower) = (Vec::new(), Vec::new());
            for run in 0..runs as usize {
                centres.extend(values.by_ref().take(inputs));
                lower.push(values.by_ref().take(run + 1).collect());
            }
            let runs = DMatrix::from_row_slice(lower.len(), inputs, &centres);
            (to, Stage::Variance { scales, runs, lower })
        }
    }
}

/// The tile whose windows have these records, and whose coordinates start at this register.
fn tile(arena: Arena, windows: &[format::Tile], coordinates: Register) -> Result<Tile, GraphError> {
    let mut tile = Tile::default();
    for window in windows {
        let activation = Activation::from_code(window.activation).expect(LOADED);
        let (decode, targets) = layer(arena, window.decode, activation);
        let origin = window.first_point % (1 << 16);
        let continues = |&last: &u32| {
            last < window.first_point && origin == tile.origin && decode.has_form_of(&tile.decode)
        };
        require(
            tile.points.last().is_none_or(continues),
            "a tile's windows are parts of one layer",
        )?;
        let points = targets.into_iter().map(|to| window.first_point + u32::from(to)).collect();
        tile.append(Tile { mix: Layer::default(), decode, points, origin });
    }
    tile.mix = layer(arena, windows[0].mix, Activation::Identity).0;
    let reads_below = |layer: &Layer, end| layer.columns().all(|column| column.register < end);
    require(
        reads_below(&tile.mix, coordinates)
            && reads_below(&tile.decode, coordinates + tile.mix.rows),
        "no tile reads another's coordinates",
    )?;
    Ok(tile)
}

/// A layer, and each row's target.
fn layer(arena: Arena, at: u32, activation: Activation) -> (Layer, Vec<u16>) {
    let packed = packed::Layer::view(arena, at).expect(LOADED);
    let header = packed.header;
    let (float, integer) = packed.columns.split_at(header.float_columns.into());
    let (wide, narrow) = integer.split_at(2 * usize::from(header.wide_pairs));
    let scales = if activation == Activation::FixedExp2 {
        RowScales::Fixed { scale: FixedScale::from_bits(header.scale), offset: header.offset }
    } else if header.shares_scale() {
        RowScales::Shared { scale: cast(header.scale), offset: cast(header.offset) }
    } else {
        RowScales::PerRow(Vec::new())
    };
    let (float, wide, narrow) = (no_rows(float), no_rows(wide), no_rows(narrow));
    let mut layer = Layer { rows: 0, float, wide, narrow, scales, activation };
    let mut targets = Vec::new();
    for row in 0..header.rows() {
        // Where the last row is repeated, the runtime keeps the value of the second.
        if row + 2 != header.rows() || packed.target(row) != packed.target(row + 1) {
            let (height, strips) = packed.panel(row / PANEL).expect(LOADED);
            push_row(&mut layer, strips, height, row % PANEL);
            targets.push(packed.target(row).expect(LOADED));
        }
    }
    (layer, targets)
}

fn no_rows<T>(columns: &[Scaled]) -> Weights<T> {
    let column = |word: &Scaled| Column { register: register(word.index()), gain: word.scale() };
    Weights { columns: columns.iter().map(column).collect(), values: Vec::new() }
}

/// Adds one row of a panel of this `height`.
fn push_row(layer: &mut Layer, mut strips: &[u32], height: usize, row: usize) {
    let mut strip = |words: usize| strips.split_off(..words).expect(LOADED);
    match &mut layer.scales {
        RowScales::PerRow(scales) => scales.push(cast([strip(height)[row], strip(height)[row]])),
        _ => _ = strip(height / 2),
    }
    for _ in &layer.float.columns {
        layer.float.values.push(cast(strip(height)[row]));
    }
    for _ in 0..layer.wide.columns.len() / 2 {
        layer.wide.values.extend(cast::<_, [i16; 2]>(strip(height)[row]));
    }
    for _ in 0..layer.narrow.columns.len() / 2 {
        let square: [i8; 4] = cast(strip(height / 2)[row / 2]);
        layer.narrow.values.extend([square[row % 2], square[2 + row % 2]]);
    }
    layer.rows += 1;
}
