//! Whether models' claims hold: made-up studies on many kinds of design, each judged on fresh runs.

use std::{f64::consts::PI, fmt};

use anyhow::Result;
use nirom::{Summary, TrainConfig, VerifyConfig, nalgebra::DMatrix, study::Study};
use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

const POINTS: usize = 50;
const TEST_RUNS: usize = 400;

type Run = [f64; 4];
type Random = ChaCha8Rng;

/// A way to place runs.
pub struct Design {
    /// What it is called.
    pub name: &'static str,
    runs: fn(&mut Random) -> Vec<Run>,
    /// Draws an input that the model must accept; `None` if that is any in the box of the runs.
    needed: Option<fn(&mut Random) -> Run>,
}

/// A field's name, and its value for a run at a place from 0 to 1; `true` if it has one point only.
pub type Field = (&'static str, fn(Run, f64) -> f64, bool);

fn hypercube(random: &mut Random, runs: usize) -> Vec<Run> {
    let columns = [(); 4].map(|()| {
        let mut strata = Vec::from_iter(0..runs);
        strata.shuffle(random);
        Vec::from_iter(strata.iter().map(|&k| (k as f64 + random.random::<f64>()) / runs as f64))
    });
    (0..runs).map(|run| columns.each_ref().map(|column| column[run])).collect()
}

fn drawn(random: &mut Random, runs: usize, draw: fn(&mut Random) -> Run) -> Vec<Run> {
    (0..runs).map(|_| draw(random)).collect()
}

/// A full grid with so many levels of each input, each value moved by up to `jitter`.
fn grid(random: &mut Random, levels: [usize; 4], jitter: f64) -> Vec<Run> {
    let run = |mut index: usize| {
        levels.map(|count| {
            let level = index % count;
            index /= count;
            level as f64 / (count - 1) as f64 + jitter * random.random::<f64>()
        })
    };
    (0..levels.iter().product()).map(run).collect()
}

/// A hypercube whose first input has so many levels.
fn with_levels(random: &mut Random, count: usize) -> Vec<Run> {
    let runs = hypercube(random, 64).into_iter().enumerate();
    runs.map(|(run, [_, b, c, d])| [(run % count) as f64 / (count - 1) as f64, b, c, d]).collect()
}

/// Simulations that each save seven times, which are the last input.
fn simulations(random: &mut Random, time: fn(&mut Random, usize) -> f64) -> Vec<Run> {
    let steps =
        hypercube(random, 16).into_iter().flat_map(|run| (0..7).map(move |step| (run, step)));
    steps.map(|([a, b, c, _], step)| [a, b, c, time(random, step)]).collect()
}

/// Each base run, and one with each input moved a little.
fn stencils(random: &mut Random) -> Vec<Run> {
    let moved =
        |run: Run, moved: usize| std::array::from_fn(|j| run[j] + 0.005 * f64::from(j == moved));
    hypercube(random, 16).into_iter().flat_map(|run| (0..5).map(move |j| moved(run, j))).collect()
}

fn bell(random: &mut Random) -> Run {
    [(); 4].map(|()| 0.5 + 0.1 * ((0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0))
}

fn band(random: &mut Random) -> Run {
    let [a, b, c, d] = random.random();
    [a, b, 0.9 - 0.8 * a + 0.06 * c, d]
}

fn mixture(random: &mut Random) -> Run {
    let [a, b, c] = [(); 3].map(|()| -(1.0 - random.random::<f64>()).ln());
    [random.random(), a / (a + b + c), b / (a + b + c), c / (a + b + c)]
}

fn wedge(random: &mut Random) -> Run {
    let [a, b, c, d]: Run = random.random();
    [a, b.max(c), b.min(c), d]
}

fn arc(random: &mut Random) -> Run {
    let [angle, _, c, d]: Run = random.random();
    [(1.5 * angle).cos(), (1.5 * angle).sin(), c, d]
}

/// One input at `value`, and the others at the centre.
fn swept(input: usize, value: f64) -> Run {
    std::array::from_fn(|j| if j == input { value } else { 0.4 })
}

/// The designs.
pub const DESIGNS: [Design; 15] = [
    Design { name: "hypercube", runs: |random| hypercube(random, 64), needed: None },
    Design { name: "few runs", runs: |random| hypercube(random, 24), needed: None },
    Design { name: "random", runs: |random| drawn(random, 100, Rng::random), needed: None },
    Design { name: "grid", runs: |random| grid(random, [4, 3, 3, 3], 0.0), needed: None },
    Design { name: "jittered grid", runs: |random| grid(random, [3; 4], 2e-3), needed: None },
    Design { name: "four levels", runs: |random| with_levels(random, 4), needed: None },
    Design {
        name: "shared times",
        runs: |random| simulations(random, |_, step| step as f64 / 6.0),
        needed: None,
    },
    Design {
        name: "own times",
        runs: |random| simulations(random, |random, _| random.random()),
        needed: None,
    },
    Design { name: "stencils", runs: stencils, needed: None },
    Design { name: "bell", runs: |random| drawn(random, 64, bell), needed: Some(bell) },
    Design { name: "band", runs: |random| drawn(random, 64, band), needed: Some(band) },
    Design { name: "mixture", runs: |random| drawn(random, 64, mixture), needed: Some(mixture) },
    Design { name: "wedge", runs: |random| drawn(random, 64, wedge), needed: Some(wedge) },
    Design { name: "arc", runs: |random| drawn(random, 64, arc), needed: Some(arc) },
    Design {
        name: "one at a time",
        runs: |_| (0..48).map(|run| swept(run % 4, (run / 4) as f64 / 11.0)).collect(),
        needed: Some(|random| swept(random.random_range(0..4), random.random())),
    },
];

/// The fields.
pub const FIELDS: [Field; 5] = [
    (
        "beam",
        |[a, b, c, d], s| {
            (1.0 + 2.0 * a) * s * s * (3.0 - s) / (0.5 + b).powf(1.5)
                + c * (PI * s * (1.0 + d)).sin()
        },
        false,
    ),
    (
        "layer",
        |[a, b, c, d], s| (1.0 + a) * (1.0 - (-s / (0.1 + 0.3 * b)).exp()) + c * d * s,
        false,
    ),
    (
        "ringing",
        |[a, b, c, d], s| {
            (1.0 + d) * (-s * (0.5 + 2.0 * a)).exp() * (s * (4.0 + 4.0 * b) + c).cos()
        },
        false,
    ),
    (
        "bump",
        |[a, b, c, d], s| {
            (0.5 + d) / (1.0 + ((s - 0.3 - 0.3 * a * b - 0.15 * c) / (0.1 + 0.1 * c)).powi(2))
        },
        false,
    ),
    (
        "stress",
        |[a, b, c, d], _| ((1.0 + 2.0 * a).hypot(3.0 * b) / (1.0 + c)).max(1.2 + 1.5 * d * a),
        true,
    ),
];

/// What one model claimed, and what was measured.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The share of the inputs that it must accept, that it does.
    pub accepted: f64,
    /// Its NRMSE on those and on all accepted inputs in the box.
    pub nrmse: f64,
    /// That over the NRMSE that it printed.
    pub ratio: f64,
    /// Its largest error there, over the one that it printed.
    pub largest_ratio: f64,
    /// The share of values within its 95% intervals.
    pub coverage: f64,
}

fn study(runs: &[Run], (_, field, is_scalar): Field) -> Result<Study> {
    let points = if is_scalar { 1 } else { POINTS };
    let values =
        DMatrix::from_fn(runs.len(), points, |run, at| field(runs[run], at as f64 / POINTS as f64));
    Ok(Study::from_matrices(DMatrix::from_row_slice(runs.len(), 4, runs.as_flattened()), values)?)
}

/// Trains on one draw of a design, and measures the model.
pub fn measure(config: &TrainConfig, design: &Design, field: Field, seed: u64) -> Result<Outcome> {
    let random = &mut Random::seed_from_u64(seed);
    let training = study(&(design.runs)(random), field)?;
    let blob = config.train(&training)?.blob;
    let (model, inputs) = (blob.load()?, training.inputs());
    let ranges: [[f64; 2]; 4] =
        std::array::from_fn(|j| [inputs.column(j).min(), inputs.column(j).max()]);
    let mut runs = Vec::from_iter(
        (0..TEST_RUNS).map(|_| ranges.map(|[low, high]| random.random_range(low..high))),
    );
    runs.extend(design.needed.iter().flat_map(|&needed| drawn(random, TEST_RUNS, needed)));
    let accepted =
        runs.iter().rev().take(TEST_RUNS).filter(|run| model.check(&run.map(|x| x as f32)).is_ok());
    let (said, errors) = (
        Summary::of(&model),
        VerifyConfig::default().verify(&[model], &study(&runs, field)?)?.remove(0).errors,
    );
    Ok(Outcome {
        accepted: accepted.count() as f64 / TEST_RUNS as f64,
        nrmse: errors.nrmse,
        ratio: errors.nrmse / f64::from(said.expected_nrmse),
        largest_ratio: errors.largest_error.error
            / said.fields[0].largest_error.map_or(f64::NAN, f64::from),
        coverage: errors.coverage.unwrap_or(0.0),
    })
}

/// What many outcomes come to.
#[derive(Debug)]
pub struct Totals {
    /// The share of the models that err within three times their claim.
    pub within_three: f64,
    /// Of [`Outcome::ratio`]: the least, the median and the largest.
    pub ratios: [f64; 3],
    /// The same of [`Outcome::largest_ratio`].
    pub largest_ratios: [f64; 3],
    /// The share of the models whose intervals cover 85%.
    pub covering: f64,
    /// Of [`Outcome::coverage`]: the least, the median and the largest.
    pub coverages: [f64; 3],
    /// The least [`Outcome::accepted`].
    pub least_accepted: f64,
}

impl Totals {
    /// Of at least one outcome.
    pub fn of(outcomes: &[Outcome]) -> Self {
        let share = |holds: fn(&&Outcome) -> bool| {
            outcomes.iter().filter(holds).count() as f64 / outcomes.len() as f64
        };
        let ends = |measure: fn(&Outcome) -> f64| {
            let mut values = Vec::from_iter(outcomes.iter().map(measure));
            values.sort_by(f64::total_cmp);
            [0, values.len() / 2, values.len() - 1].map(|place| values[place])
        };
        Self {
            within_three: share(|outcome| outcome.ratio <= 3.0),
            ratios: ends(|outcome| outcome.ratio),
            largest_ratios: ends(|outcome| outcome.largest_ratio),
            covering: share(|outcome| outcome.coverage >= 0.85),
            coverages: ends(|outcome| outcome.coverage),
            least_accepted: ends(|outcome| outcome.accepted)[0],
        }
    }
}

impl fmt::Display for Totals {
    /// The cells of a Markdown row, in the order of the members.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ratios: [_, median, worst], largest_ratios: [_, largest, _], .. } = self;
        let [within, covering, least, accepted] =
            [self.within_three, self.covering, self.coverages[0], self.least_accepted]
                .map(|share| 100.0 * share);
        write!(
            f,
            "{within:.0}% | {median:.2} | {worst:.1} | {largest:.2} | {covering:.0}% | {least:.0}% | {accepted:.0}%"
        )
    }
}
