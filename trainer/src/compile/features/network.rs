//! A network's last hidden layer, as dense stages whose columns have 8, 16 or 32 bits.

use nalgebra::DMatrix;
use nirom_linalg::{Cpu, host};
use nirom_shared::layer::Activation;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Features, warp_record};
use crate::{
    compile::{
        builder::{Builder, ONE},
        design::Design,
        layer::Encoded,
        precision::{Precision, Problem, Scaling, Signal, Width},
        price::{Cost, Price, cost},
    },
    data::{Domain, Warp},
    regress::network::{
        Network,
        backprop::Tape,
        layers::{Layer, least_squares, with_ones},
        warps::warped,
    },
};

/// A unit's scale and offset, and its SiLU.
const UNIT_COST: Cost = cost(8.0, 45.0);

/// The hidden layers of a network, with what errors in them cost.
pub struct Hidden {
    network: Network,
    /// Of each hidden layer's inputs.
    signals: Vec<Vec<Signal>>,
    /// The distortion that a squared error of 1 causes in each unit, before its SiLU.
    importance: Vec<Vec<f64>>,
}

impl Hidden {
    /// `coordinates` are what the features are to be fitted to, in units of distortion.
    pub fn new(network: &Network, design: &Design, coordinates: &DMatrix<f64>) -> Self {
        let inputs = warped(&network.warps, &design.unit);
        let (mut values, mut signals) = (inputs.clone(), Vec::new());
        for layer in network.hidden() {
            signals.push(signals_of(&values, design));
            values = layer.apply(&values);
        }

        // For the coordinates' Jacobian J and random signs s, E[(sᵀ J)ⱼ²] = ‖Jⱼ‖². So one backward
        // pass, with other signs at each point, gives every unit's importance.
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
        let squares =
            |errors: &DMatrix<f64>| errors.column_iter().map(|unit| unit.norm_squared()).collect();
        let importance = tape.stages.iter().map(|stage| squares(&stage.errors)).collect();
        Self { network: network.clone(), signals, importance }
    }

    /// For each layer's inputs and then the last one's outputs, the units worth computing.
    /// Weight decay leaves many that are all but constant.
    fn kept(&self, used: &[bool], price: Price) -> Vec<Vec<usize>> {
        let mut kept = vec![(0..used.len()).filter(|&unit| used[unit]).collect::<Vec<_>>()];
        for (index, layer) in self.network.hidden().iter().enumerate().rev() {
            let (rows, signals, importance) =
                (&kept[0], &self.signals[index], &self.importance[index]);
            let saved = price * (UNIT_COST + 2.0 * rows.len() as f64 * Width::Narrow.cost());
            let matters = |&input: &usize| {
                let power = |&row: &usize| importance[row] * layer.weights[(input, row)].powi(2);
                rows.iter().map(power).sum::<f64>() * signals[input].spread.powi(2) > saved
            };
            kept.insert(0, (0..layer.inputs()).filter(matters).collect());
        }
        kept
    }
}

/// Peaks leave room for inputs that the design does not reach, such as corners of the margin.
fn signals_of(values: &DMatrix<f64>, design: &Design) -> Vec<Signal> {
    let mut centred = values.clone();
    let means = design.centre(&mut centred);
    let signal = |(unit, mean): (usize, f64)| {
        let peak = 2.0 * values.column(unit).amax().max(1e-15);
        Signal { mean, spread: centred.column(unit).norm().max(1e-15), peak }
    };
    means.into_iter().enumerate().map(signal).collect()
}

impl Features for Hidden {
    fn count(&self) -> usize {
        self.network.layers[self.network.hidden().len()].inputs()
    }

    fn values(&self, unit: &DMatrix<f64>) -> DMatrix<f64> {
        self.network.features(unit)
    }

    fn unit_cost(&self) -> Cost {
        let inputs = self.signals.last().map_or(0, Vec::len);
        UNIT_COST + inputs as f64 * Width::Wide.cost()
    }

    fn shared_cost(&self) -> Cost {
        let layer_cost = |layer: &Layer| {
            layer.outputs() as f64 * (UNIT_COST + layer.inputs() as f64 * Width::Wide.cost())
        };
        self.network.hidden().iter().rev().skip(1).map(layer_cost).sum()
    }

