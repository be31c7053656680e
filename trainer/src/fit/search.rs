//! Choosing transforms, kernels and regions by leave-one-out error, on a sample of the study.
//!
//! The search keeps a pool of experts. Each point belongs to the one that predicts it best, and a
//! region is an expert's points. A change stays if it lowers the mean error by a clear margin.

use nalgebra::DMatrix;
use nirom_linalg::{host, kernel::Shape};
use rayon::prelude::*;

use super::{
    GpConfig,
    expert::{Expert, left_out_errors, point_errors},
    gp::{Effort, Kernel, optimise},
    pod::Pod,
    survey::Block,
    transform::{Standardised, Transform},
};
use crate::{Progress, knob};

/// The modes that the likelihood looks at.
pub const LIKELIHOOD_MODES: usize = 32;

const TRANSFORMS: [Transform; 3] = [Transform::None, Transform::Sqrt, Transform::Log];
const SHAPES: [Shape; 3] = [Shape::Rbf, Shape::Matern52, Shape::Matern32];

/// An expert with its error at every point of the sample.
#[derive(Clone)]
struct Scored {
    expert: Expert,
    errors: Vec<f64>,
    residuals: DMatrix<f64>,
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
    shapes: Vec<Shape>,
    /// The share of the error that a change must remove. With few runs, luck gains more.
    margin: f64,
    progress: &'a Progress,
}

/// The experts for a block of points and the `unit` inputs of its runs.
pub fn search(
    block: &Block,
    unit: &DMatrix<f64>,
    config: &GpConfig,
    progress: &Progress,
) -> Vec<Expert> {
    let allowed = |transform: &&Transform| {
        config.transform.is_none_or(|wanted| wanted == **transform)
            && block.points.iter().any(|point| transform.suits(point))
    };
    let standardised = TRANSFORMS.iter().filter(allowed);
    let search = Search {
        block,
        unit,
        standardised: standardised.map(|&transform| Standardised::new(block, transform)).collect(),
        shapes: config.kernel.map_or(SHAPES.to_vec(), |shape| vec![shape]),
        margin: knob("MARGIN", 0.3) / (unit.nrows() as f64).sqrt(),
        progress,
    };
    progress.step("Choosing kernels and regions", 0);
    search.run(config.most_regions()).into_iter().map(|scored| scored.expert).collect()
}

