//! Laying out programs and weights, and sealing them into a blob.

use bytemuck::Pod;
use nirom_shared::{
    Field, Header, Input, List, Notes, Payload, Product, Program, Shape, Span, Stage, Tile, Warp,
    checksum,
    layer::{Activation, LayerHeader, PANEL},
};
use serde::Serialize;

use super::layer::Encoded;
use crate::{Blob, TrainError};

/// The register that holds 1.
pub const ONE: u16 = 0;

/// The register of an input.
pub fn input_register(input: usize) -> u16 {
    1 + input as u16
}

/// A program under construction, and the arena that it adds to.
#[derive(Clone, Default)]
pub struct Builder {
    arena: Vec<u32>,
    stages: Vec<Stage>,
    tiles: Vec<Tile>,
    registers: usize,
    /// The most coordinates of a tile. They share the registers after all others.
    coordinates: usize,
    work: usize,
    /// Programs that are finished: stages, tiles and registers.
    programs: Vec<(Vec<u8>, Span, u32)>,
    scratch: usize,
    inputs: usize,
}

/// What a blob says of itself.
pub struct Description<'a> {
    pub ranges: Vec<[f32; 2]>,
    pub inputs: Vec<Input<'a>>,
    pub fields: Vec<Field<'a>>,
    pub notes: Option<Notes<'a>>,
}

fn encode<T: Serialize>(items: &[T]) -> Vec<u8> {
    let append = |bytes, item| postcard::to_extend(item, bytes).expect("a Vec takes any length");
    items.iter().fold(Vec::new(), append)
}

impl Builder {
    pub fn new(inputs: usize) -> Self {
        Self { inputs, registers: 1 + inputs, ..Self::default() }
    }

    /// Appends records to the arena.
    pub fn store<T: Pod>(&mut self, records: &[T]) -> Span {
        let at = self.arena.len() as u32;
        let words = bytemuck::cast_slice::<T, u8>(records).as_chunks().0;
        self.arena.extend(words.iter().map(|&word| u32::from_le_bytes(word)));
        Span { at, count: records.len() as u32 }
    }

    /// The bytes of the weights so far.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.arena[..])
    }

    /// The first register that no stage has written.
    pub fn next_register(&self) -> u16 {
        self.registers as u16
    }

    /// Adds a stage that writes `count` new registers, and returns the first.
    pub fn stage(&mut self, count: usize, stage: impl FnOnce(u32) -> Stage) -> u16 {
        let first = self.next_register();
        if count > 0 {
            self.stages.push(stage(self.registers as u32));
            self.registers += count;
        }
        first
    }

    pub fn warps(&mut self, warps: &[Warp]) -> u16 {
        let count = warps.iter().map(|warp| usize::from(warp.degree)).sum();
        let warps = self.store(warps);
        self.stage(count, |to| Stage::Warp { to, warps })
    }

    pub fn products(&mut self, products: &[Product]) -> u16 {
        let products = self.store(products);
        self.stage(products.count as usize, |to| Stage::Products { to, products })
    }

    pub fn dense(&mut self, layer: &Encoded, activation: Activation) -> u16 {
        let at = self.layer(layer, 0..layer.rows());
        self.stage(layer.rows(), |to| Stage::Dense { to, layer: at, activation })
    }

    /// Notes that a stage needs this many words of work area.
    pub fn reserve_work(&mut self, words: usize) {
        self.work = self.work.max(words);
    }

    /// Adds a tile, after all stages. A target is 16 bits, so a tile ends with its points' window.
    pub fn tile(&mut self, mix: &Encoded, decode: &Encoded, activation: Activation) {
        if decode.rows() == 0 {
            return;
        }
        self.coordinates = self.coordinates.max(mix.rows());
        let (mix, coordinates) = (self.layer(mix, 0..mix.rows()), self.next_register());
        let mut first = 0;
        for window in decode.points.chunk_by(|a, b| a >> 16 == b >> 16) {
            let decode = self.layer(decode, first..first + window.len());
            let (first_point, activation) = (window[0] & !0xFFFF, activation as u16);
            self.tiles.push(Tile { first_point, mix, decode, coordinates, activation });
            first += window.len();
        }
    }

    fn layer(&mut self, layer: &Encoded, rows: std::ops::Range<usize>) -> u32 {
        let header = LayerHeader { row_pairs: rows.len().div_ceil(2) as u16, ..layer.header };
        self.reserve_work(header.work_words());
        let at = self.store(&[header]).at;
        self.store(&layer.columns);
        self.store(&layer.panels(rows));
        at
    }

    /// Ends the current program. The first predicts the field, and a second its error bars.
    pub fn end_program(&mut self) -> Result<(), TrainError> {
        let registers = self.registers + self.coordinates;
        if registers > 1 << 16 {
            return Err(TrainError::Compile(format!("it needs {registers} registers of 65,536")));
        }
        let tiles = std::mem::take(&mut self.tiles);
        let program = (encode(&self.stages), self.store(&tiles), registers as u32);
        self.programs.push(program);
        self.scratch = self.scratch.max(registers + self.work);
        self.stages.clear();
        (self.registers, self.coordinates, self.work) = (1 + self.inputs, 0, 0);
        Ok(())
    }

    pub fn seal(mut self, description: &Description) -> Result<Blob, TrainError> {
        let ranges = self.store(&description.ranges);
        self.store(&[0_u32; PANEL]);
        let mut programs = self.programs.iter().map(|(stages, tiles, registers)| Program {
            registers: *registers,
            stages: List::new(stages),
            tiles: *tiles,
        });
        let lists = (encode(&description.inputs), encode(&description.fields));
        let notes = encode(description.notes.as_slice());
        let mut payload = encode(&[Payload {
            ranges,
            field: programs.next().expect("the field's program comes first"),
            std_dev: programs.next(),
            inputs: List::new(&lists.0),
            fields: List::new(&lists.1),
            notes: List::new(&notes),
        }]);
        payload.resize(payload.len().next_multiple_of(4), 0);

        let outputs = description.fields.iter().map(Field::points).sum();
        let header = Header {
            shape: Shape { inputs: self.inputs, outputs, scratch: self.scratch },
            payload_bytes: payload.len(),
            blob_bytes: Header::BYTES + payload.len() + 4 * self.arena.len() + 4,
        };
        let too_large = || TrainError::Compile("it exceeds 4 GiB; set --flash lower".into());
        let mut words = header.words().ok_or_else(too_large)?.to_vec();
        words.extend(payload.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        self.arena.splice(..0, words);
        let mut words = self.arena;
        words.push(checksum(bytemuck::cast_slice(&words)));
        Ok(Blob::from_words(words))
    }
}
