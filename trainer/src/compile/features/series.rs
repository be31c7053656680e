//! A sparse Chebyshev series in the warped inputs: stable in f32, and free of `exp`.

use std::collections::{BTreeMap, BTreeSet};

use nalgebra::DMatrix;
use nirom_linalg::host;
use nirom_shared::Product;

use super::{Features, warp_record};
use crate::{
    compile::{
        builder::{Builder, ONE},
        design::Design,
        price::{Cost, Price, cost},
    },
    data::{Domain, Warp, domain::MARGIN},
    jitter::factorise,
    regress::gp::Kernel,
};

/// A product of Chebyshev polynomials: the degree in each input.
type Term = Vec<u16>;

/// Terms of a series. Its variables map the warped valid range, margin included, onto [−1, 1].
pub struct Series {
    warps: Vec<Warp>,
    terms: Vec<Term>,
}

/// Tₙ of each variable at some points.
struct Table(Vec<Vec<Vec<f64>>>);

impl Table {
    fn new(series: &Series, unit: &DMatrix<f64>) -> Self {
        let variable = |input: usize| {
            let [gain, offset] = series.span(input);
            let v = unit.column(input).map(|u| gain * series.warps[input].apply(u) + offset);
            vec![vec![1.0; unit.nrows()], v.data.into()]
        };
        Self((0..unit.ncols()).map(variable).collect())
    }

    fn values<'t>(&mut self, terms: impl ExactSizeIterator<Item = &'t Term>) -> DMatrix<f64> {
        let rows = self.0[0][0].len();
        let mut values = DMatrix::from_element(rows, terms.len(), 1.0);
        for (column, term) in values.as_mut_slice().chunks_mut(rows).zip(terms) {
            for (orders, &degree) in self.0.iter_mut().zip(term).filter(|(_, degree)| **degree > 0)
            {
                for n in orders.len()..=degree.into() {
                    let next = |i: usize| 2.0 * orders[1][i] * orders[n - 1][i] - orders[n - 2][i];
                    orders.push((0..rows).map(next).collect());
                }
                column
                    .iter_mut()
                    .zip(&orders[usize::from(degree)])
                    .for_each(|(value, t)| *value *= t);
            }
        }
        values
    }
}

impl Series {
    /// Grows a series in `kernel`'s warps until it leaves at most `tolerance` of the centred,
    /// weighted `targets` (points × outputs) unexplained, or has `most` terms.
    ///
    /// Each round adds the neighbours of the present terms that correlate best with the residual.
    pub fn grow(
        kernel: &Kernel,
        design: &Design,
        targets: &DMatrix<f64>,
        tolerance: f64,
        most: usize,
    ) -> (Self, f64) {
        let inputs = kernel.inputs();
        let mut series =
            Self { warps: (0..inputs).map(|j| kernel.warp(j)).collect(), terms: Vec::new() };
        let mut table = Table::new(&series, &design.unit);
        let mut values = DMatrix::zeros(targets.nrows(), 0);
        let (mut gram, mut residual) = (DMatrix::zeros(0, 0), targets.clone());
        let mut known = BTreeSet::from([vec![0; inputs]]);
        let mut frontier: BTreeMap<Term, f64> = BTreeMap::new();
        let mut newest = vec![(vec![0; inputs], 1.0)];
        // A short series is cheap to take further, which lets a generous budget buy more accuracy.
        let aim = |terms: usize| if terms < 32 { 0.02 * tolerance } else { tolerance };
        while series.count() == 0
            || (residual.norm_squared() > aim(series.count()) && series.count() < most)
        {
            for (term, promise) in &newest {
                for neighbour in neighbours(term).filter(|term| !known.contains(term)) {
                    let entry = frontier.entry(neighbour).or_insert(0.0);
                    *entry = entry.max(*promise);
                }
            }
            let old = series.terms.len();
            let batch = (old / 2).max(2 * inputs + 8).min(most - old).max(1);
            newest = best_candidates(&mut frontier, &mut table, design, &residual, batch);
            series.terms.extend(newest.iter().map(|(term, _)| term.clone()));
            known.extend(series.terms[old..].iter().cloned());

            let mut added = table.values(series.terms[old..].iter());
            design.centre(&mut added);
            let size = series.terms.len();
            values = values.resize_horizontally(size, 0.0);
            values.columns_range_mut(old..).copy_from(&added);
            gram = gram.resize(size, size, 0.0);
            gram.rows_range_mut(old..).copy_from(&host::tr_mul(&added, &values));
            let coefficients = factorise(&gram, 1e-14).solve(host::tr_mul(&values, targets));
            residual = targets - host::mul(&values, &coefficients);
        }
        (series, residual.norm_squared())
    }