impl Search<'_> {
    fn run(&self, most_regions: usize) -> Vec<Scored> {
        let inputs = self.unit.ncols();
        let shape = self.shapes[self.shapes.len() / 2];
        let start = Kernel { warps: vec![0.0; inputs], ..Kernel::plain(shape, inputs) };
        let everything: Vec<usize> = (0..self.block.points.len()).collect();
        let transform = self.standardised[0].transform;
        let targets = self.targets(transform, &everything, None);
        let first = self.fit(transform, &start, &targets, Effort::FULL);
        self.trace("first", std::slice::from_ref(&first));

        let mut pool = self.with_transforms(&first, &everything);
        pool.insert(0, first);
        self.trace("transforms", &pool);
        self.prune(&mut pool, most_regions);
        self.refine(&mut pool, true);
        self.trace("refined", &pool);
        let mut failures = 0;
        for _ in 0..2 * most_regions {
            if pool.len() >= most_regions || failures >= pool.len().min(knob("FAILS", 2.0) as usize)
            {
                break;
            }
            let mut regions = members(&pool).into_iter().enumerate().collect::<Vec<_>>();
            regions.sort_by(|a, b| pool[b.0].error(&b.1).total_cmp(&pool[a.0].error(&a.1)));
            let (worst, points) = &regions[failures];
            let mut larger = pool.clone();
            larger.extend(self.split(&pool[*worst], points));
            self.prune(&mut larger, most_regions);
            self.trace("split", &larger);
            if total(&larger) < (1.0 - self.margin) * total(&pool) {
                (pool, failures) = (larger, 0);
            } else {
                failures += 1;
            }
        }
        if pool.len() > 1 && knob("REREFINE", 0.0) > 0.0 {
            self.refine(&mut pool, knob("REREFINE", 0.0) > 1.0);
            self.trace("re-refined", &pool);
        }
        pool
    }

    fn trace(&self, what: &str, pool: &[Scored]) {
        if knob("TRACE", 0.0) > 0.0 {
            let parts: Vec<String> = pool
                .iter()
                .zip(members(pool))
                .map(|(s, m)| {
                    format!("{:?}/{:?}:{}", s.expert.transform, s.expert.kernel.shape, m.len())
                })
                .collect();
            eprintln!(
                "  {what} {:.3e} {parts:?} evals {:?}",
                total(pool) / self.block.points.len() as f64,
                crate::COUNT
            );
        }
    }

    fn under(&self, transform: Transform) -> &Standardised {
        let found = self.standardised.iter().find(|block| block.transform == transform);
        found.expect("experts only use the allowed transforms")
    }

    /// The leading POD coefficients of some points.
    fn targets(
        &self,
        transform: Transform,
        members: &[usize],
        by: Option<&Scored>,
    ) -> DMatrix<f64> {
        let mut values = self.under(transform).values.select_columns(members);
        if let Some(by) = by {
            let mean = by.error(members) / members.len() as f64;
            for (mut column, &p) in values.column_iter_mut().zip(members) {
                column *= (by.errors[p] / mean + 0.1).powf(-knob("IRLS", 0.0));
            }
        }
        Pod::of(&values, knob("LMODES", LIKELIHOOD_MODES as f64) as usize).coefficients()
    }

    fn fit(
        &self,
        transform: Transform,
        start: &Kernel,
        targets: &DMatrix<f64>,
        effort: Effort,
    ) -> Scored {
        let expert = Expert { transform, kernel: optimise(start, self.unit, targets, effort) };
        let runs: Vec<usize> = (0..self.unit.nrows()).collect();
        let map = expert.residual_map(self.unit, &runs);
        let residuals = left_out_errors(&map, &runs, self.block, self.under(transform));
        self.progress.advance();
        Scored { errors: point_errors(&residuals, self.block, transform), residuals, expert }
    }

    /// The expert refitted under each other transform, to the members that it suits.
    fn with_transforms(&self, from: &Scored, members: &[usize]) -> Vec<Scored> {
        let refit = |other: &Standardised| {
            let suits = |&point: &usize| other.transform.suits(&self.block.points[point]);
            let suited: Vec<usize> = members.iter().copied().filter(suits).collect();
            let matters = from.error(&suited) > 4.0 * self.margin * from.error(members);
            (other.transform != from.expert.transform && matters).then(|| {
                let targets = self.targets(other.transform, &suited, None);
                self.fit(other.transform, &from.expert.kernel, &targets, Effort::QUICK)
            })
        };
        self.standardised.par_iter().filter_map(refit).collect()
    }

    /// Tries other shapes, then more structure, in each region whose error matters.
    fn refine(&self, pool: &mut [Scored], structure: bool) {
        let (regions, whole) = (members(pool), total(&*pool));
        for (scored, members) in pool.iter_mut().zip(regions) {
            if scored.error(&members) < 4.0 * self.margin * whole {
                continue;
            }
            let transform = scored.expert.transform;
            let targets = self.targets(transform, &members, Some(scored));
            let others = self.shapes.iter().filter(|&&shape| shape != scored.expert.kernel.shape);
            let starts: Vec<Kernel> =
                others.map(|&shape| reshaped(&scored.expert.kernel, shape)).collect();
            let fits =
                starts.par_iter().map(|start| self.fit(transform, start, &targets, Effort::FULL));
            for fit in fits.collect::<Vec<_>>() {
                if knob("TRACE", 0.0) > 1.0 {
                    eprintln!(
                        "    {:?} {:.3}",
                        fit.expert.kernel.shape,
                        fit.error(&members) / scored.error(&members)
                    );
                }
                if fit.error(&members) < scored.error(&members) {
                    *scored = fit;
                }
            }
            for (index, extend) in EXTENSIONS
                .iter()
                .enumerate()
                .filter(|(i, _)| structure && (knob("EXT", 255.0) as usize >> i) & 1 == 1)
            {
                let mut start = scored.expert.kernel.clone();
                if !extend(&mut start) {
                    continue;
                }
                let fit = self.fit(transform, &start, &targets, Effort::FULL);
                if knob("TRACE", 0.0) > 1.0 {
                    eprintln!(
                        "    ext {index} {:.3}",
                        fit.error(&members) / scored.error(&members)
                    );
                }
                if fit.error(&members) < (1.0 - self.margin) * scored.error(&members) {
                    *scored = fit;
                }
            }
        }
    }

    /// Two experts, each refitted to a half of a region.
    fn split(&self, parent: &Scored, members: &[usize]) -> Vec<Scored> {
        if members.len() < 2 {
            return Vec::new();
        }
        let mut key = parent.errors.clone();
        if knob("SPLIT", 1.0) > 0.0 {
            // Points whose errors lie in the same runs want the same kernel.
            let mut patterns = parent.residuals.select_columns(members);
            for (mut column, &point) in patterns.column_iter_mut().zip(members) {
                column.apply(|error| {
                    *error =
                        (error.abs() / parent.errors[point].max(1e-300)).powf(knob("SPLIT", 1.0))
                });
            }
            let weights = nalgebra::DVector::from_iterator(
                members.len(),
                members.iter().map(|&p| parent.errors[p] / parent.error(members).max(1e-300)),
            );
            let mean = &patterns * &weights;
            patterns.column_iter_mut().for_each(|mut column| column -= &mean);
            let mut weighted = patterns.clone();
            weighted.column_iter_mut().zip(&weights).for_each(|(mut column, w)| column *= w.sqrt());
            let along = host::tr_mul(&patterns, &Pod::of(&weighted, 1).vectors);
            members.iter().zip(&along).for_each(|(&point, &along)| key[point] = along);
        }
        let mut order = members.to_vec();
        order.sort_by(|&a, &b| key[a].total_cmp(&key[b]));
        let (mut sum, half) = (0.0, 0.5 * parent.error(members));
        let cut = order.iter().take_while(|&&point| {
            sum += parent.errors[point];
            sum < half
        });
        let (low, high) = order.split_at(cut.count().clamp(1, order.len() - 1));
        let Expert { transform, kernel } = &parent.expert;
        let refit = |half: &[usize]| {
            self.fit(
                *transform,
                kernel,
                &self.targets(*transform, half, Some(parent)),
                Effort::QUICK,
            )
        };
        [low, high].par_iter().map(|half| refit(half)).collect()
    }

    /// Drops the experts that are least missed, down to `most` and while the loss is small.
    fn prune(&self, pool: &mut Vec<Scored>, most: usize) {
        while pool.len() > 1 {
            let without = |dropped: usize| {
                total(pool.iter().enumerate().filter(move |&(k, _)| k != dropped).map(|(_, s)| s))
            };
            let losses = (0..pool.len()).rev().map(|dropped| (without(dropped), dropped));
            let (loss, dropped) = losses.min_by(|a, b| a.0.total_cmp(&b.0)).expect("two experts");
            if pool.len() <= most && loss > (1.0 + self.margin) * total(&*pool) {
                return;
            }
            pool.remove(dropped);
        }
    }
}

