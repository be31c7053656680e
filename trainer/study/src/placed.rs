//! How a field's values map to a mesh's points or cells.

use std::borrow::Cow;

use crate::{Field, Mesh, StudyError};

/// How a field lies on the mesh.
#[derive(Clone)]
pub struct Placed {
    pub(crate) name: String,
    /// Where its values start in a run.
    pub(crate) start: usize,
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
        let whole = sites.iter().filter(|(_, count)| *count == len);
        if let Some(placed) = whole.chain(&sites).find_map(|&site| Self::on(field, site)) {
            return Ok(Self { name: name.replace(char::is_control, " "), start, ..placed });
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

    /// A field on `tuples` points or cells, if its first or its last axes count those.
    pub(crate) fn on(field: &Field, (on_cells, tuples): (bool, usize)) -> Option<Self> {
        let counts = |axes: &[usize]| axes.iter().product::<usize>() == tuples;
        let leads = (1..=field.shape.len()).any(|end| counts(&field.shape[..end]));
        let trails = (0..field.shape.len()).any(|start| counts(&field.shape[start..]));
        (leads || trails).then(|| {
            let (name, components) = (field.name.clone(), field.points() / tuples);
            Self { name, start: 0, on_cells, tuples, components, by_component: !leads }
        })
    }

    /// Where a component of a tuple is among the field's values.
    pub(crate) fn index(&self, tuple: usize, component: usize) -> usize {
        match self.by_component {
            true => component * self.tuples + tuple,
            false => tuple * self.components + component,
        }
    }

    /// The tuples and the components as axes.
    pub(crate) fn shape(&self) -> Vec<usize> {
        match (self.components, self.by_component) {
            (1, _) => vec![self.tuples],
            (components, true) => vec![components, self.tuples],
            (components, false) => vec![self.tuples, components],
        }
    }

    /// The field's values in a `run`, with each point's components together.
    pub(crate) fn tuples<'a>(&self, run: &'a [f32]) -> Cow<'a, [f32]> {
        let values = &run[self.start..][..self.tuples * self.components];
        if !self.by_component {
            return values.into();
        }
        let value = |at: usize| values[self.index(at / self.components, at % self.components)];
        (0..values.len()).map(value).collect()
    }
}
