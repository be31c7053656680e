//! From a graph to a blob. `nirom_shared` defines the layout.

use nirom_shared::{
    self as format, FIRST_VERSION, FORMAT_VERSION, Header, List, Payload, Shape, Span, checksum,
    layer::PANEL,
};
use serde::Serialize;

use super::{
    Claim, Description, Graph, GraphError, Program, Register, Sections, Stage, Warp,
    arena::{ArenaWriter, short, words},
    require,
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

impl ArenaWriter {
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
        let Sections { support, limits, claims, categories } = sections;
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
        let names = |names| postcard_list([List::<&str>::new(&postcard_list(names))]);
        let inputs = Vec::from_iter(categories.keys().copied());
        let names = Vec::from_iter(categories.values().flat_map(names));
        let categories = format::Categories { inputs: &inputs, names: List::new(&names) };
        let claims = List::new(&claims);
        Ok(postcard_list(format::Sections { support, limits, claims, categories }.items()))
    }
}
