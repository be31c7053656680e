//! A network's last hidden layer, as dense stages whose columns have 8, 16 or 32 bits.

use nalgebra::DMatrix;
use nirom_linalg::{Cpu, host};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{
    design::Design,
    features::{Features, chebyshev_warp},
};
use crate::{
    compile::{
        cost_model::{Cost, NEURON, Price},
        headroom,
        quantise::{LayerSpec, Precision, RowScaling, ValueStats, Width},
    },
    data::{Domain, Warp},
    graph::{Activation, Program, Register, Stage},
    regress::network::{
        Network,
        backprop::Tape,
        layers::{Layer, least_squares, with_ones},
        warps::warped,
    },
};

/// The hidden layers of a network, with what errors in them cost.
pub struct HiddenLayers {
    network: Network,
    /// Of each hidden layer's inputs.
    stats: Vec<Vec<ValueStats>>,
    /// The distortion that a squared error of 1 causes in each neuron, before its SiLU.
    importance: Vec<Vec<f64>>,
}

impl HiddenLayers {
    /// `coordinates` are what the features are to be fitted to, in units of distortion.
    pub fn new(network: &Network, design: &Design, coordinates: &DMatrix<f64>) -> Self {
        let inputs = warped(&network.warps, &design.unit);
        let (mut values, mut stats) = (inputs.clone(), Vec::new());
        for layer in network.hidden() {
            stats.push(signals_of(&values, design));
            values = layer.apply(&values);
        }

        // For the coordinates' Jacobian J and random signs s, E[(sᵀ J)ⱼ²] = ‖Jⱼ‖². So one backward
        // pass, with other signs at each point, gives every neuron's importance.
        design.centre(&mut values);
        let weights = least_squares(&values, coordinates, 1e-12).insert_row(values.ncols(), 0.0);
        let layers = [network.hidden(), &[Layer { weights, silu: false }]].concat();
        let mut tape = Tape::<f64, _>::new(&Cpu, &layers, inputs.nrows());
        tape.load(&with_ones(&inputs));
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let signed =
            |row: usize, _| if random.random() { design.roots[row] } else { -design.roots[row] };
        *tape.forward() = DMatrix::from_fn(inputs.nrows(), coordinates.ncols(), signed);
        tape.backward();
        let squares = |errors: &DMatrix<f64>| {
            errors.column_iter().map(|neuron| neuron.norm_squared()).collect()
        };
        let importance = tape.stages.iter().map(|stage| squares(&stage.errors)).collect();
        Self { network: network.clone(), stats, importance }
    }

    /// For each layer's inputs and then the last one's outputs, the neurons worth computing.
    /// Weight decay leaves many that are all but constant.
    fn kept(&self, used: &[bool], price: Price) -> Vec<Vec<usize>> {
        let mut kept = vec![(0..used.len()).filter(|&neuron| used[neuron]).collect::<Vec<_>>()];
        for (index, layer) in self.network.hidden().iter().enumerate().rev() {
            let (rows, stats, importance) = (&kept[0], &self.stats[index], &self.importance[index]);
            let saved = price * (NEURON + 2.0 * rows.len() as f64 * Width::Narrow.cost());
            let matters = |&input: &usize| {
                let power = |&row: &usize| importance[row] * layer.weights[(input, row)].powi(2);
                rows.iter().map(power).sum::<f64>() * stats[input].std.powi(2) > saved
            };
            kept.insert(0, (0..layer.inputs()).filter(matters).collect());
        }
        kept
    }
}

/// Of each column of `values` on the design.
fn signals_of(values: &DMatrix<f64>, design: &Design) -> Vec<ValueStats> {
    let mut centred = values.clone();
    let means = design.centre(&mut centred);
    let stats = |(neuron, mean): (usize, f64)| {
        let peak = headroom::NEURON_PEAK * values.column(neuron).amax().max(1e-15);
        ValueStats { mean, std: centred.column(neuron).norm().max(1e-15), peak }
    };
    means.into_iter().enumerate().map(stats).collect()
}

impl Features for HiddenLayers {
    fn count(&self) -> usize {
        self.network.layers[self.network.hidden().len()].inputs()
    }

    fn values(&self, unit: &DMatrix<f64>) -> DMatrix<f64> {
        self.network.features(unit)
    }

    fn cost_each(&self) -> Cost {
        let inputs = self.stats.last().map_or(0, Vec::len);
        NEURON + inputs as f64 * Width::Wide.cost()
    }

    fn shared_cost(&self) -> Cost {
        let layer_cost = |layer: &Layer| {
            layer.outputs() as f64 * (NEURON + layer.inputs() as f64 * Width::Wide.cost())
        };
        self.network.hidden().iter().rev().skip(1).map(layer_cost).sum()
    }