/// A smoother shape reaches further, so it needs shorter length scales to describe the same data.
fn reshaped(kernel: &Kernel, shape: Shape) -> Kernel {
    let roughness = |shape| SHAPES.iter().position(|&other| other == shape).unwrap_or(0) as f64;
    let shift = knob("SHIFT", 0.8) * (roughness(kernel.shape) - roughness(shape));
    let mut kernel = Kernel { shape, ..kernel.clone() };
    kernel.scales.iter_mut().for_each(|scale| *scale += shift);
    kernel.directions.iter_mut().for_each(|weight| *weight *= shift.exp());
    kernel.noise[0] += knob("NSHIFT", 2.0);
    kernel
}

/// Terms to try adding to a kernel, each from a start that changes it little.
const EXTENSIONS: [fn(&mut Kernel) -> bool; 5] = [
    |kernel| {
        let new = kernel.tilts.is_empty();
        kernel.tilts.resize(kernel.inputs(), 0.0);
        new
    },
    |kernel| {
        let new = kernel.loads.is_empty();
        kernel.loads.resize(kernel.inputs(), 0.0);
        kernel.pivots.resize(kernel.inputs(), 0.0);
        new
    },
    |kernel| {
        let new = kernel.trends.is_empty();
        kernel.trends.resize(kernel.inputs(), 0.0);
        new
    },
    |kernel| {
        let start: Vec<f64> = kernel.scales.iter().map(|scale| 0.3 * scale.exp()).collect();
        kernel.directions.extend(start);
        kernel.inputs() > 1
    },
    |kernel| {
        let start: Vec<f64> = kernel
            .scales
            .iter()
            .enumerate()
            .map(|(j, scale)| [0.3, -0.3][j % 2] * scale.exp())
            .collect();
        kernel.directions.extend(start);
        kernel.inputs() > 2 && kernel.directions.len() > kernel.inputs()
    },
];

/// The sum over the points of the best expert's error.
fn total<'a>(pool: impl IntoIterator<Item = &'a Scored>) -> f64 {
    let mut best: Vec<f64> = Vec::new();
    for scored in pool {
        best.resize(scored.errors.len(), f64::INFINITY);
        best.iter_mut().zip(&scored.errors).for_each(|(best, error)| *best = best.min(*error));
    }
    best.iter().sum()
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
