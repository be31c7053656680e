//! Interpolating a run from its own mesh onto another.

use std::{cell::Cell, io};

use super::{
    MeshField, Reference, Stencil,
    estimate::{PATCH, error_weights},
    locate::{self, Adjacency},
    neighbours, scattered,
    sites::Sites,
};
use crate::{
    Mesh, Placed,
    error::invalid,
    limits::{self, MAX_POINTS},
};

/// The points of each run at which the error is estimated.
const ERROR_SAMPLES: usize = 500;

/// The mesh that all runs are brought onto.
pub struct Target(Reference);

/// What interpolation did to one field of one run.
#[derive(Clone, Copy, Default)]
pub struct AddedError {
    /// The estimated mean square of the error.
    pub mean_square: f64,
    /// The largest value of any component less its least.
    pub range: f64,
}

impl Target {
    pub fn new(mesh: Mesh) -> Self {
        Self(Reference::new(mesh))
    }

    /// Moves `fields` from the points or cells of `mesh` to those of the target.
    pub fn map(&self, mesh: &Mesh, fields: &mut [MeshField]) -> io::Result<Vec<AddedError>> {
        let is_same = matches!(self.0.reorder(mesh, fields), Ok(Some(_)));
        let mut errors = Vec::from_iter(
            fields.iter().map(|field| AddedError { mean_square: 0.0, range: range(field) }),
        );
        for on_cells in [false, true] {
            let both = fields.iter_mut().zip(&mut errors);
            let (mut fields, errors): (Vec<_>, Vec<_>) =
                both.filter(|(field, _)| field.placed.on_cells == on_cells).unzip();
            if !is_same && !fields.is_empty() {
                let sites = self.0.sites(on_cells && self.0.mesh.has_cells());
                let mut sampler = Sampler {
                    mesh,
                    on_cells,
                    from: Sites::new(mesh.sites(on_cells)),
                    to: sites,
                    located: None,
                    last_radius: Cell::new(0.0),
                };
                let mapped = sampler.interpolate(&fields)?;
                errors
                    .into_iter()
                    .zip(sampler.mean_squares(&fields))
                    .for_each(|(error, square)| error.mean_square = square);
                for (field, values) in fields.iter_mut().zip(mapped) {
                    (field.placed.tuples, field.values) = (sites.positions.len(), values);
                }
            }
            fields.into_iter().for_each(|field| field.field.shape = field.placed.shape());
        }
        Ok(errors)
    }
}

fn range(field: &MeshField) -> f64 {
    let of_component = |component| {
        let values = (0..field.placed.tuples).map(|tuple| field.value(tuple, component));
        values.clone().fold(f64::NAN, f64::max) - values.fold(f64::NAN, f64::min)
    };
    (0..field.placed.components).map(of_component).fold(0.0, f64::max)
}

/// Gives the weights of a run's points or cells at each site of the target.
struct Sampler<'a> {
    mesh: &'a Mesh,
    on_cells: bool,
    from: Sites,
    to: &'a Sites,
    /// The cell of each site and the cells' neighbours, unless the mesh is bare points.
    located: Option<(Vec<Option<u32>>, Adjacency<'a>)>,
    /// See [`neighbours::weigh`].
    last_radius: Cell<f64>,
}

