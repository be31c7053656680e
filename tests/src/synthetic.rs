//! Valid blobs with random weights, which hold arrangements that training may never choose.

use bytemuck::Pod;
use nirom::Blob;
use nirom_shared::{
    Field, Header, Input, KernelShape, List, Payload, Product, Program, Shape, Span, Stage, Tile,
    Warp, checksum,
    layer::{Activation, FixedScale, LayerHeader, PANEL, Scaled},
};
use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

const INPUTS: usize = 3;

/// Every activation.
pub fn activations() -> impl Iterator<Item = Activation> {
    (0..).map_while(Activation::from_code)
}

/// A model of `points` points with every kind of stage, and error bars of the same make.
pub fn blob(seed: u64, points: usize) -> Blob {
    write(seed, points, None)
}

/// The same, with these numbers of `f32`, `i16` and `i8` columns wherever a layer can have them.
pub fn with_columns(seed: u64, points: usize, columns: [u16; 3]) -> Blob {
    write(seed, points, Some(columns))
}

fn write(seed: u64, points: usize, columns: Option<[u16; 3]>) -> Blob {
    let random = ChaCha8Rng::seed_from_u64(seed);
    let mut writer =
        Writer { random, columns, arena: Vec::new(), registers: 0, scratch: 0, work: 0 };
    let ranges = writer.push(&[[-1.0_f32, 1.0]; INPUTS]);
    let programs = [writer.program(points), writer.program(points)];
    writer.arena.extend([0; PANEL]);

    let [field, std_dev] = programs.each_ref().map(|(registers, stages, tiles)| Program {
        registers: *registers,
        stages: List::new(stages),
        tiles: *tiles,
    });
    let inputs = encode(&["a", "b", "c"].map(|name| Input { name, trained: [-0.9, 0.9] }));
    let fields = encode(&[Field { name: "y", shape: [points as u32].into_iter().collect() }]);
    let (inputs, fields, notes) = (List::new(&inputs), List::new(&fields), List::new(&[]));
    let mut payload =
        encode(&[Payload { ranges, field, std_dev: Some(std_dev), inputs, fields, notes }]);
    payload.resize(payload.len().next_multiple_of(4), 0);
    let header = Header {
        shape: Shape { inputs: INPUTS, outputs: points, scratch: writer.scratch },
        payload_bytes: payload.len(),
        blob_bytes: Header::BYTES + payload.len() + 4 * writer.arena.len() + 4,
    };
    let header = header.words().expect("the blob is small");
    let parts =
        [bytemuck::bytes_of(&header), &payload, bytemuck::cast_slice(&writer.arena), &[0; 4]];
    with_checksum(parts.concat())
}

/// These bytes, with the last four replaced by the checksum of the others.
pub fn with_checksum(mut bytes: Vec<u8>) -> Blob {
    let (body, stored) = bytes.split_last_chunk_mut().expect("there is room for a checksum");
    *stored = checksum(body).to_le_bytes();
    Blob::from_bytes(&bytes)
}

/// Rows of valid inputs for a blob: the two extreme corners, then random ones.
pub fn inputs(blob: &Blob, rows: usize) -> Vec<Vec<f32>> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let ranges = blob.load().expect("the blob is valid").ranges();
    let mut value = |row: usize, range: &[f32; 2]| match range.get(row) {
        Some(&corner) => corner,
        None => random.random_range(range[0]..=range[1]),
    };
    (0..rows).map(|row| ranges.iter().map(|range| value(row, range)).collect()).collect()
}

fn encode<T: serde::Serialize>(items: &[T]) -> Vec<u8> {
    items.iter().flat_map(|item| postcard::to_allocvec(item).expect("the schema encodes")).collect()
}

struct Writer {
    random: ChaCha8Rng,
    columns: Option<[u16; 3]>,
    arena: Vec<u32>,
    /// Registers written so far, and the largest work area, of the program in hand.
    registers: u32,
    work: usize,
    scratch: usize,
}

