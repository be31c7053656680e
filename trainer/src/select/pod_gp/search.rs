//! Choosing transforms, kernels and regions by held-out error, on a sample of the study.
//!
//! The search keeps a pool of experts. Each point belongs to the one that predicts it best, and a
//! region is an expert's points. A change stays if it [beats](Loss::beats) what it replaces.

use nalgebra::DMatrix;
use nirom_linalg::kernel::Shape;
use rayon::prelude::*;

use super::scorer::Scorer;
use crate::{
    TrainError,
    context::Context,
    data::{Block, Data, Point},
    reduce::{Pod, Standardised, Transform},
    regress::gp::{Effort, Kernel, Objective, SHAPES, Term, optimise},
    select::GpConfig,
    subsample::subsample,
    validate::{Loss, Score, Splits},
    work_limits::LIKELIHOOD_MODES,
};

/// Inputs on the boundary at which an expert is watched.
const BOUNDARY_INPUTS: usize = 64;
/// Parameters are many if there is more than one for this many runs. No term that adds so many is tried.
pub const RUNS_PER_PARAMETER: f64 = 4.0;
/// A region's kernel is a refit of another's, so this share of its parameters count as added.
const REGION_PARAMETERS: f64 = 0.5;
/// Optimising the leave-one-out error fits the parameters to the very runs that judge it, so this share
/// of them count as added.
const REFITTED_PARAMETERS: f64 = 0.25;
/// Points that hold under `NEGLIGIBLE / √runs` of the error are left as they are: what a change to them
/// could gain is within the standard error of the whole.
const NEGLIGIBLE: f64 = 1.6;

/// Some of the runs, as a design of their own.
pub struct Subset {
    pub runs: Vec<usize>,
    pub unit: DMatrix<f64>,
    pub splits: Splits,
    /// Points on the boundary of the accepted inputs.
    pub boundary: DMatrix<f64>,
}

impl Subset {
    pub fn of(data: &Data, most_runs: usize) -> Self {
        let runs = subsample(data.runs(), most_runs);
        let unit = data.unit.select_rows(&runs);
        let boundary = data.draw(0, 1).boundary(BOUNDARY_INPUTS);
        Self { splits: Splits::new(&unit, &data.fresh), runs, unit, boundary }
    }
}

/// One way to model a point: a field transform with a kernel.
#[derive(Clone, Debug)]
pub struct Expert {
    pub transform: Transform,
    pub kernel: Kernel,
    /// What the kernel was optimised for.
    pub objective: Objective,
    /// The part of the output that it was fitted to; `None` if it serves all.
    pub part: Option<u8>,
}

impl Expert {
    /// An expert for every point.
    pub fn new(transform: Transform, kernel: Kernel) -> Self {
        Self { transform, kernel, objective: Objective::Likelihood, part: None }
    }

    pub fn serves(&self, point: &Point) -> bool {
        self.part.is_none_or(|part| part == point.part) && self.transform.suits(point)
    }
}

/// An expert with its error at every point of the sample.
#[derive(Clone)]
struct Scored {
    expert: Expert,
    score: Score,
}

impl Scored {
    fn loss(&self, members: &[usize]) -> Loss {
        self.score.loss(members.iter().copied())
    }
}

struct Search<'a> {
    block: &'a Block,
    subset: &'a Subset,
    /// The block under each transform that is allowed and suits a point.
    standardised: Vec<Standardised>,
    shapes: Vec<Shape>,
    context: &'a Context,
}

/// At most `most_regions` experts for a block of one part's points, over the subset's runs.
pub fn search(
    block: &Block,
    subset: &Subset,
    config: &GpConfig,
    most_regions: usize,
    context: &Context,
) -> Result<Vec<Expert>, TrainError> {
    let allowed = |transform: &Transform| {
        config.transform.is_none_or(|wanted| wanted == *transform)
            && block.points.iter().any(|point| transform.suits(point))
    };
    let transforms = [Transform::None, Transform::Sqrt, Transform::Log].into_iter().filter(allowed);
    let search = Search {
        block,
        subset,
        standardised: transforms.map(|transform| Standardised::new(block, transform)).collect(),
        shapes: config.kernel.map_or(SHAPES.to_vec(), |shape| vec![shape]),
        context,
    };
    let mut pool = search.transforms()?;
    search.prune(&mut pool, most_regions);
    let (regions, whole) = (members(&pool), loss(&pool));
    pool.par_iter_mut().zip(regions).try_for_each(|(scored, members)| {
        if search.matters(&scored.loss(&members), &whole) {
            search.refine(scored, &members)
        } else {
            Ok(())
        }
    })?;
    search.prune(&mut pool, most_regions);
    Ok(search.grow(pool, most_regions)?.into_iter().map(|scored| scored.expert).collect())
}

