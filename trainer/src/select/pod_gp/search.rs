//! Choosing transforms, kernels and regions by leave-one-out error, on a sample of the study.
//!
//! The search keeps a pool of experts. Each point belongs to the one that predicts it best, and a
//! region is an expert's points. A change stays if it lowers the mean error by a clear margin.

use nalgebra::DMatrix;
use nirom_linalg::kernel::Shape;
use rayon::prelude::*;

use super::expert::{Expert, Scorer};
use crate::{
    context::Context,
    data::{Block, levels},
    reduce::{Pod, Standardised, Transform},
    regress::gp::{Effort, Kernel, Objective, SHAPES, Term, optimise},
    select::{GpConfig, Searched},
    validate::gaps::Gap,
};

/// The modes that a kernel is optimised for.
pub const LIKELIHOOD_MODES: usize = 24;

/// An expert with its error at every point of the sample.
#[derive(Clone)]
struct Scored {
    expert: Expert,
    errors: Vec<f64>,
}

impl Scored {
    fn error(&self, members: &[usize]) -> f64 {
        members.iter().map(|&point| self.errors[point]).sum()
    }
}

struct Search<'a> {
    block: &'a Block,
    unit: &'a DMatrix<f64>,
    /// The block under each transform that is allowed and suits a point.
    standardised: Vec<Standardised>,
    gaps: &'a [Gap],
    shapes: Vec<Shape>,
    /// The share of the error that a change must remove. With few runs, luck gains more.
    margin: f64,
    context: &'a Context,
}

/// The experts for a block of one part's points, over the searched runs.
pub fn search(
    block: &Block,
    Searched { unit, gaps, .. }: &Searched,
    config: &GpConfig,
    most_regions: usize,
    context: &Context,
) -> Vec<Expert> {
    let allowed = |transform: &Transform| {
        config.transform.is_none_or(|wanted| wanted == *transform)
            && block.points.iter().any(|point| transform.suits(point))
    };
    let transforms = [Transform::None, Transform::Sqrt, Transform::Log].into_iter().filter(allowed);
    let search = Search {
        block,
        unit,
        standardised: transforms.map(|transform| Standardised::new(block, transform)).collect(),
        shapes: config.kernel.map_or(SHAPES.to_vec(), |shape| vec![shape]),
        margin: 0.4 / (unit.nrows() as f64).sqrt(),
        gaps,
        context,
    };
    let mut pool = search.transforms();
    search.prune(&mut pool, most_regions, search.margin);
    let (regions, whole) = (members(&pool), total(&pool));
    pool.par_iter_mut().zip(regions).for_each(|(scored, members)| {
        if search.matters(scored.error(&members), whole) {
            search.refine(scored, &members);
        }
    });
    search.prune(&mut pool, most_regions, search.margin);
    let pool = search.grow(pool, most_regions);
    pool.into_iter().map(|scored| scored.expert).collect()
}

