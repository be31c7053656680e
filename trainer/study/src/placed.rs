//! How a field's values map to a mesh's points or cells.

use std::borrow::Cow;

use crate::{Field, Mesh, StudyError};

/// How a field lies on the mesh.
pub struct Placed {
    pub(crate) name: String,
    /// Where its values start in a run.
    start: usize,
    /// Whether its values belong to cells, instead of points.
    pub on_cells: bool,
    /// The number of those cells or points.
    pub tuples: usize,
    /// The number of values at each.
    pub components: usize,
    /// Whether each component's values come together, instead of each point's.
    pub by_component: bool,
}

impl Placed {
    /// Fits a field, whose values begin at `start` in a run, to the mesh's points or cells.
    pub fn new(mesh: &Mesh, field: &Field, start: usize) -> Result<Self, StudyError> {
        let cell_name = field.name.strip_prefix("cell/");
        let name = cell_name.unwrap_or(&field.name);
        let (points, cells, len) = (mesh.points.len(), mesh.types.len(), field.points());
        let mut sites = [(false, points), (true, cells)];
        if cell_name.is_some() || mesh.cell_arrays.iter().any(|array| name.starts_with(array)) {
            sites.reverse();
        }
        let leads = |count: usize| {
            (1..=field.shape.len()).any(|end| field.shape[..end].iter().product::<usize>() == count)
        };
        let trails = |count: usize| {
            (0..field.shape.len())
                .any(|start| field.shape[start..].iter().product::<usize>() == count)
        };
        let site = sites.iter().find(|(_, count)| *count == len);
        let site = site.or_else(|| sites.iter().find(|&&(_, count)| leads(count) || trails(count)));
        if let Some(&(on_cells, tuples)) = site {
            let (name, components) = (name.replace(char::is_control, " "), len / tuples);
            return Ok(Self {
                name,
                start,
                on_cells,
                tuples,
                components,
                by_component: !leads(tuples),
            });
        }
        let mut problem =
            format!("{name} has {len} values, but the mesh has {points} points and {cells} cells");
        if let Some((_, count)) = sites.iter().find(|(_, count)| len.is_multiple_of(*count)) {
            let components = len / count;
            problem += &format!(
                "; add --shape {components}x{count} if each component's values come together, or \
                 --shape {count}x{components} if each point's do"
            );
        }
        Err(StudyError::Mismatch(problem))
    }

    /// The field's values in a `run`, with each point's components together.
    pub(crate) fn tuples<'a>(&self, run: &'a [f32]) -> Cow<'a, [f32]> {
        let values = &run[self.start..][..self.tuples * self.components];
        if !self.by_component {
            return values.into();
        }
        let value = |at: usize| values[at % self.components * self.tuples + at / self.components];
        (0..values.len()).map(value).collect()
    }
}
