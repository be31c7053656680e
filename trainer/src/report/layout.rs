//! Where a field's values lie, and how they split into components.

use nirom_study::{Field, Mesh, Placed, Study};

use super::ReportConfig;
use crate::{VerifyError, subsample::subsample};

/// An axis this short holds components rather than places. No more than this many are drawn.
const MOST_COMPONENTS: usize = 4;

/// What one component is drawn on.
#[derive(Clone, Copy)]
pub enum Geometry<'m> {
    /// Its values in order.
    Sequence,
    /// Rows and columns.
    Grid([usize; 2]),
    Mesh {
        mesh: &'m Mesh,
        on_cells: bool,
    },
}

pub struct Layout<'m> {
    pub geometry: Geometry<'m>,
    /// The values in one component.
    pub places: usize,
    /// For a sequence, the name and values of a field that says where each value lies.
    pub axis: Option<(String, Vec<f64>)>,
    components: usize,
    /// How many components lie side by side at each place; 1 if each comes whole.
    width: usize,
    /// What a component is called.
    noun: &'static str,
}

impl<'m> Layout<'m> {
    /// The layout of each field of `study`. The user's shape and mesh apply to the fields that they
    /// fit, which must be at least one. `as_saved` may know axes that the model does not.
    pub fn all(
        config: &'m ReportConfig,
        study: &Study,
        as_saved: &[Field],
    ) -> Result<Vec<Self>, VerifyError> {
        let shaped = config.shape.iter().try_fold(1_usize, |size, &axis| size.checked_mul(axis));
        let shaped = shaped.filter(|&size| size > 0 && !config.shape.is_empty());
        let (mut layouts, mut first, mut shape_fits) = (Vec::new(), 0, config.shape.is_empty());
        for field in study.fields() {
            let (mut field, points) = (field.clone(), field.points());
            if let Some(size) = shaped.filter(|&size| points.is_multiple_of(size)) {
                (field.shape, shape_fits) = ([&[points / size], &config.shape[..]].concat(), true);
            } else if let ([saved], [_]) = (as_saved, &field.shape[..])
                && saved.points() == points
            {
                field.shape.clone_from(&saved.shape);
            }
            field.shape.retain(|&axis| axis > 1);
            let run = study.values().read(0..1, first..first + points)?;
            let on_mesh =
                config.mesh.as_ref().and_then(|m| Self::on_mesh(m, &field, run.as_slice()));
            layouts.push(on_mesh.unwrap_or_else(|| Self::of_axes(&field.shape)));
            first += points;
        }
        let on_mesh = |layout: &Self| matches!(layout.geometry, Geometry::Mesh { .. });
        let misfit = match &config.mesh {
            _ if !shape_fits => format!("the shape {:?}", config.shape),
            Some(mesh) if !layouts.iter().any(on_mesh) => {
                format!("a mesh of {} points and {} cells", mesh.points().len(), mesh.cells().len())
            }
            _ => return Ok(layouts),
        };
        let sizes: Vec<_> = study.fields().iter().map(|field| field.points().to_string()).collect();
        Err(VerifyError::Report(format!("{misfit} does not fit {} values", sizes.join(" or "))))
    }

    fn of_axes(axes: &[usize]) -> Self {
        let is_short = |axis: &usize| *axis <= MOST_COMPONENTS;
        let (place_axes, interleaved) = match axes {
            [rest @ .., last] if !rest.is_empty() && is_short(last) => (rest, true),
            [first, rest @ ..] if !rest.is_empty() && is_short(first) => (rest, false),
            _ => (axes, false),
        };
        let (place_axes, noun) = match place_axes.len() {
            ..=2 => (place_axes, "component"),
            count => (&place_axes[count - 2..], "slice"),
        };
        let geometry = match *place_axes {
            [rows, columns] => Geometry::Grid([rows, columns]),
            _ => Geometry::Sequence,
        };
        let (places, all): (usize, usize) = (place_axes.iter().product(), axes.iter().product());
        let width = if interleaved { axes[axes.len() - 1] } else { 1 };
        Self { geometry, places, axis: None, components: all / places, width, noun }
    }

    fn on_mesh(mesh: &'m Mesh, field: &Field, run: &[f64]) -> Option<Self> {
        let layout = |on_cells, places, components, interleaved| Self {
            geometry: Geometry::Mesh { mesh, on_cells },
            places,
            axis: None,
            components,
            width: if interleaved { components } else { 1 },
            noun: "component",
        };
        if let Ok(Placed { on_cells, tuples, components, by_component, .. }) =
            Placed::new(mesh, field, 0)
        {
            return Some(layout(on_cells, tuples, components, !by_component));
        }
        // A flat list does not say how it is ordered, but a component changes least along itself.
        let places = mesh.points().len();
        let components =
            run.len().checked_div(places).filter(|count| count * places == run.len())?;
        let roughness =
            |step| run.iter().zip(&run[step..]).map(|(a, b)| (a - b).abs()).sum::<f64>();
        Some(layout(false, places, components, roughness(components) < 0.7 * roughness(1)))
    }

    /// Of the components that are `wanted`, those to draw: all of a vector's, or some spread over a
    /// longer list.
    pub fn shown(&self, wanted: impl Fn(usize) -> bool) -> Vec<usize> {
        let all = Vec::from_iter((0..self.components).filter(|&component| wanted(component)));
        subsample(all.len(), MOST_COMPONENTS).into_iter().map(|at| all[at]).collect()
    }

    pub fn components(&self) -> usize {
        self.components
    }

    /// One component's values among a field's.
    pub fn pick<T: Copy + Into<f64>>(&self, component: usize, field: &[T]) -> Vec<f64> {
        let start = component / self.width * self.width * self.places + component % self.width;
        field.iter().skip(start).step_by(self.width).take(self.places).map(|&v| v.into()).collect()
    }

    /// Words that follow a caption, if there are several components.
    pub fn label(&self, component: usize) -> String {
        match self.components {
            1 => String::new(),
            count => format!("{} {} of {count}", self.noun, component + 1),
        }
    }
}