    fn emit(
        &self,
        builder: &mut Builder,
        domain: &Domain,
        used: &[bool],
        price: Price,
    ) -> Vec<u16> {
        let kept = self.kept(used, price);
        let warp =
            |&j: &usize| warp_record(domain, j, Warp::new(self.network.warps[j]), [2.0, -1.0], 1);
        let mut first = builder.warps(&kept[0].iter().map(warp).collect::<Vec<_>>());
        for (index, layer) in self.network.hidden().iter().enumerate() {
            let (columns, rows, signals) = (&kept[index], &kept[index + 1], &self.signals[index]);
            if rows.is_empty() {
                continue;
            }
            // A unit that is left out stays at its mean.
            let mut constants = DMatrix::from_fn(1, layer.inputs(), |_, input| signals[input].mean);
            columns.iter().for_each(|&input| constants[input] = 0.0);
            let weights = layer.weights.select_columns(rows);
            let offsets = host::mul(&with_ones(&constants), &weights);
            let problem = Problem {
                weights: &weights.select_rows(columns).transpose(),
                signals: &columns.iter().map(|&input| signals[input]).collect::<Vec<_>>(),
                importance: &rows
                    .iter()
                    .map(|&row| self.importance[index][row])
                    .collect::<Vec<_>>(),
                scaling: Scaling::Own,
                multiplicity: 1.0,
                drop_saves: None,
            };
            let registers: Vec<u16> =
                (0..columns.len() as u16).map(|k| first.wrapping_add(k)).collect();
            let activation = if layer.silu { Activation::Silu } else { Activation::Identity };
            let precision = Precision::choose(&problem, price);
            let encoded = Encoded::dense(
                &precision,
                &registers,
                activation,
                problem.weights,
                offsets.as_slice(),
            );
            first = builder.dense(&encoded, activation);
        }
        let mut registers = vec![ONE; used.len()];
        for (place, &unit) in kept[kept.len() - 1].iter().enumerate() {
            registers[unit] = first.wrapping_add(place as u16);
        }
        registers
    }
}

#[cfg(test)]
mod tests {
    use nirom_shared::{Field, Input};

    use super::*;
    use crate::{
        compile::builder::Description,
        data::Draw,
        regress::{gp::Kernel, network::layers::xavier},
    };

    const UNITS: usize = 9;

    /// A blob's size, and how far its features are from the trainer's, in root mean square.
    fn compare(price: f64) -> (usize, f64) {
        let random = &mut ChaCha8Rng::seed_from_u64(5);
        let layers = [xavier(2, &[21, 30], 5, random), xavier(5, &[17, UNITS], 1, random)].concat();
        let mut network = Network { warps: vec![3.0, -1.0], layers };
        for layer in &mut network.layers {
            layer.weights.apply(|weight| *weight = 1.5 * *weight + random.random_range(-0.1..0.1));
        }
        let runs = DMatrix::from_fn(40, 2, |run, j| (run * (1 + 6 * j) % 40) as f64 / 39.0);
        let mut draw = Draw::new(&runs, 0, 0);
        let design =
            Design::new(&mut draw, 600, &Kernel::plain(nirom_linalg::kernel::Shape::Rbf, 2));
        let mut coordinates = network.features(&design.unit);
        design.centre(&mut coordinates);
        let hidden = Hidden::new(&network, &design, &coordinates);

        let (ranges, valid) = (vec![[0.0, 1.0], [-4.0, 4.0]], vec![[-0.05, 1.05], [-4.4, 4.4]]);
        let domain = Domain { ranges, active: vec![0, 1], valid };
        let mut builder = Builder::new(2);
        let registers = hidden.emit(&mut builder, &domain, &[true; UNITS], Price::new(price, None));
        let (identity, copy) = (DMatrix::identity(UNITS, UNITS), Activation::Identity);
        let tile =
            Encoded::dense(&Precision::float(UNITS), &registers, copy, &identity, &[0.0; UNITS]);
        builder.tile(&Encoded::empty(), &tile, copy);
        builder.end_program().unwrap();
        let description = Description {
            ranges: domain.valid.clone(),
            inputs: domain.ranges.iter().map(|&trained| Input { name: "", trained }).collect(),
            fields: vec![Field { name: "", shape: [UNITS as u32].into_iter().collect() }],
            notes: None,
        };
        let blob = builder.seal(&description).unwrap();

        let (model, fresh) = (blob.load().unwrap(), draw.typical(200));
        let (mut scratch, mut found) = (vec![0.0; model.shape().scratch], [0.0; UNITS]);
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
