//! From a graph to a blob. `nirom_shared` defines the layout.

use std::ops::Range;

use bytemuck::{Pod, cast};
use nirom_shared::{
    self as format, FIRST_VERSION, FORMAT_VERSION, Header, List, Payload, Shape, Span, checksum,
    layer::{Activation, PANEL},
};
use serde::Serialize;

use super::{
    Claim, Description, Graph, GraphError, Layer, Program, Register, RowScales, Sections, Stage,
    Tile, Warp, Weights, require,
};
use crate::Blob;

impl Graph {
    /// Packs the graph into a blob. Each tile is freed once packed, which halves the peak memory.
    ///
    /// This refuses what the format cannot express. [`Blob::load`] checks the rest: that registers
    /// are written before they are read, that tiles hold every point, and that floats are finite.
    pub fn encode(self) -> Result<Blob, GraphError> {
        let Self { description, field, std_dev, sections } = self;
        let mut arena = ArenaWriter::default();
        let field = arena.program(field)?;
        let std_dev = std_dev.map(|program| arena.program(program)).transpose()?;
        let ranges = arena.store(&Vec::from_iter(description.inputs.iter().map(|x| x.valid)));
        let sections = arena.sections(&sections)?;
        // The runtime reads a short panel as if it were full.
        arena.store(&[0_u32; PANEL]);

        let [inputs, fields, notes] = lists(&description)?;
        let payload = Payload {
            ranges,
            field: field.record(),
            std_dev: std_dev.as_ref().map(PackedProgram::record),
            inputs: List::new(&inputs),
            fields: List::new(&fields),
            notes: List::new(&notes),
        };
        let (inputs, outputs) = (description.inputs.len(), description.points());
        seal(Shape { inputs, outputs, scratch: arena.scratch }, &payload, &sections, arena.words)
    }
}

impl Program {
    /// The bytes that its weights take in a blob.
    pub fn weight_bytes(&self) -> Result<usize, GraphError> {
        let mut arena = ArenaWriter::default();
        arena.program(self.clone())?;
        Ok(size_of_val(&arena.words[..]))
    }
}

/// Puts the header, the payload and any sections before the arena, and the checksum after it.
fn seal(
    shape: Shape,
    payload: &Payload,
    sections: &[u8],
    mut arena: Vec<u32>,
) -> Result<Blob, GraphError> {
    let (mut payload, mut version) = (postcard_list([payload]), FIRST_VERSION);
    if !sections.is_empty() {
        payload.extend(postcard_list([List::<format::Section>::new(sections)]));
        version = FORMAT_VERSION;
    }
    payload.resize(payload.len().next_multiple_of(4), 0);
    let blob_bytes = Header::BYTES + payload.len() + size_of_val(&arena[..]) + size_of::<u32>();
    let header = Header { shape, payload_bytes: payload.len(), blob_bytes };
    let header = header.words_of_version(version).ok_or(GraphError::TooLarge)?;
    arena.splice(..0, header.into_iter().chain(words(&payload)));
    arena.push(checksum(bytemuck::cast_slice(&arena)));
    Ok(Blob::from_words(arena))
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}

fn postcard_list<T: Serialize>(items: impl IntoIterator<Item = T>) -> Vec<u8> {
    let append = |bytes, item| postcard::to_extend(&item, bytes).expect("a Vec takes any length");
    items.into_iter().fold(Vec::new(), append)
}

/// The payload's lists of inputs, fields and notes.
fn lists(description: &Description) -> Result<[Vec<u8>; 3], GraphError> {
    let Description { inputs, fields, notes } = description;
    require(
        fields.iter().all(|field| field.shape.len() <= format::MAX_AXES),
        "a field has at most eight axes",
    )?;
    let inputs = inputs.iter().map(|x| format::Input { name: &x.name, trained: x.trained });
    let fields = fields.iter().map(|field| format::Field {
        name: &field.name,
        shape: field.shape.iter().copied().collect(),
    });
    let notes = notes.iter().map(|notes| format::Notes {
        family: &notes.family,
        runs: notes.runs,
        fitted_nrmse: notes.fitted_nrmse,
        expected_nrmse: notes.expected_nrmse,
        spectrum: &notes.spectrum,
        fingerprints: bytemuck::cast_slice(&notes.fingerprints),
    });
    Ok([postcard_list(inputs), postcard_list(fields), postcard_list(notes)])
}

fn claim_item(claim: &Claim) -> Vec<u8> {
    let worst_runs = postcard_list(claim.worst_runs.iter().map(|worst| format::WorstRun {
        run: worst.run,
        file: &worst.file,
        largest_error: worst.largest_error,
    }));
    let Claim { expected_nrmse, largest_error, .. } = *claim;
    postcard_list([format::Claim {
        expected_nrmse,
        largest_error,
        worst_runs: List::new(&worst_runs),
    }])
}

/// A program whose weights are in the arena.
struct PackedProgram {
    registers: u32,
    stages: Vec<u8>,
    tiles: Span,
}

