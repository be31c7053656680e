//! The grid under a variable, by chapter 5 of the CF conventions.

use std::{hash::Hash, io, sync::Arc};

use super::Variables;
use crate::{
    Mesh,
    array::{self, LazyMesh, MeshSource},
    formats::{
        mesh_builder::{MeshBuilder, grid_points, zipped_points},
        variable::{Values, Variable},
    },
    limits::MAX_POINTS,
    storage::Digest,
};

struct Grid {
    /// The points along each axis, fastest first.
    lattice: [usize; 3],
    coordinates: Vec<Arc<Variable>>,
    /// Whether each coordinate has a value for each point, and not for each index along one axis.
    is_listed: bool,
}

/// The grid under a variable with up to three axes: from the variables that are `listed` in its
/// `coordinates`, or else from each dimension's own. The last axis is x.
pub fn under(
    variables: &Variables,
    dimensions: &[String],
    shape: &[usize],
    listed: &str,
) -> Option<LazyMesh> {
    let axes = long_axes(dimensions, shape);
    if !(1..=3).contains(&axes.len()) || array::count(shape) > MAX_POINTS {
        return None;
    }
    let spans = |other: &Arc<Variable>| {
        matches!(other.values, Values::Numbers(_))
            && long_axes(&other.dimensions, &other.shape) == axes
    };
    let listed = listed.split_whitespace().filter_map(|name| variables.get(name).cloned());
    let mut coordinates: Vec<_> = listed.filter(spans).collect();
    coordinates.sort_by_key(|other| (direction(other), other.name.clone()));
    let is_listed = (axes.len()..=3).contains(&coordinates.len());
    if !is_listed {
        let ticks = |&(name, len): &(&String, usize)| {
            variables.coordinate(name).filter(|ticks| ticks.shape == [len]).cloned()
        };
        coordinates = axes.iter().map(ticks).collect::<Option<_>>()?;
    }
    let lattice = [0, 1, 2].map(|axis| axes.get(axis).map_or(1, |axis: &(_, usize)| axis.1));
    Some(Arc::new(Grid { lattice, coordinates, is_listed }))
}

/// The name and the length of each axis that is longer than one, fastest first.
fn long_axes<'a>(dimensions: &'a [String], shape: &[usize]) -> Vec<(&'a String, usize)> {
    dimensions.iter().zip(shape.iter().copied()).rev().filter(|(_, len)| *len != 1).collect()
}

/// Orders longitude before latitude, and both before the rest.
fn direction(variable: &Variable) -> u8 {
    match (variable.text("axis"), variable.text("units")) {
        ("X", _) | (_, "degrees_east" | "degree_east") => 0,
        ("Y", _) | (_, "degrees_north" | "degree_north") => 1,
        _ => 2,
    }
}

impl MeshSource for Grid {
    fn load(&self) -> io::Result<Mesh> {
        let lists = self.coordinates.iter().map(|axis| axis.all()?.to_vec());
        let lists: Vec<Vec<f64>> = lists.collect::<io::Result<_>>()?;
        let points = if self.is_listed { zipped_points(&lists)? } else { grid_points(&lists)? };
        // Stations in a list are not neighbours.
        match self.lattice {
            [_, 1, 1] if lists.len() > 1 => Ok(Mesh::cloud(points)),
            lattice => MeshBuilder::lattice(points, lattice),
        }
    }

    fn digest(&self, digest: &mut Digest) -> io::Result<()> {
        (self.lattice, self.is_listed).hash(digest);
        self.coordinates.iter().try_for_each(|axis| axis.digest(digest))
    }
}
