//! Valid models with random weights, which hold arrangements that training may never choose.

use nirom::{
    Blob,
    graph::{
        Activation, Column, Description, Field, FixedScale, Graph, Input, KernelShape, Layer,
        Program, Register, RowScales, Sections, Stage, Tile, Warp, Weights, tagged,
    },
    nalgebra::DMatrix,
};
use nirom_shared::{checksum, layer::PANEL};
use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

const INPUTS: usize = 3;

/// Every activation.
pub fn activations() -> impl Iterator<Item = Activation> {
    (0..).map_while(Activation::from_code)
}

/// A model of `points` points with every kind of stage, and error bars of the same make.
pub fn graph(seed: u64, points: usize) -> Graph {
    generate(seed, points, None)
}

/// The blob of [`graph`].
pub fn blob(seed: u64, points: usize) -> Blob {
    graph(seed, points).encode().expect("the graph keeps every rule")
}

/// The same, with these numbers of `f32`, `i16` and `i8` columns wherever a layer can have them.
pub fn with_columns(seed: u64, points: usize, columns: [u16; 3]) -> Blob {
    generate(seed, points, Some(columns)).encode().expect("the graph keeps every rule")
}

fn generate(seed: u64, points: usize, columns: Option<[u16; 3]>) -> Graph {
    let mut generator = Generator { random: ChaCha8Rng::seed_from_u64(seed), columns };
    let input = |name: &str| Input { name: name.into(), trained: [-0.9, 0.9], valid: [-1.0, 1.0] };
    let description = Description {
        inputs: ["a", "b", "c"].map(input).into(),
        fields: vec![Field { name: "y".into(), shape: vec![points as u32] }],
        notes: None,
    };
    Graph {
        description,
        field: generator.program(points),
        std_dev: Some(generator.program(points)),
        sections: Sections::default(),
    }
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

fn warps() -> Stage {
    let warps = [(0, 0.4, 5), (1, -1e-3, 1), (2, 30.0, 4)].map(|(input, slope, degree)| {
        let (source, gain) = (Register::input(input), 2.0 / f32::ln_1p(2.0 * slope));
        Warp { source, degree, origin: -1.0, slope, floor: -0.5, gain, offset: -1.0 }
    });
    Stage::Warps(warps.into())
}

struct Generator {
    random: ChaCha8Rng,
    columns: Option<[u16; 3]>,
}

impl Generator {
    fn uniform(&mut self) -> f32 {
        self.random.random_range(-1.0..1.0)
    }

    fn register_below(&mut self, end: Register) -> Register {
        Register::at(self.random.random_range(0..end.index()))
    }

    fn program(&mut self, points: usize) -> Program {
        let mut program = Program::new(INPUTS);
        program.push(warps());
        program.push(self.products(program.next_register()));
        program.push(self.variance());
        for shape in [KernelShape::Rbf, KernelShape::Matern52, KernelShape::Matern32] {
            program.push(self.kernel(shape));
        }
        for activation in activations() {
            let targets = Vec::from_iter(0..self.random.random_range(1..20));
            program.push(Stage::Dense(self.layer(activation, &targets, program.next_register())));
        }
        program.tiles = self.tiles(points, program.next_register());
        program
    }

    fn products(&mut self, to: Register) -> Stage {
        let product = |place| [to + place, to].map(|end| self.register_below(end));
        Stage::Products((0..9).map(product).collect())
    }

    fn variance(&mut self) -> Stage {
        const RUNS: usize = 5;
        let mut values =
            |count| Vec::from_iter((0..count).map(|_| 0.7 * f64::from(self.uniform())));
        Stage::Variance {
            scales: values(INPUTS),
            runs: DMatrix::from_vec(RUNS, INPUTS, values(RUNS * INPUTS)),
            lower: (1..=RUNS).map(values).collect(),
        }
    }

    fn kernel(&mut self, shape: KernelShape) -> Stage {
        let [g, h, panels] = [1..5, 0..3, 1..4].map(|counts| self.random.random_range(counts));
        let [coordinates, factors] =
            [g, h].map(|length| DMatrix::from_fn(panels * PANEL, length, |_, _| self.uniform()));
        Stage::Kernel { from: Register::input(0), shape, coordinates, factors }
    }

    /// Two tiles for each activation. The first half of the points is in order, the rest shuffled.
    fn tiles(&mut self, points: usize, coordinates: Register) -> Vec<Tile> {
        let mut order = Vec::from_iter(0..points as u32);
        order[points / 2..].shuffle(&mut self.random);
        let shares = order.chunks_mut(points.div_ceil(2 * activations().count()));
        let tile = |(points, activation): (&mut [u32], Activation)| {
            let rank = Vec::from_iter(0..self.random.random_range(0..12));
            let mix = self.layer(Activation::Identity, &rank, coordinates);
            points.sort_unstable();
            let origin = points[0] % (1 << 16);
            let targets = Vec::from_iter(points.iter().map(|point| (point - origin) as u16));
            let decode = self.layer(activation, &targets, coordinates + mix.rows);
            Tile { mix, decode, points: points.into(), origin }
        };
        shares.zip(activations().chain(activations())).map(tile).collect()
    }

    /// A layer on the registers below `end`, with values of order one. Some columns saturate.
    fn layer(&mut self, activation: Activation, targets: &[u16], end: Register) -> Layer {
        let fixed = activation == Activation::FixedExp2;
        let most = if self.random.random_bool(0.15) { [50, 50, 50] } else { [6, 12, 16] };
        let any = most.map(|most: u16| self.random.random_range(0..most).saturating_sub(2));
        let [float, wide, narrow] = self.columns.unwrap_or(any).map(usize::from);
        let (float, wide, narrow) = (if fixed { 0 } else { float }, wide & !1, narrow & !1);
        let scales = self.scales(fixed, targets);

        // Half the layers read the latest registers in order, as far as they reach.
        let (in_order, count) = (self.random.random(), float + wide + narrow);
        let latest = end.index().checked_sub(count).filter(|_| in_order).map(Register::at);
        let column = |place: usize| {
            let any = self.register_below(end);
            let gain =
                if fixed && place < wide { 20.0 } else { 4e4 } * self.uniform().abs().max(0.1);
            Column::new(latest.map_or(any, |first| first + place), gain)
        };
        let columns = Vec::from_iter((0..count).map(column));
        let (rows, integers) = (targets.len(), &columns[float..]);
        Layer {
            rows,
            float: self.weights(&columns[..float], rows, |me| [1e4 * me.uniform() / float as f32]),
            wide: self.weights(&integers[..wide], rows, |me| {
                bytemuck::cast::<u32, [i16; 2]>(me.random.random())
            }),
            narrow: self.weights(&integers[wide..], rows, |me| {
                bytemuck::cast::<u16, [i8; 2]>(me.random.random())
            }),
            scales,
            activation,
        }
    }

    fn scales(&mut self, fixed: bool, targets: &[u16]) -> RowScales {
        let integer = |factor, shift| RowScales::Fixed {
            scale: FixedScale { factor, shift },
            offset: 124 << 23,
        };
        match (fixed, self.random.random()) {
            (true, true) => integer(self.random.random_range(1..4), 0),
            (true, false) => integer(1, self.random.random_range(2..6)),
            (false, true) => RowScales::Shared { scale: 2e-9, offset: self.uniform() },
            (false, false) => {
                let row =
                    |&to: &u16| [tagged(2e-9 + 1e-9 * self.uniform(), to.into()), self.uniform()];
                RowScales::PerRow(targets.iter().map(row).collect())
            }
        }
    }

    fn weights<T, const N: usize>(
        &mut self,
        columns: &[Column],
        rows: usize,
        draw: impl Fn(&mut Self) -> [T; N],
    ) -> Weights<T> {
        let values = (0..rows * columns.len() / N).flat_map(|_| draw(self)).collect();
        Weights { columns: columns.into(), values }
    }
}