impl Search<'_> {
    fn runs(&self) -> f64 {
        self.subset.splits.independent_runs
    }

    fn matters(&self, part: &Loss, whole: &Loss) -> bool {
        part.total > (NEGLIGIBLE / (self.subset.runs.len() as f64).sqrt()).min(0.9) * whole.total
    }

    /// Whether a pool beats one without the `added` expert.
    fn is_worth(&self, larger: &Loss, smaller: &Loss, added: &Scored) -> bool {
        larger.beats(
            smaller,
            REGION_PARAMETERS * added.expert.kernel.parameters() as f64,
            self.runs(),
        )
    }

    fn under(&self, transform: Transform) -> &Standardised {
        let found = self.standardised.iter().find(|block| block.transform == transform);
        found.expect("experts only use the allowed transforms")
    }

    /// The leading POD coefficients of some points.
    fn targets(&self, transform: Transform, members: &[usize]) -> DMatrix<f64> {
        Pod::of(&self.under(transform).values.select_columns(members), LIKELIHOOD_MODES)
            .coefficients()
    }

    fn fit(
        &self,
        transform: Transform,
        start: &Kernel,
        targets: &DMatrix<f64>,
        effort: Effort,
    ) -> Result<Scored, TrainError> {
        let kernel = optimise(start, &self.subset.unit, targets, effort, &self.context.cancel);
        self.context.advance()?;
        let score =
            Scorer::new(&kernel, self.subset, usize::MAX).score(self.block, self.under(transform));
        let part = Some(self.block.points[0].part);
        Ok(Scored {
            expert: Expert { transform, kernel, objective: effort.objective, part },
            score,
        })
    }

    /// An expert for each transform, fitted to the points that it suits.
    fn transforms(&self) -> Result<Vec<Scored>, TrainError> {
        let (unit, points) = (&self.subset.unit, &self.block.points);
        let start = Kernel::warped(self.shapes[self.shapes.len() / 2], unit);
        let suited = |transform: Transform| -> Vec<usize> {
            (0..points.len()).filter(|&point| transform.suits(&points[point])).collect()
        };
        let plainest = self.standardised[0].transform;
        let targets = self.targets(plainest, &suited(plainest));
        let mut first = self.fit(plainest, &start, &targets, Effort::FULL)?;
        // Warps that start far from straight, or are many for the runs, may never find a field that is
        // nearly linear.
        if start.warps.iter().any(|&theta| theta != 0.0)
            || RUNS_PER_PARAMETER * unit.ncols() as f64 >= self.runs()
        {
            let plain = self.fit(
                plainest,
                &Kernel::nearly_linear(self.shapes[0], unit.ncols()),
                &targets,
                Effort::FULL,
            )?;
            if loss([&plain]).beats(&loss([&first]), 0.0, self.runs()) {
                first = plain;
            }
        }
        let refit = |&Standardised { transform, .. }: &Standardised| {
            let members = suited(transform);
            self.matters(&first.loss(&members), &loss([&first])).then(|| {
                self.fit(
                    transform,
                    &first.expert.kernel,
                    &self.targets(transform, &members),
                    Effort::QUICK,
                )
            })
        };
        let mut pool: Vec<Scored> =
            self.standardised[1..].par_iter().filter_map(refit).collect::<Result<_, _>>()?;
        // A transform costs the device time and precision, so it has to win as a region does.
        if !self.is_worth(&loss(pool.iter().chain([&first])), &loss([&first]), &first) {
            pool.clear();
        }
        pool.insert(0, first);
        Ok(pool)
    }

    /// Tries the other shapes, each further term, and the leave-one-out objective.
    fn refine(&self, best: &mut Scored, members: &[usize]) -> Result<(), TrainError> {
        let transform = best.expert.transform;
        let targets = self.targets(transform, members);
        let wins = |fit: &Scored, best: &Scored| {
            let added = fit.expert.kernel.parameters() - best.expert.kernel.parameters();
            fit.loss(members).beats(&best.loss(members), added as f64, self.runs())
        };
        let attempt = |best: &Scored, start: Kernel, effort: Effort| {
            let added = start.parameters() - best.expert.kernel.parameters();
            let fit = (RUNS_PER_PARAMETER * (added as f64) < self.runs())
                .then(|| self.fit(transform, &start, &targets, effort));
            fit.filter(|fit| fit.as_ref().map_or(true, |fit| wins(fit, best)))
        };

        let others = self.shapes.par_iter().filter(|&&shape| shape != best.expert.kernel.shape);
        let fits = others.map(|&shape| {
            self.fit(transform, &best.expert.kernel.reshaped(shape), &targets, Effort::FULL)
        });
        for fit in fits.collect::<Result<Vec<_>, _>>()? {
            if wins(&fit, best) {
                *best = fit;
            }
        }
        let plain = best.expert.kernel.parameters();
        // Detail brings shapes of its own, so it is left out if the user has set one.
        let mut terms = &Term::ALL[..Term::ALL.len() - usize::from(self.shapes.len() == 1)];
        // Terms are taken in order. An idle thread tries a later one, in case those before it fail.
        while let Some((index, fit)) = (terms.par_iter().enumerate())
            .by_uniform_blocks(rayon::current_num_threads())
            .find_map_first(|(index, &term)| {
                let start = best.expert.kernel.with(term, &self.subset.unit, &targets)?;
                Some((index, attempt(best, start, Effort::FULL)?))
            })
        {
            (*best, terms) = (fit?, &terms[index + 1..]);
        }
        // What looked like roughness may have been structure that the new terms now hold.
        let kernel = best.expert.kernel.clone();
        let smoother = self.shapes.iter().rev().skip_while(|&&shape| shape != kernel.shape).nth(1);
        if let Some(&shape) = smoother.filter(|_| kernel.parameters() > plain)
            && let Some(fit) = attempt(best, kernel.reshaped(shape), Effort::FULL)
        {
            *best = fit?;
        }
        let effort = Effort { objective: Objective::LeftOut, ..Effort::QUICK };
        let fit = self.fit(transform, &best.expert.kernel, &targets, effort)?;
        if fit.loss(members).beats(
            &best.loss(members),
            REFITTED_PARAMETERS * fit.expert.kernel.parameters() as f64,
            self.runs(),
        ) {
            *best = fit;
        }
        Ok(())
    }

    /// Splits the region with most error for as long as that is_worth its cost.
    fn grow(&self, mut pool: Vec<Scored>, most: usize) -> Result<Vec<Scored>, TrainError> {
        for _ in 0..most {
            let regions = pool.iter().zip(members(&pool));
            let total = |(scored, members): &(&Scored, Vec<usize>)| scored.loss(members).total;
            let (parent, members) =
                regions.max_by(|a, b| total(a).total_cmp(&total(b))).expect("an expert");
            if members.len() < 2 || pool.len() >= most {
                break;
            }
            let mut larger = [pool.clone(), self.split(parent, members)?].concat();
            self.prune(&mut larger, most);
            if !self.is_worth(&loss(&larger), &loss(&pool), parent) {
                break;
            }
            pool = larger;
        }
        Ok(pool)
    }

    /// The expert refitted to its easier points and to its harder ones, which err as much in all.
    fn split(&self, parent: &Scored, mut members: Vec<usize>) -> Result<Vec<Scored>, TrainError> {
        let errors = &parent.score.errors;
        members.sort_by(|&a, &b| errors[a].total_cmp(&errors[b]));
        let mut left = 0.5 * parent.loss(&members).total;
        let easy = members.iter().take_while(|&&point| {
            left -= errors[point];
            left > 0.0
        });
        let (easy, hard) = members.split_at(easy.count().clamp(1, members.len() - 1));
        let Expert { transform, kernel, .. } = &parent.expert;
        let refit = |half: &&[usize]| {
            self.fit(*transform, kernel, &self.targets(*transform, half), Effort::QUICK)
        };
        [easy, hard].par_iter().map(refit).collect()
    }

    /// Drops the expert that is least missed, until at most `most` remain and each is_worth its cost.
    fn prune(&self, pool: &mut Vec<Scored>, most: usize) {
        while pool.len() > 1 {
            let without = |dropped: usize| {
                (loss(pool[..dropped].iter().chain(&pool[dropped + 1..])), dropped)
            };
            let losses = (0..pool.len()).rev().map(without);
            let (smaller, dropped) =
                losses.min_by(|a, b| a.0.total.total_cmp(&b.0.total)).expect("two experts");
            if pool.len() <= most && self.is_worth(&loss(&*pool), &smaller, &pool[dropped]) {
                return;
            }
            pool.remove(dropped);
        }
    }
}

/// The expert with the least error at a point.
fn best_at(pool: &[&Scored], point: usize) -> usize {
    let by_error = |a: &usize, b: &usize| {
        pool[*a].score.errors[point].total_cmp(&pool[*b].score.errors[point])
    };
    (0..pool.len()).min_by(by_error).unwrap_or(0)
}

/// The sum over the points of the best expert's error.
fn loss<'a>(pool: impl IntoIterator<Item = &'a Scored>) -> Loss {
    let pool: Vec<&Scored> = pool.into_iter().collect();
    Score::weighted_loss(
        (0..pool[0].score.errors.len())
            .map(|point| (&pool[best_at(&pool, point)].score, point, 1.0)),
    )
}

/// The points that each expert predicts best.
fn members(pool: &[Scored]) -> Vec<Vec<usize>> {
    let (mut members, pool) = (vec![Vec::new(); pool.len()], Vec::from_iter(pool));
    (0..pool[0].score.errors.len()).for_each(|point| members[best_at(&pool, point)].push(point));
    members
}