impl PackedProgram {
    fn record(&self) -> format::Program<'_> {
        let Self { registers, tiles, .. } = *self;
        format::Program { registers, stages: List::new(&self.stages), tiles }
    }
}

#[derive(Default)]
struct ArenaWriter {
    words: Vec<u32>,
    /// The most words of work area that a step of the current program needs.
    work: usize,
    /// The most registers and work area that a program needs.
    scratch: usize,
}

fn short(register: Register) -> Result<u16, GraphError> {
    register.index().try_into().map_err(|_| GraphError::TooManyRegisters(register.index() + 1))
}

/// The word that holds both a [`tagged`](super::tagged) value and its index.
fn tagged_word(value: f32, index: u16) -> Result<u32, GraphError> {
    require(value.to_bits() as u16 == index, "gains and row scales are tagged with their index")?;
    Ok(value.to_bits())
}

impl ArenaWriter {
    fn store<T: Pod>(&mut self, records: &[T]) -> Span {
        let at = self.words.len() as u32;
        self.words.extend(words(bytemuck::cast_slice(records)));
        Span { at, count: records.len() as u32 }
    }

    fn program(&mut self, program: Program) -> Result<PackedProgram, GraphError> {
        let coordinates = program.next_register();
        let rank = program.tiles.iter().map(|tile| tile.mix.rows).max().unwrap_or(0);
        let registers = coordinates.index() + rank;
        if registers > 1 << 16 {
            return Err(GraphError::TooManyRegisters(registers));
        }
        let (mut to, mut stages, mut tiles) = (Register::input(program.inputs), vec![], vec![]);
        for stage in program.stages {
            stages.push(self.stage(&stage, to.index() as u32, program.inputs)?);
            to = to + stage.outputs();
        }
        for tile in program.tiles {
            self.tile(&tile, short(coordinates)?, &mut tiles)?;
        }
        self.scratch = self.scratch.max(registers + std::mem::take(&mut self.work));
        let (registers, stages) = (registers as u32, postcard_list(stages));
        Ok(PackedProgram { registers, stages, tiles: self.store(&tiles) })
    }

    fn stage(
        &mut self,
        stage: &Stage,
        to: u32,
        inputs: usize,
    ) -> Result<format::Stage, GraphError> {
        Ok(match stage {
            Stage::Warps(warps) => format::Stage::Warp { to, warps: self.warps(warps)? },
            Stage::Products(products) => {
                let record = |&[a, b]: &[Register; 2]| Ok(format::Product([short(a)?, short(b)?]));
                let records: Result<Vec<_>, _> = products.iter().map(record).collect();
                format::Stage::Products { to, products: self.store(&records?) }
            }
            Stage::Kernel { from, shape, coordinates: g, factors: h } => {
                let whole = g.nrows().is_multiple_of(PANEL) && g.nrows() == h.nrows();
                require(whole, "kernel centres come in eights")?;
                let mut records: Vec<[f32; PANEL]> = Vec::new();
                for first in (0..g.nrows()).step_by(PANEL) {
                    let columns = g.column_iter().chain(h.column_iter());
                    records.extend(columns.map(|x| std::array::from_fn(|i| x[first + i])));
                }
                format::Stage::Kernel {
                    to,
                    from: short(*from)?.into(),
                    coordinates: g.ncols() as u32,
                    factors: h.ncols() as u32,
                    shape: *shape,
                    centres: self.store(&records),
                }
            }
            Stage::Dense(layer) => {
                format::Stage::Dense { to, layer: self.dense(layer)?, activation: layer.activation }
            }
            Stage::Variance { scales, runs, lower } => {
                let triangular = lower.iter().map(Vec::len).eq(1..=runs.nrows());
                let fits = triangular && scales.len() == inputs && runs.ncols() == inputs;
                require(fits, "a variance has a value for each input and a triangular factor")?;
                let at = self.store(scales).at;
                for (run, lower) in runs.row_iter().zip(lower) {
                    self.store(&Vec::from_iter(run.iter().copied()));
                    self.store(lower);
                }
                // The runtime solves for one f64 a run.
                self.work = self.work.max(2 * runs.nrows());
                format::Stage::Variance { to, runs: runs.nrows() as u32, at }
            }
        })
    }

    fn warps(&mut self, warps: &[Warp]) -> Result<Span, GraphError> {
        let record = |&Warp { source, degree, origin, slope, floor, gain, offset }| {
            let constants = [origin, slope, floor, gain, offset];
            Ok(format::Warp { source: short(source)?, degree, constants })
        };
        Ok(self.store(&warps.iter().map(record).collect::<Result<Vec<_>, _>>()?))
    }

