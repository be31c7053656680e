//! The processes against closed forms, brute force and finite differences.

use nalgebra::{DMatrix, DVector};
use nirom_linalg::Device;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{priors::parameters, *};

fn random(rows: usize, columns: usize, seed: u64) -> DMatrix<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    DMatrix::from_fn(rows, columns, |_, _| random.random())
}

/// A kernel of three inputs with every term switched on.
fn full(shape: nirom_linalg::kernel::Shape) -> Kernel {
    Kernel {
        shape,
        noise: [-5.0],
        scales: vec![0.3, -0.2, 0.8],
        warps: vec![2.5, -1.5, 0.0],
        tilts: vec![0.4, -0.7, 0.1],
        loads: vec![-0.5, 0.3, 0.0],
        pivots: vec![0.2, -0.6, 0.1],
        directions: vec![0.5, -1.0, 0.3, 0.2, 0.4, -0.6],
        bends: random(15, 1, 9).add_scalar(-0.5).data.into(),
        detail: vec![-1.0, 0.9, -0.4, 0.2, 1.3, 0.0],
    }
}

fn solve(kernel: &Kernel, unit: &DMatrix<f64>, targets: &DMatrix<f64>) -> Gp {
    Gp::solve(kernel.clone(), unit, targets, &Device::cpu()).unwrap()
}

#[test]
fn the_mean_of_two_runs_has_its_closed_form() {
    let kernel =
        Kernel { noise: [0.01_f64.ln()], scales: vec![0.0], ..Kernel::plain(SHAPES[0], 1) };
    let column = |values: &[f64]| DMatrix::from_column_slice(values.len(), 1, values);
    let gp = solve(&kernel, &column(&[0.0, 1.0]), &column(&[3.0, 7.0]));
    // By symmetry μ = 5 and α = ∓2 / (1 + noise − k(0, 1)).
    let k = |r: f64| (-0.5 * r * r).exp();
    let expected = 5.0 + 2.0 * (k(0.75) - k(0.25)) / (1.01 - k(1.0));
    assert!((gp.predict(&column(&[0.25]))[0] - expected).abs() < 1e-11);
}

#[test]
fn residuals_equal_those_of_refitting_without_each_run() {
    let (unit, targets, kernel) = (random(12, 3, 1), random(12, 2, 2), full(SHAPES[1]));
    let gp = solve(&kernel, &unit, &targets);
    for run in 0..12 {
        let (others, known) = (unit.clone().remove_row(run), targets.clone().remove_row(run));
        let at = unit.rows(run, 1).into();
        let predicted = solve(&kernel, &others, &known).predict(&at);
        assert!((targets.row(run) - &predicted - gp.residuals.row(run)).amax() < 1e-9);
        let smoothed = Inverted::new(&kernel, &others).smoother(&at) * known;
        assert!((smoothed - predicted).amax() < 1e-9);
    }
}

#[test]
fn one_inverse_gives_the_predictions_of_refitting_without_a_group() {
    let (unit, targets, kernel) = (random(12, 3, 1), random(12, 2, 2), full(SHAPES[1]));
    let (held, fitted) = ([2, 3, 7], [0, 1, 4, 5, 6, 8, 9, 10, 11]);
    let without = solve(&kernel, &unit.select_rows(&fitted), &targets.select_rows(&fitted));
    let precision = Inverted::new(&kernel, &unit).precision();
    let [together, alone] = [true, false]
        .map(|at_once| Inverted::held_out_smoother(&precision, &held, at_once) * &targets);
    assert!((together - without.predict(&unit.select_rows(&held))).amax() < 1e-9);
    assert!(
        (alone - (&targets - solve(&kernel, &unit, &targets).residuals).select_rows(&held)).amax()
            < 1e-9
    );
}

#[test]
fn the_cost_of_one_mode_is_the_gaussian_log_density() {
    let (runs, kernel) = (15, full(SHAPES[2]));
    let (unit, z) = (random(runs, 3, 3), random(runs, 1, 4));
    let features = kernel.features(&unit);
    let matrix =
        kernel.cross(&features, &features) + DMatrix::identity(runs, runs) * (-5.0_f64).exp();
    // The density by nalgebra's LU, at the most likely mean and variance.
    let (inverse, m) = (matrix.clone().try_inverse().unwrap(), runs as f64);
    let centred =
        DVector::from_column_slice(z.as_slice()).add_scalar(-(&inverse * &z).sum() / inverse.sum());
    let variance = centred.dot(&(&inverse * &centred)) / m;
    let tau = std::f64::consts::TAU;
    let density = -0.5 * (m + (matrix * variance).determinant().ln() + m * tau.ln());
    let constant = 0.5 * (1.0 + tau.ln() - m.ln());
    let cost = Objective::Likelihood.cost(&kernel, &unit, &z).0;
    assert!((cost + constant + density / m).abs() < 1e-9);
}

#[test]
fn gradients_match_finite_differences() {
    let (unit, targets) = (random(14, 3, 5), random(14, 3, 6));
    for objective in [Objective::Likelihood, Objective::LeftOut] {
        for kernel in SHAPES.map(full).into_iter().chain([Kernel::plain(SHAPES[1], 3)]) {
            let mut gradient = objective.cost(&kernel, &unit, &targets).1;
            for (index, &mut slope) in parameters(&mut gradient).enumerate() {
                let cost = |step: f64| {
                    let mut moved = kernel.clone();
                    *parameters(&mut moved).nth(index).unwrap() += step;
                    objective.cost(&moved, &unit, &targets).0
                };
                let numeric = (cost(1e-5) - cost(-1e-5)) / 2e-5;
                assert!(
                    (slope - numeric).abs() < 2e-6,
                    "{objective:?} {kernel} {index}: {slope} {numeric}"
                );
            }
        }
    }
}

#[test]
fn optimising_finds_the_noise_and_the_idle_input() {
    let (unit, noise) = (random(120, 2, 7), random(120, 1, 8).add_scalar(-0.5) * 0.1);
    let targets = DMatrix::from_fn(120, 1, |run, _| (6.0 * unit[(run, 0)]).sin()) + &noise;
    let kernel =
        optimise(&Kernel::plain(SHAPES[0], 2), &unit, &targets, Effort::FULL, &Default::default());
    assert!(kernel.scales[1] < kernel.scales[0] - 3.0, "{kernel:?}");
    let ratio = solve(&kernel, &unit, &targets).residuals.norm() / noise.norm();
    assert!((0.9..1.15).contains(&ratio), "{ratio}");
}

#[test]
fn detail_holds_a_fast_ripple_in_one_input_on_a_smooth_function_of_all() {
    let unit = random(90, 3, 10);
    let targets = DMatrix::from_fn(90, 1, |run, _| {
        (unit[(run, 0)] * unit[(run, 1)] + unit[(run, 2)]).exp()
            + 0.05 * (25.0 * unit[(run, 0)]).sin()
    });
    let plain =
        optimise(&Kernel::plain(SHAPES[1], 3), &unit, &targets, Effort::FULL, &Default::default());
    let start = plain.with(Term::Detail, &unit, &targets).unwrap();
    let detailed = optimise(&start, &unit, &targets, Effort::FULL, &Default::default());
    let [plain, detailed] =
        [plain, detailed].map(|it| solve(&it, &unit, &targets).residuals.norm());
    assert!(detailed < plain / 2.5, "{detailed} against {plain}");
}
