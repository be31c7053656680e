//! Giving every point to the expert that predicts it best.
//!
//! The search sees a few hundred points, and a small hot spot may not be among them. So the pass that
//! scores every point also keeps the worst, and those get a search of their own if they are far worse
//! than any that was searched.

use std::{collections::BTreeSet, sync::Mutex};

use rayon::prelude::*;

use super::{
    scorer::Scorer,
    search::{Expert, Subset, search},
};
use crate::{
    TrainError,
    data::{Block, Data, Point},
    reduce::{Pod, Reduction, Standardised, Transform},
    select::{GpConfig, Rank, Training},
    work_limits::{MISSED_POINTS, SCORING_WORK, SEARCH_POINTS},
};

/// The fewest held-out rows that score a point.
const FEWEST_ROWS: usize = 32;
/// Points are scored this many at a time, so that their copies stay in the cache.
const SCORED_POINTS: usize = 128;
/// A point was missed if its error, in the field's unit, is this many times any searched point's.
const MISSED: f64 = 3.0;

/// Every point's region, and what each region holds.
pub struct Partition {
    /// With any missed points added to its sample.
    pub data: Data,
    pub membership: Vec<u8>,
    /// The experts that won a point, with the POD of their points.
    pub regions: Vec<(Expert, Pod)>,
}

impl Partition {
    /// One region of all points.
    pub fn whole(training: &Training, expert: Expert, rank: Rank) -> Result<Self, TrainError> {
        let Training { data, context, .. } = training;
        Ok(Self::of(
            data.clone(),
            std::slice::from_ref(&expert),
            Reduction::whole(data, expert.transform, rank.most_modes(), context)?,
        ))
    }

    /// Searches for each part's experts on the runs of the `subset`, and divides the points among them.
    pub fn searched(
        training: &Training,
        subset: &Subset,
        config: &GpConfig,
    ) -> Result<Self, TrainError> {
        let Training { data, context, .. } = training;
        let parts: BTreeSet<u8> = data
            .sample
            .points
            .iter()
            .filter(|point| point.counts())
            .map(|point| point.part)
            .collect();
        let most = config.most_regions(data.runs());
        let blocks: Vec<Block> = (parts.iter())
            .map(|&part| {
                data.sample
                    .thin(SEARCH_POINTS, |point| point.counts() && point.part == part)
                    .select_runs(&subset.runs)
            })
            .collect();
        context.step("Choosing kernels and regions", 0)?;
        let search_in = |blocks: &[Block], most: usize| {
            let experts =
                blocks.par_iter().map(|block| search(block, subset, config, most, context));
            Ok::<_, TrainError>(experts.collect::<Result<Vec<_>, _>>()?.concat())
        };
        let mut experts = search_in(&blocks, most.div_ceil(parts.len()))?;
        serve_all(data, &mut experts);

        let pool = Pool::new(&experts, subset, data);
        let counted = data.points.iter().filter(|point| point.counts()).count();
        let all_searched = blocks.iter().map(|block| block.points.len()).sum::<usize>() == counted;
        // The error over which a point of each part was missed.
        let mut limits = [f64::INFINITY; 1 << u8::BITS];
        for block in blocks.iter().filter(|_| most > 1 && !all_searched) {
            let errors = pool.best(block).into_iter().zip(&block.points);
            let largest =
                errors.map(|((_, error), point)| error * point.error_scale()).fold(0.0, f64::max);
            limits[usize::from(block.points[0].part)] = MISSED * largest;
        }
        let (reduction, missed) = pool.reduce(training, config.rank, &limits)?;
        let Some(missed) = missed else { return Ok(Self::of(data.clone(), &experts, reduction)) };

        context.step("Choosing kernels for the hardest points", 0)?;
        let known = missed.select_runs(&subset.runs);
        let of_part = |&part: &u8| Some(known.thin(usize::MAX, |point| point.part == part));
        let blocks: Vec<Block> =
            parts.iter().filter_map(of_part).filter(|block| !block.points.is_empty()).collect();
        let more = [experts.clone(), search_in(&blocks, 1)?].concat();
        let larger = Pool::new(&more, subset, data);
        let [before, after] =
            [&pool, &larger].map(|pool| pool.best(&known).iter().map(|best| best.1).sum::<f64>());
        // The sample keeps them either way, so that compiling and the claims see them.
        let data = data.with_sampled(&missed);
        if MISSED.sqrt() * after > before {
            return Ok(Self::of(data, &experts, reduction));
        }
        drop(reduction);
        Ok(Self::of(
            data,
            &more,
            larger.reduce(training, config.rank, &limits.map(|_| f64::INFINITY))?.0,
        ))
    }