    /// Stores the sections' records, and returns the items of their list.
    fn sections(&mut self, sections: &Sections) -> Result<Vec<u8>, GraphError> {
        let Sections { support, limits, claims } = sections;
        let support = support.as_ref().map(|support| {
            Ok(format::SupportSpans {
                warps: self.warps(&support.warps)?,
                quadratic: support.quadratic,
                weights: self.store(&support.weights),
                centre: self.store(&support.centre),
            })
        });
        let (support, limits) = (support.transpose()?, self.store(limits));
        let claims = Vec::from_iter(claims.iter().flat_map(claim_item));
        Ok(postcard_list(format::Sections { support, limits, claims: List::new(&claims) }.items()))
    }

    /// Adds a record for each window of the tile. They share its `mix` layer.
    fn tile(
        &mut self,
        tile: &Tile,
        coordinates: u16,
        records: &mut Vec<format::Tile>,
    ) -> Result<(), GraphError> {
        let Tile { mix, decode, points, origin } = tile;
        require(mix.activation == Activation::Identity, "a tile's mix has no activation")?;
        require(
            points.len() == decode.rows
                && points.first() >= Some(origin)
                && points.is_sorted_by(|a, b| a < b),
            "a tile has a point for each row, ascending from its origin",
        )?;
        let (mix, activation) = (self.dense(mix)?, decode.activation as u16);
        let target = |row: usize| (points[row] - origin) as u16;
        let mut first = 0;
        for window in points.chunk_by(|a, b| (a - origin) >> 16 == (b - origin) >> 16) {
            let decode = self.layer(decode, first..first + window.len(), target)?;
            let first_point = window[0] - u32::from(target(first));
            records.push(format::Tile { first_point, mix, decode, coordinates, activation });
            first += window.len();
        }
        Ok(())
    }

    /// A layer whose rows go to consecutive registers.
    fn dense(&mut self, layer: &Layer) -> Result<u32, GraphError> {
        self.layer(layer, 0..layer.rows, |row| row as u16)
    }

    /// Stores some rows of a layer, and returns their place in the arena.
    fn layer(
        &mut self,
        layer: &Layer,
        rows: Range<usize>,
        target: impl Fn(usize) -> u16,
    ) -> Result<u32, GraphError> {
        check_layer(layer)?;
        let header = layer.header(rows.len());
        self.work = self.work.max(header.work_words());
        let at = self.store(&[header]).at;
        for column in layer.columns() {
            self.words.push(tagged_word(column.gain, short(column.register)?)?);
        }
        let repeated = rows.clone().last().filter(|_| rows.len() % 2 == 1);
        for panel in Vec::from_iter(rows.chain(repeated)).chunks(PANEL) {
            self.panel(layer, panel, &target)?;
        }
        Ok(at)
    }

    /// Stores the strips of an even number of rows.
    fn panel(
        &mut self,
        layer: &Layer,
        rows: &[usize],
        target: impl Fn(usize) -> u16,
    ) -> Result<(), GraphError> {
        let (Layer { float, wide, narrow, scales, .. }, words) = (layer, &mut self.words);
        let row_pairs = rows.as_chunks::<2>().0;
        if let RowScales::PerRow(scales) = scales {
            for &row in rows {
                words.push(tagged_word(scales[row][0], target(row))?);
            }
            words.extend(rows.iter().map(|&row| scales[row][1].to_bits()));
        } else {
            words.extend(row_pairs.iter().map(|pair| cast::<_, u32>(pair.map(&target))));
        }
        for j in 0..float.columns.len() {
            words.extend(rows.iter().map(|&row| float.row(row)[j].to_bits()));
        }
        for j in (0..wide.columns.len()).step_by(2) {
            let pair = |row: &[i16]| cast::<_, u32>([row[j], row[j + 1]]);
            words.extend(rows.iter().map(|&row| pair(wide.row(row))));
        }
        for j in (0..narrow.columns.len()).step_by(2) {
            let square = |[a, b]: [&[i8]; 2]| cast::<_, u32>([a[j], b[j], a[j + 1], b[j + 1]]);
            words.extend(row_pairs.iter().map(|pair| square(pair.map(|row| narrow.row(row)))));
        }
        Ok(())
    }
}

fn check_layer(layer: &Layer) -> Result<(), GraphError> {
    fn fits<T>(weights: &Weights<T>, rows: usize, group: usize) -> bool {
        let columns = weights.columns.len();
        columns.is_multiple_of(group)
            && columns / group <= u16::MAX.into()
            && weights.values.len() == rows * columns
    }
    let Layer { rows, float, wide, narrow, scales, activation } = layer;
    require(
        fits(float, *rows, 1) && fits(wide, *rows, 2) && fits(narrow, *rows, 2),
        "a layer has a weight for each row and column, and integer columns in pairs",
    )?;
    let fixed = *activation == Activation::FixedExp2;
    let suited = match scales {
        RowScales::PerRow(scales) => !fixed && scales.len() == *rows,
        RowScales::Shared { scale, .. } => !fixed && scale.to_bits() != 0,
        RowScales::Fixed { scale, .. } => fixed && scale.is_valid(),
    };
    require(suited, "a layer's scales suit its rows and its activation")
}