    /// Gain and offset from a warped input to its variable.
    fn span(&self, input: usize) -> [f64; 2] {
        let [low, high] = [-MARGIN, 1.0 + MARGIN].map(|u| self.warps[input].apply(u));
        [2.0 / (high - low), -(high + low) / (high - low)]
    }
}

/// A step of two passes over the gaps of an even or odd function. A term in one input looks
/// further ahead, since with one input nothing else fills a round.
fn neighbours(term: &Term) -> impl Iterator<Item = Term> {
    let total: u16 = term.iter().sum();
    (0..term.len()).flat_map(move |input| {
        let reach = match term[input] {
            degree if degree == total => 2 + degree / 2,
            0 => 1,
            _ => 2,
        };
        (1..=reach).map(move |step| {
            let mut neighbour = term.clone();
            neighbour[input] += step;
            neighbour
        })
    })
}

/// Scores the most promising part of the frontier against the residual, and takes out the best.
fn best_candidates(
    frontier: &mut BTreeMap<Term, f64>,
    table: &mut Table,
    design: &Design,
    residual: &DMatrix<f64>,
    batch: usize,
) -> Vec<(Term, f64)> {
    let mut candidates: Vec<(Term, f64)> =
        frontier.iter().map(|(term, &promise)| (term.clone(), promise)).collect();
    let best_first = |a: &(Term, f64), b: &(Term, f64)| b.1.total_cmp(&a.1);
    candidates.sort_by(best_first);
    candidates.truncate(6 * batch);
    let mut weighted = residual.clone();
    for mut column in weighted.column_iter_mut() {
        column.iter_mut().zip(&design.roots).for_each(|(value, root)| *value *= root);
    }
    for chunk in candidates.chunks_mut(64) {
        let overlaps = host::tr_mul(&weighted, &table.values(chunk.iter().map(|(term, _)| term)));
        for ((term, score), overlap) in chunk.iter_mut().zip(overlaps.column_iter()) {
            // Each factor halves a term's mean square.
            let factors = term.iter().filter(|&&degree| degree > 0).count();
            *score = overlap.norm_squared() * 2_f64.powi(factors as i32);
            frontier.insert(term.clone(), *score);
        }
    }
    candidates.sort_by(best_first);
    candidates.truncate(batch);
    for (term, _) in &candidates {
        frontier.remove(term);
    }
    candidates
}

impl Features for Series {
    fn count(&self) -> usize {
        self.terms.len()
    }

    fn values(&self, unit: &DMatrix<f64>) -> DMatrix<f64> {
        Table::new(self, unit).values(self.terms.iter())
    }

    fn unit_cost(&self) -> Cost {
        cost(4.0, 13.0)
    }

    fn emit(&self, builder: &mut Builder, domain: &Domain, used: &[bool], _: Price) -> Vec<u16> {
        let wanted =
            || self.terms.iter().zip(used).filter(|(_, used)| **used).map(|(term, _)| term);
        let mut registers: BTreeMap<Term, u16> = BTreeMap::new();
        let (mut warps, mut next) = (Vec::new(), builder.next_register());
        let single = |input: usize, degree: u16| -> Term {
            (0..self.warps.len()).map(|j| if j == input { degree } else { 0 }).collect()
        };
        for (input, &warp) in self.warps.iter().enumerate() {
            let degree = wanted().map(|term| term[input]).max().unwrap_or(0);
            if degree > 0 {
                warps.push(warp_record(domain, input, warp, self.span(input), degree.into()));
                registers
                    .extend((1..=degree).map(|n| (single(input, n), next.wrapping_add(n - 1))));
                next = next.wrapping_add(degree);
            }
        }
        builder.warps(&warps);

        // Each term is an earlier one times one polynomial; a missing earlier one is made first.
        let mut pending: Vec<Term> = wanted().cloned().collect();
        pending.sort_by_key(|term| std::cmp::Reverse(term.iter().filter(|&&n| n > 0).count()));
        let mut products = Vec::new();
        while let Some(term) = pending.pop() {
            if registers.contains_key(&term) {
                continue;
            }
            let splits = (0..term.len()).filter(|&input| term[input] > 0).map(|input| {
                let mut rest = term.clone();
                rest[input] = 0;
                (rest, registers[&single(input, term[input])])
            });
            let (rest, factor) =
                splits.max_by_key(|(rest, _)| registers.contains_key(rest)).expect("a factor");
            match registers.get(&rest) {
                Some(&rest) => {
                    registers.insert(term, next.wrapping_add(products.len() as u16));
                    products.push(Product([rest, factor]));
                }
                None => pending.extend([term, rest]),
            }
        }
        builder.products(&products);
        self.terms.iter().map(|term| registers.get(term).copied().unwrap_or(ONE)).collect()
    }
}