impl Writer {
    fn push<T: Pod>(&mut self, records: &[T]) -> Span {
        let at = self.arena.len() as u32;
        let words = bytemuck::cast_slice(records).as_chunks().0;
        self.arena.extend(words.iter().map(|&word| u32::from_le_bytes(word)));
        Span { at, count: records.len() as u32 }
    }

    fn claim(&mut self, count: usize) -> u32 {
        self.registers += count as u32;
        self.registers - count as u32
    }

    fn unit(&mut self) -> f32 {
        self.random.random_range(-1.0..1.0)
    }

    /// The register count, encoded stages and tiles of a program.
    fn program(&mut self, points: usize) -> (u32, Vec<u8>, Span) {
        (self.registers, self.work) = (1 + INPUTS as u32, 0);
        let mut stages = vec![self.warps(), self.products(), self.variance()];
        for shape in [KernelShape::Rbf, KernelShape::Matern52, KernelShape::Matern32] {
            stages.push(self.kernel(shape));
        }
        for activation in activations() {
            let rows = self.random.random_range(1..20);
            let layer = self.layer(activation, &Vec::from_iter(0..rows));
            stages.push(Stage::Dense { layer, activation, to: self.claim(rows.into()) });
        }
        let tiles = self.tiles(points);
        self.scratch = self.scratch.max(self.registers as usize + self.work);
        (self.registers, encode(&stages), self.push(&tiles))
    }

    fn warps(&mut self) -> Stage {
        let warps = [(1, 0.4, 5), (2, -1e-3, 1), (3, 30.0, 4)].map(|(source, slope, degree)| {
            let gain = 2.0 / f32::ln_1p(2.0 * slope);
            Warp { source, degree, constants: [-1.0, slope, -0.5, gain, -1.0] }
        });
        Stage::Warp { to: self.claim(10), warps: self.push(&warps) }
    }

    fn products(&mut self) -> Stage {
        let to = self.claim(9);
        let product = |at| Product([at, to].map(|end| self.random.random_range(0..end) as u16));
        let products: Vec<_> = (to..to + 9).map(product).collect();
        Stage::Products { to, products: self.push(&products) }
    }

    fn variance(&mut self) -> Stage {
        let runs = 5;
        let count = INPUTS * (runs + 1) + runs * (runs + 1) / 2;
        let values: Vec<_> = (0..count).map(|_| f64::from(self.unit()) * 0.7).collect();
        self.work = self.work.max(2 * runs);
        Stage::Variance { to: self.claim(1), runs: runs as u32, at: self.push(&values).at }
    }

    fn kernel(&mut self, shape: KernelShape) -> Stage {
        let [coordinates, factors, panels] =
            [1..5, 0..3, 1..4].map(|n| self.random.random_range(n));
        let record = |_| [0; PANEL].map(|_| self.unit());
        let records: Vec<_> = (0..(coordinates + factors) * panels).map(record).collect();
        let (to, centres) = (self.claim(panels as usize * PANEL), self.push(&records));
        Stage::Kernel { to, from: 1, coordinates, factors, shape, centres }
    }

    /// Two tiles for each activation. The first half of the points is in order, the rest shuffled.
    fn tiles(&mut self, points: usize) -> Vec<Tile> {
        let mut order = Vec::from_iter(0..points as u32);
        order[points / 2..].shuffle(&mut self.random);
        let (coordinates, mut tiles) = (self.registers, Vec::new());
        let activations: Vec<_> = activations().collect();
        for points in order.chunks_mut(points.div_ceil(2 * activations.len())) {
            let activation = activations[tiles.len() % activations.len()];
            let (rows, most) = (self.random.random_range(0..12), self.registers);
            self.registers = coordinates;
            let mix = self.layer(Activation::Identity, &Vec::from_iter(0..rows));
            self.claim(rows.into());
            points.sort_unstable();
            let first_point = points[0];
            let targets: Vec<_> = points.iter().map(|point| (point - first_point) as u16).collect();
            let decode = self.layer(activation, &targets);
            self.registers = self.registers.max(most);
            let (coordinates, activation) = (coordinates as u16, activation as u16);
            tiles.push(Tile { first_point, mix, decode, coordinates, activation });
        }
        tiles
    }

