//! A sparse Chebyshev series in the warped inputs: stable in f32, and free of `exp`.

use std::collections::{BTreeMap, BTreeSet};

use nalgebra::DMatrix;
use nirom_linalg::host;

use super::{
    design::Design,
    features::{Features, chebyshev_warp},
};
use crate::{
    compile::cost_model::{self, Cost, Price},
    data::{Domain, Warp, domain::MARGIN},
    graph::{Program, Register, Stage},
    jitter::factorise,
    regress::gp::Kernel,
};

/// A product of Chebyshev polynomials: the degree in each input.
type Degrees = Vec<u16>;

/// Terms of a series. Its variables map the warped valid range, margin included, onto [−1, 1].
pub struct Series {
    warps: Vec<Warp>,
    terms: Vec<Degrees>,
}

/// Tₙ of each variable at some points.
struct Polynomials(Vec<Vec<Vec<f64>>>);

impl Polynomials {
    fn new(series: &Series, unit: &DMatrix<f64>) -> Self {
        let variable = |input: usize| {
            let [gain, offset] = series.span(input);
            let v = unit.column(input).map(|u| gain * series.warps[input].apply(u) + offset);
            vec![vec![1.0; unit.nrows()], v.data.into()]
        };
        Self((0..unit.ncols()).map(variable).collect())
    }

    fn values<'t>(&mut self, terms: impl ExactSizeIterator<Item = &'t Degrees>) -> DMatrix<f64> {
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
        let mut table = Polynomials::new(&series, &design.unit);
        let mut values = DMatrix::zeros(targets.nrows(), 0);
        let (mut gram, mut residual) = (DMatrix::zeros(0, 0), targets.clone());
        let mut known = BTreeSet::from([vec![0; inputs]]);
        let mut frontier: BTreeMap<Degrees, f64> = BTreeMap::new();
        let mut newest = vec![(vec![0; inputs], 1.0)];
        // Up to 32 terms cost little, and let a generous budget buy more accuracy.
        let aim = |terms: usize| if terms < 32 { 0.02 * tolerance } else { tolerance };
        while series.count() == 0
            || (residual.norm_squared() > aim(series.count()) && series.count() < most)
        {
            for (term, promise) in &newest {
                // A product of an input's indicators is a sum of single ones, so it adds nothing.
                let is_new = |term: &Degrees| {
                    let mut inputs = design.indicators.iter().map(|own| &term[own.clone()]);
                    !known.contains(term) && inputs.all(|own| own.iter().sum::<u16>() <= 1)
                };
                for neighbour in neighbours(term).filter(is_new) {
                    let entry = frontier.entry(neighbour).or_insert(0.0);
                    *entry = entry.max(*promise);
                }
            }
            if frontier.is_empty() {
                break;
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

/// The terms that raise one of this term's degrees.
///
/// A degree may rise by two, as an even or odd function has only every other one. A term in one
/// input may rise by half its degree more, or a study of one input would gain two terms a round.
fn neighbours(term: &Degrees) -> impl Iterator<Item = Degrees> {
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

/// Takes the `batch` best terms out of the frontier, which holds each one's last score or its
/// parent's. Only the most promising are scored afresh, by their overlap with the residual.
fn best_candidates(
    frontier: &mut BTreeMap<Degrees, f64>,
    table: &mut Polynomials,
    design: &Design,
    residual: &DMatrix<f64>,
    batch: usize,
) -> Vec<(Degrees, f64)> {
    let mut candidates: Vec<(Degrees, f64)> =
        frontier.iter().map(|(term, &promise)| (term.clone(), promise)).collect();
    let best_first = |a: &(Degrees, f64), b: &(Degrees, f64)| b.1.total_cmp(&a.1);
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
        Polynomials::new(self, unit).values(self.terms.iter())
    }

    fn cost_each(&self) -> Cost {
        cost_model::PRODUCT
    }

    fn emit(
        &self,
        program: &mut Program,
        domain: &Domain,
        used: &[bool],
        _: Price,
    ) -> Vec<Register> {
        let wanted =
            || self.terms.iter().zip(used).filter(|(_, used)| **used).map(|(term, _)| term);

        let (mut warps, mut polynomials) = (Vec::new(), Vec::new());
        let single = |input: usize, degree: u16| -> Degrees {
            (0..self.warps.len()).map(|j| if j == input { degree } else { 0 }).collect()
        };
        for (input, &warp) in self.warps.iter().enumerate() {
            let degree = wanted().map(|term| term[input]).max().unwrap_or(0);
            if degree > 0 {
                warps.push(chebyshev_warp(domain, input, warp, self.span(input), degree));
                polynomials.extend((1..=degree).map(|n| single(input, n)));
            }
        }
        let mut registers =
            BTreeMap::from_iter(polynomials.into_iter().zip(program.push(Stage::Warps(warps))));

        // Each term is an earlier one times one polynomial; a missing earlier one is made first.
        let mut pending: Vec<Degrees> = wanted().cloned().collect();
        pending.sort_by_key(|term| std::cmp::Reverse(term.iter().filter(|&&n| n > 0).count()));
        let (mut products, first) = (Vec::new(), program.next_register());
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
                    registers.insert(term, first + products.len());
                    products.push([rest, factor]);
                }
                None => pending.extend([term, rest]),
            }
        }
        program.push(Stage::Products(products));
        self.terms
            .iter()
            .map(|term| registers.get(term).copied().unwrap_or(Register::ONE))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use nirom_linalg::kernel::Shape;

    use super::*;
    use crate::data::Draw;

    #[test]
    fn a_series_finds_a_polynomial_and_its_stages_compute_its_terms() {
        let runs = DMatrix::from_fn(20, 3, |run, j| (run * [1, 3, 7][j] % 20) as f64 / 19.0);
        let kernel = Kernel::plain(Shape::Rbf, 3);
        let domain = Domain::of_ranges(vec![[0.0, 1.0]; 3]);
        let design = Design::new(&mut Draw::new(&domain, &runs, 0, 0), 300, &kernel, 0.01);
        let u = |row: usize, j: usize| design.unit[(row, j)];
        let mut targets = DMatrix::from_fn(300, 1, |row, _| {
            u(row, 0).powi(3) + u(row, 0) * u(row, 1) * u(row, 2)
        });
        design.centre(&mut targets);
        let (series, left) = Series::grow(&kernel, &design, &targets, 1e-8, 100);
        assert!(left < 1e-8 && series.count() < 100, "{left} after {} terms", series.count());

        // Some terms are left out, so that the others lack the terms that they are products of.
        let used = Vec::from_iter((0..series.count()).map(|term| term % 2 == 1));
        let mut program = Program::new(3);
        let registers = series.emit(&mut program, &domain, &used, Price::new(0.0, None));
        let mut values = vec![1.0, 0.25, 0.5, 0.875];
        program.stages.iter().for_each(|stage| stage.run(&mut values));
        let expected = series.values(&DMatrix::from_row_slice(1, 3, &[0.25, 0.5, 0.875]));
        for term in (0..series.count()).filter(|&term| used[term]) {
            assert!((f64::from(values[registers[term].index()]) - expected[term]).abs() < 1e-5);
        }
    }
}