impl Sampler<'_> {
    /// Sets `stencil` for a `site`. It is false if that is well outside the run's mesh.
    fn weigh(&self, site: usize, stencil: &mut Stencil) -> bool {
        stencil.clear();
        let point = &self.to.positions[site];
        let Some((cells, adjacency)) = &self.located else {
            return neighbours::weigh(&self.from, point, &self.last_radius, stencil);
        };
        let Some(cell) = cells[site] else { return false };
        if self.on_cells {
            stencil.extend(adjacency.ring(&[cell as usize]).into_iter().map(|cell| (cell, 0.0)));
            neighbours::fit(&self.from.positions, point, stencil);
        } else {
            locate::weigh_nodes(self.mesh, cell as usize, point, stencil);
        }
        true
    }

    fn interpolate(&mut self, fields: &[&mut MeshField]) -> io::Result<Vec<Vec<f64>>> {
        let (tuples, mut mapped) = (self.to.positions.len(), Vec::new());
        for field in fields {
            limits::check(tuples * field.placed.components, MAX_POINTS, "points")?;
            let placed = Placed { tuples, ..field.placed.clone() };
            mapped.push((vec![0.0; tuples * placed.components], placed));
        }
        let mut store = |site: usize, stencil: &Stencil| {
            for (field, (values, placed)) in fields.iter().zip(&mut mapped) {
                for component in 0..placed.components {
                    values[placed.index(site, component)] = interpolated(field, component, stencil);
                }
            }
        };
        let (mut stencil, mut is_done, mut outside) =
            (Stencil::new(), vec![false; tuples], Vec::new());
        if self.mesh.has_cells() {
            // The search gives the nodes' weights at most sites.
            let cells = locate::cells(self.mesh, self.to, |site, place| {
                if !self.on_cells {
                    stencil.clear();
                    stencil.extend(place.stencil());
                    store(site, &stencil);
                    is_done[site] = true;
                }
            });
            self.located = Some((cells, Adjacency::new(self.mesh)));
        }
        for site in (0..tuples).filter(|&site| !is_done[site]) {
            if self.weigh(site, &mut stencil) { store(site, &stencil) } else { outside.push(site) }
        }
        match outside.first().map(|&site| self.to.positions[site].map(|x| x as f32)) {
            Some([x, y, z]) => Err(invalid!(
                "{} of the {tuples} points to map onto lie well outside its mesh, such as \
                 ({x}, {y}, {z}); check the units, or map onto a mesh that every run covers",
                outside.len()
            )),
            None => Ok(mapped.into_iter().map(|(values, _)| values).collect()),
        }
    }

    /// The points or cells around a `site`, enough to fit a quadratic to.
    fn patch(&self, site: usize) -> Vec<usize> {
        let Some((cells, adjacency)) = &self.located else {
            return self
                .from
                .nearest(&self.to.positions[site])
                .take(PATCH)
                .map(|(index, _)| index)
                .collect();
        };
        let (mut cells, mut patch) =
            (Vec::from_iter(cells[site].map(|cell| cell as usize)), Vec::new());
        for _ in 0..2 {
            if patch.len() < PATCH {
                cells = adjacency.ring(&cells);
                patch = if self.on_cells { cells.clone() } else { adjacency.nodes(&cells) };
            }
        }
        patch
    }

    /// The estimated mean square of each field's error, where it has values.
    fn mean_squares(&self, fields: &[&mut MeshField]) -> Vec<f64> {
        let (mut sums, mut stencil) = (vec![(0.0, 0.0_f64); fields.len()], Stencil::new());
        for site in scattered(self.to.positions.len(), ERROR_SAMPLES) {
            self.weigh(site, &mut stencil);
            let weights = error_weights(
                &self.from.positions,
                &self.to.positions[site],
                &stencil,
                &self.patch(site),
            );
            for (field, (sum, count)) in fields.iter().zip(&mut sums) {
                let errors = (0..field.placed.components).map(|at| weighted(field, at, &weights));
                for error in errors.filter(|error| error.is_finite()) {
                    (*sum, *count) = (*sum + error * error, *count + 1.0);
                }
            }
        }
        sums.into_iter().map(|(sum, count)| sum / count.max(1.0)).collect()
    }
}

/// `Σ wᵢ (yᵢ - y₀)`, which is exactly 0 for equal values.
fn weighted(field: &MeshField, component: usize, stencil: &Stencil) -> f64 {
    let value = |index: usize| field.value(index, component);
    stencil.iter().map(|&(index, weight)| weight * (value(index) - value(stencil[0].0))).sum()
}

fn interpolated(field: &MeshField, component: usize, stencil: &Stencil) -> f64 {
    let value = field.value(stencil[0].0, component) + weighted(field, component, stencil);
    // A fit has negative weights too, and must not take a concentration below zero.
    let rests_on_zero = || stencil.iter().all(|&(index, _)| field.value(index, component) >= 0.0);
    if value < 0.0 && rests_on_zero() { 0.0 } else { value }
}