    fn of(data: Data, experts: &[Expert], Reduction { membership, regions }: Reduction) -> Self {
        let regions = regions.into_iter().map(|(place, pod)| (experts[place].clone(), pod));
        Self { data, membership, regions: regions.collect() }
    }
}

/// A point that its part's experts do not suit gets a copy of one without its transform.
fn serve_all(data: &Data, experts: &mut Vec<Expert>) {
    for point in data.varying() {
        if !experts.iter().any(|expert| expert.serves(point)) {
            let like = experts
                .iter()
                .find(|expert| expert.part == Some(point.part))
                .unwrap_or(&experts[0]);
            experts.push(Expert {
                transform: Transform::None,
                part: Some(point.part),
                ..like.clone()
            });
        }
    }
}

/// Experts, ready to be scored at every point.
struct Pool<'a> {
    experts: &'a [Expert],
    subset: &'a Subset,
    scorers: Vec<Scorer<'a>>,
}

impl<'a> Pool<'a> {
    fn new(experts: &'a [Expert], subset: &'a Subset, data: &Data) -> Self {
        let rows = (SCORING_WORK / (subset.runs.len() * data.points.len())).max(FEWEST_ROWS);
        // With one expert there is nothing to choose, and a few rows show a point that it misses.
        let rows = if experts.len() == 1 { FEWEST_ROWS } else { rows };
        let scorers = experts.par_iter().map(|expert| Scorer::new(&expert.kernel, subset, rows));
        Self { experts, subset, scorers: scorers.collect() }
    }

    /// Each point's best expert and its error, for a block of the subset's runs.
    fn best(&self, block: &Block) -> Vec<(u8, f64)> {
        let (mut best, mut standardised) =
            (vec![(0, f64::INFINITY); block.points.len()], Vec::<Standardised>::new());
        for (region, (expert, scorer)) in self.experts.iter().zip(&self.scorers).enumerate() {
            if !block.points.iter().any(|point| expert.serves(point)) {
                continue;
            }
            let known = standardised.iter().position(|other| other.transform == expert.transform);
            let position = known.unwrap_or_else(|| {
                standardised.push(Standardised::new(block, expert.transform));
                standardised.len() - 1
            });
            let errors = scorer.score(block, &standardised[position]).errors;
            for ((best, error), point) in best.iter_mut().zip(errors).zip(&block.points) {
                if error < best.1 && expert.serves(point) {
                    *best = (region as u8, error);
                }
            }
        }
        best
    }

    /// The regions, and the points whose error in the field's unit is furthest over their part's limit.
    fn reduce(
        &self,
        training: &Training,
        rank: Rank,
        limits: &[f64],
    ) -> Result<(Reduction, Option<Block>), TrainError> {
        let is_scored = self.experts.len() > 1 || limits.iter().any(|limit| limit.is_finite());
        let missed = Mutex::new(Vec::<(f64, Point, Vec<f64>)>::new());
        let assign = |block: &Block| {
            let mut regions = vec![0; block.points.len()];
            let scored: Vec<usize> =
                (0..regions.len()).filter(|&at| is_scored && block.points[at].varies()).collect();
            for columns in scored.chunks(SCORED_POINTS) {
                let best = self.best(&block.select(columns).select_runs(&self.subset.runs));
                for (&column, (region, error)) in columns.iter().zip(best) {
                    let point = block.points[column];
                    regions[column] = region;
                    let excess = error * point.error_scale() / limits[usize::from(point.part)];
                    if excess > 1.0 && point.counts() {
                        keep_worst(
                            &mut missed.lock().expect("no holder panics"),
                            excess,
                            point,
                            block.values.column(column).as_slice(),
                        );
                    }
                }
            }
            regions
        };
        let transforms: Vec<Transform> =
            self.experts.iter().map(|expert| expert.transform).collect();
        let reduction = Reduction::new(
            &training.data,
            &transforms,
            rank.most_modes(),
            &training.context,
            assign,
        )?;
        let missed = missed.into_inner().expect("no holder panics");
        let columns = missed.iter().map(|(_, point, values)| (*point, &values[..]));
        Ok((
            reduction,
            (!missed.is_empty()).then(|| Block::of_columns(training.data.runs(), columns)),
        ))
    }
}

/// Keeps the [`MISSED_POINTS`] with most excess, in an order that does not depend on that of the calls.
fn keep_worst(worst: &mut Vec<(f64, Point, Vec<f64>)>, excess: f64, point: Point, values: &[f64]) {
    let place = worst.partition_point(|known| (known.0, known.1.index) > (excess, point.index));
    if place < MISSED_POINTS {
        worst.insert(place, (excess, point, values.to_vec()));
        worst.truncate(MISSED_POINTS);
    }
}