impl Search<'_> {
    /// Whether work on a part of the error could clear the margin of the whole.
    fn matters(&self, part: f64, whole: f64) -> bool {
        part > 4.0 * self.margin * whole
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
    ) -> Scored {
        let kernel = optimise(start, self.unit, targets, effort);
        let runs: Vec<usize> = (0..self.unit.nrows()).collect();
        let errors = Scorer::new(&kernel, self.unit, &runs, self.gaps)
            .errors(self.block, self.under(transform));
        self.context.progress.send(crate::Event::Advance);
        Scored {
            expert: Expert {
                part: Some(self.block.points[0].part),
                ..Expert::new(transform, kernel)
            },
            errors,
        }
    }

    /// An expert for each transform, fitted to the points that it suits.
    fn transforms(&self) -> Vec<Scored> {
        let (inputs, points) = (self.unit.ncols(), &self.block.points);
        let start = Kernel {
            warps: (0..inputs).map(|input| levels::suggested_warp(self.unit, input)).collect(),
            ..Kernel::plain(self.shapes[self.shapes.len() / 2], inputs)
        };
        let suited = |transform: Transform| -> Vec<usize> {
            (0..points.len()).filter(|&point| transform.suits(&points[point])).collect()
        };
        let plainest = self.standardised[0].transform;
        let first =
            self.fit(plainest, &start, &self.targets(plainest, &suited(plainest)), Effort::FULL);
        let refit = |&Standardised { transform, .. }: &Standardised| {
            let members = suited(transform);
            self.matters(first.error(&members), total([&first])).then(|| {
                self.fit(
                    transform,
                    &first.expert.kernel,
                    &self.targets(transform, &members),
                    Effort::QUICK,
                )
            })
        };
        let mut pool: Vec<Scored> = self.standardised[1..].par_iter().filter_map(refit).collect();
        // A transform costs the device time and precision, so it must win by the margin.
        if total(pool.iter().chain([&first])) > (1.0 - self.margin) * total([&first]) {
            pool.clear();
        }
        pool.insert(0, first);
        pool
    }

    /// Tries the other shapes, each further term, and the leave-one-out objective.
    fn refine(&self, best: &mut Scored, members: &[usize]) {
        let transform = best.expert.transform;
        let targets = self.targets(transform, members);
        let others = self.shapes.par_iter().filter(|&&shape| shape != best.expert.kernel.shape);
        let fits = others.map(|&shape| {
            self.fit(transform, &best.expert.kernel.reshaped(shape), &targets, Effort::FULL)
        });
        for fit in fits.collect::<Vec<_>>() {
            if fit.error(members) < best.error(members) {
                *best = fit;
            }
        }
        let attempt = |best: &Scored, start: Kernel, effort: Effort| {
            // As in Akaike's criterion, each parameter gains about 1 / runs by luck alone.
            let added = start.parameters() - best.expert.kernel.parameters();
            let luck = added as f64 / self.unit.nrows() as f64;
            let enough = (-self.margin - luck).exp() * best.error(members);
            let fit = (luck < 0.25).then(|| self.fit(transform, &start, &targets, effort));
            fit.filter(|fit| fit.error(members) < enough)
        };
        let plain = best.expert.kernel.parameters();
        // Detail brings shapes of its own, so it is left out if the user has set one.
        let mut terms = &Term::ALL[..Term::ALL.len() - usize::from(self.shapes.len() == 1)];
        // Terms are taken in order. An idle thread tries a later one, in case those before it fail.
        while let Some((index, fit)) = (terms.par_iter().enumerate())
            .by_uniform_blocks(rayon::current_num_threads())
            .find_map_first(|(index, &term)| {
                let start = best.expert.kernel.with(term, self.unit, &targets)?;
                Some((index, attempt(best, start, Effort::FULL)?))
            })
        {
            (*best, terms) = (fit, &terms[index + 1..]);
        }
        // What looked like roughness may have been structure that the new terms now hold.
        let kernel = best.expert.kernel.clone();
        let smoother = self.shapes.iter().rev().skip_while(|&&shape| shape != kernel.shape).nth(1);
        if let Some(&shape) = smoother.filter(|_| kernel.parameters() > plain)
            && let Some(fit) = attempt(best, kernel.reshaped(shape), Effort::FULL)
        {
            *best = fit;
        }
        let effort = Effort { objective: Objective::LeftOut, ..Effort::QUICK };
        let before = best.error(members);
        if let Some(fit) = attempt(best, best.expert.kernel.clone(), effort) {
            *best = fit;
        }
        // About half of that gain, in the logarithm, is lost again on new runs.
        best.expert.selection_bias = (before / best.error(members)).sqrt().max(1.0);
    }

    /// Splits the region with most error for as long as that pays.
    fn grow(&self, mut pool: Vec<Scored>, most: usize) -> Vec<Scored> {
        for _ in 0..most {
            let (worst, members) = worst_region(&pool);
            if members.len() < 2 || pool.len() >= most {
                break;
            }
            let parent = &pool[worst];
            // A region brings a kernel's parameters, and each point then picks its luckier kernel.
            let luck = 0.5 * parent.expert.kernel.parameters() as f64 / self.unit.nrows() as f64;
            let mut larger = [pool.clone(), self.split(parent, members)].concat();
            self.prune(&mut larger, most, self.margin + luck);
            if total(&larger) > (-self.margin - luck).exp() * total(&pool) {
                break;
            }
            pool = larger;
        }
        pool
    }

    /// The expert refitted to its easier points and to its harder ones, which err as much in all.
    fn split(&self, parent: &Scored, mut members: Vec<usize>) -> Vec<Scored> {
        members.sort_by(|&a, &b| parent.errors[a].total_cmp(&parent.errors[b]));
        let mut left = 0.5 * parent.error(&members);
        let easy = members.iter().take_while(|&&point| {
            left -= parent.errors[point];
            left > 0.0
        });
        let (easy, hard) = members.split_at(easy.count().clamp(1, members.len() - 1));
        let Expert { transform, kernel, .. } = &parent.expert;
        let refit = |half: &&[usize]| {
            let mut fit =
                self.fit(*transform, kernel, &self.targets(*transform, half), Effort::QUICK);
            fit.expert.selection_bias = parent.expert.selection_bias;
            fit
        };
        [easy, hard].par_iter().map(refit).collect()
    }

    /// Drops the experts that are least missed, down to `most` and while the loss is under `margin`.
    fn prune(&self, pool: &mut Vec<Scored>, most: usize, margin: f64) {
        while pool.len() > 1 {
            let without =
                |dropped: usize| total(pool[..dropped].iter().chain(&pool[dropped + 1..]));
            let losses = (0..pool.len()).rev().map(|dropped| (without(dropped), dropped));
            let (loss, dropped) = losses.min_by(|a, b| a.0.total_cmp(&b.0)).expect("two experts");
            if pool.len() <= most && loss > (1.0 + margin) * total(&*pool) {
                return;
            }
            pool.remove(dropped);
        }
    }
}

/// The sum over the points of the best expert's error.
fn total<'a>(pool: impl IntoIterator<Item = &'a Scored>) -> f64 {
    let mut best: Vec<f64> = Vec::new();
    for scored in pool {
        best.resize(scored.errors.len(), f64::INFINITY);
        best.iter_mut().zip(&scored.errors).for_each(|(best, error)| *best = best.min(*error));
    }
    best.iter().sum()
}

/// The expert whose points hold most of the error, and those points.
fn worst_region(pool: &[Scored]) -> (usize, Vec<usize>) {
    let regions = members(pool).into_iter().enumerate();
    let worst = regions.max_by(|a, b| pool[a.0].error(&a.1).total_cmp(&pool[b.0].error(&b.1)));
    worst.expect("a pool has an expert")
}

/// The points that each expert predicts best.
fn members(pool: &[Scored]) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); pool.len()];
    for point in 0..pool[0].errors.len() {
        let by_error =
            |a: &usize, b: &usize| pool[*a].errors[point].total_cmp(&pool[*b].errors[point]);
        members[(0..pool.len()).min_by(by_error).unwrap_or(0)].push(point);
    }
    members
}