    fn emit(
        &self,
        program: &mut Program,
        domain: &Domain,
        used: &[bool],
        price: Price,
    ) -> Vec<Register> {
        let kept = self.kept(used, price);
        let warp = |&j: &usize| {
            chebyshev_warp(domain, j, Warp::new(self.network.warps[j]), [2.0, -1.0], 1)
        };
        let mut values = program.push(Stage::Warps(kept[0].iter().map(warp).collect()));
        for (index, layer) in self.network.hidden().iter().enumerate() {
            let (columns, rows, stats) = (&kept[index], &kept[index + 1], &self.stats[index]);
            if rows.is_empty() {
                continue;
            }
            // A neuron that is left out stays at its mean.
            let mut constants = DMatrix::from_fn(1, layer.inputs(), |_, input| stats[input].mean);
            columns.iter().for_each(|&input| constants[input] = 0.0);
            let weights = layer.weights.select_columns(rows);
            let offsets = host::mul(&with_ones(&constants), &weights);
            let spec = LayerSpec {
                weights: &weights.select_rows(columns).transpose(),
                stats: &columns.iter().map(|&input| stats[input]).collect::<Vec<_>>(),
                importance: &rows
                    .iter()
                    .map(|&row| self.importance[index][row])
                    .collect::<Vec<_>>(),
                scaling: RowScaling::PerRow,
                multiplicity: 1.0,
                drop_saves: None,
            };

            let activation = if layer.silu { Activation::Silu } else { Activation::Identity };
            let precision = Precision::choose(&spec, price);
            let layer = precision.layer(&values, activation, spec.weights, offsets.as_slice());
            values = program.push(Stage::Dense(layer));
        }
        let mut registers = vec![Register::ONE; used.len()];
        kept[kept.len() - 1].iter().zip(values).for_each(|(&neuron, to)| registers[neuron] = to);
        registers
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::{
        data::Draw,
        graph::{Description, Field, Graph, Input, Sections},
        regress::{gp::Kernel, network::layers::xavier},
    };

    const NEURONS: usize = 9;

    /// A blob's size, and how far its features are from the trainer's, in root mean square.
    fn compare(price: f64) -> (usize, f64) {
        let random = &mut ChaCha8Rng::seed_from_u64(5);
        let layers =
            [xavier(2, &[21, 30], 5, random), xavier(5, &[17, NEURONS], 1, random)].concat();
        let mut network = Network { warps: vec![3.0, -1.0], layers };
        for layer in &mut network.layers {
            layer.weights.apply(|weight| *weight = 1.5 * *weight + random.random_range(-0.1..0.1));
        }
        let runs = DMatrix::from_fn(40, 2, |run, j| (run * (1 + 6 * j) % 40) as f64 / 39.0);
        let domain = Domain::of_ranges(vec![[0.0, 1.0], [-4.0, 4.0]]);
        let mut draw = Draw::new(&domain, &runs, 0, 0);
        let design =
            Design::new(&mut draw, 600, &Kernel::plain(nirom_linalg::kernel::Shape::Rbf, 2), 0.01);
        let mut coordinates = network.features(&design.unit);
        design.centre(&mut coordinates);
        let hidden = HiddenLayers::new(&network, &design, &coordinates);

        let mut program = Program::new(2);
        let registers =
            hidden.emit(&mut program, &domain, &[true; NEURONS], Price::new(price, None));
        let (identity, copy) = (DMatrix::identity(NEURONS, NEURONS), Activation::Identity);
        let points = (0..NEURONS as u32).collect();
        program.tiles.push(Precision::float(NEURONS).tile(
            &registers,
            copy,
            &identity,
            &[0.0; NEURONS],
            points,
        ));
        let input = |(&trained, &valid)| Input { name: String::new(), trained, valid };
        let description = Description {
            inputs: domain.ranges.iter().zip(&domain.valid).map(input).collect(),
            fields: vec![Field { name: String::new(), shape: vec![NEURONS as u32] }],
            notes: None,
        };
        let graph =
            Graph { description, field: program, std_dev: None, sections: Sections::default() };
        let blob = graph.encode().unwrap();

        let (model, fresh) = (blob.load().unwrap(), draw.typical(200));
        let (mut scratch, mut found) = (vec![0.0; model.shape().scratch], [0.0; NEURONS]);
        let mut squares = 0.0;
        for (unit, expected) in fresh.row_iter().zip(network.features(&fresh).row_iter()) {
            let inputs = domain.to_inputs(unit.iter().copied());
            model.predict(&inputs, &mut scratch).unwrap().field(&mut found).unwrap();
            let errors =
                found.iter().zip(&expected).map(|(&found, expected)| f64::from(found) - expected);
            squares += errors.map(|error| error * error).sum::<f64>();
        }
        (blob.bytes().len(), (squares / 200.0).sqrt() / coordinates.norm())
    }

    #[test]
    fn the_runtime_matches_the_trainer_in_32_16_and_8_bits() {
        let [float, wide, narrow] = [0.0, 1e-9, 3e-6].map(compare);
        let sizes_fall = wide.0 < float.0 * 3 / 4 && narrow.0 < wide.0 * 7 / 8;
        let errors_suit = float.1 < 1e-5 && wide.1 < 2e-3 && narrow.1 < 5e-2;
        assert!(sizes_fall && errors_suit, "{float:?} {wide:?} {narrow:?}");
    }
}