    /// A layer whose values are of order one. Some of its columns saturate.
    fn layer(&mut self, activation: Activation, targets: &[u16]) -> u32 {
        let fixed = activation == Activation::FixedExp2;
        let most = if self.random.random_bool(0.15) { [50, 50, 50] } else { [6, 12, 16] };
        let any = most.map(|most: u16| self.random.random_range(0..most).saturating_sub(2));
        let [floats, wide, narrow] = self.columns.unwrap_or(any);
        let (wide_pairs, narrow_pairs) = (wide / 2, narrow / 2);
        let (scale, offset) = match (fixed, self.random.random()) {
            (true, true) => (self.random.random_range(1..4), 124 << 23),
            (true, false) => (
                FixedScale { factor: 1, shift: self.random.random_range(2..6) }.to_bits(),
                124 << 23,
            ),
            (false, true) => (2e-9_f32.to_bits(), self.unit().to_bits()),
            (false, false) => (0, 0),
        };
        let row_pairs = targets.len().div_ceil(2) as u16;
        let float_columns = if fixed { 0 } else { floats };
        let header =
            LayerHeader { row_pairs, float_columns, wide_pairs, narrow_pairs, scale, offset };
        self.work = self.work.max(header.work_words());
        let at = self.push(&[header]).at;

        // Half the layers read the latest registers in order, as far as they reach.
        let in_order = self.random.random();
        for column in 0..header.columns() as u32 {
            let latest = self.registers.checked_sub(header.columns() as u32).filter(|_| in_order);
            let any = self.random.random_range(0..self.registers);
            let wide = column < u32::from(float_columns + 2 * wide_pairs);
            let gain = if fixed && wide { 20.0 } else { 4e4 } * self.unit().abs().max(0.1);
            self.push(&[Scaled::at_most(gain, latest.map_or(any, |first| first + column) as u16)]);
        }
        for targets in targets.chunks(PANEL) {
            self.panel(&header, targets);
        }
        at
    }

    fn panel(&mut self, header: &LayerHeader, targets: &[u16]) {
        let row_of = |row: usize| row.min(targets.len() - 1);
        let rows = Vec::from_iter((0..targets.len().next_multiple_of(2)).map(row_of));
        let mut strip = |make: &dyn Fn(&mut Self, u16) -> u32| {
            let words: Vec<_> = targets.iter().map(|&target| make(self, target)).collect();
            rows.iter().map(|&row| words[row]).collect::<Vec<_>>()
        };
        let mut words = Vec::new();
        if header.shares_scale() {
            let targets = strip(&|_, target| target.into());
            words.extend(targets.chunks(2).map(|pair| pair[0] | pair[1] << 16));
        } else {
            words.extend(strip(&|me, to| Scaled::at_most(2e-9 + 1e-9 * me.unit(), to).0));
            words.extend(strip(&|me, _| me.unit().to_bits()));
        }
        for _ in 0..header.float_columns {
            words.extend(strip(&|me, _| {
                (1e4 * me.unit() / f32::from(header.float_columns)).to_bits()
            }));
        }
        for _ in 0..header.wide_pairs {
            words.extend(strip(&|me, _| me.random.random()));
        }
        for _ in 0..header.narrow_pairs {
            let bytes = strip(&|me, _| me.random.random::<u32>() & 0x00FF_00FF);
            words.extend(bytes.chunks(2).map(|pair| pair[0] | pair[1] << 8));
        }
        self.push(&words);
    }
}
