//! How many runs `suggest` saves on the `spill` study, as a Markdown table.

use anyhow::Result;
use nirom::{Bounds, Family, Outside, TrainConfig, VerifyConfig, spill, study::Study};

const SEEDS: u64 = 5;
const FIRST_RUNS: usize = 40;
const BATCH: usize = 10;
/// The target: this many suggested runs do as well as a hypercube of twice as many.
const TARGET_RUNS: usize = 100;

fn grow(config: &TrainConfig, mut study: Study, runs: usize) -> Result<Study> {
    let bounds = spill::INPUTS.map(|(name, range)| Bounds::new(name, range, false));
    let bounds = bounds.into_iter().collect::<Result<Vec<_>, _>>()?;
    while study.runs() < runs {
        let mut inputs = study.inputs().clone().resize_vertically(study.runs() + BATCH, 0.0);
        inputs.rows_mut(study.runs(), BATCH).copy_from(&config.suggest(&study, &bounds, BATCH)?);
        study = spill::simulate(inputs);
    }
    Ok(study)
}

fn main() -> Result<()> {
    let config = TrainConfig { family: Family::PodGp, ..TrainConfig::default() };
    let test = spill::study(500, u64::MAX);
    let row = |design: &str, studies: &[Study]| -> Result<f64> {
        let mut errors = Vec::new();
        for study in studies {
            let blob = config.train(study)?.blob;
            errors.push(
                VerifyConfig { outside: Outside::Clamp }.verify(&[blob.load()?], &test)?[0]
                    .errors
                    .nrmse,
            );
        }
        errors.sort_by(f64::total_cmp);
        let [least, median, most] = [0, errors.len() / 2, errors.len() - 1].map(|at| errors[at]);
        println!("| {design} | {} | {median:.2e} | {least:.2e} to {most:.2e} |", studies[0].runs());
        Ok(median)
    };
    let hypercubes = |runs| (0..SEEDS).map(|seed| spill::study(runs, seed)).collect::<Vec<_>>();

    println!("| Design | Runs | Median NRMSE | Range over {SEEDS} seeds |\n|---|---|---|---|");
    row("Hypercube", &hypercubes(TARGET_RUNS))?;
    let target = row("Hypercube", &hypercubes(2 * TARGET_RUNS))?;
    let mut studies = hypercubes(FIRST_RUNS);
    for runs in (TARGET_RUNS..=2 * TARGET_RUNS).step_by(BATCH) {
        studies =
            studies.into_iter().map(|study| grow(&config, study, runs)).collect::<Result<_>>()?;
        if row("Suggested", &studies)? <= target {
            println!("\n{runs} runs match the larger hypercube; the target is {TARGET_RUNS}.");
            return Ok(());
        }
    }
    println!("\nSuggested runs never matched the larger hypercube; the target is {TARGET_RUNS}.");
    Ok(())
}
