//! The fields that say where the others lie: each run's own coordinates, and the axis of curves.

use std::borrow::Cow;

use nirom_study::{Field, Mesh};

use super::{ReportConfig, Subject};
use crate::VerifyError;

/// The settings with their mesh in the first run's shape. Without a mesh, that run's points are one.
pub fn on_first_run<'c>(
    config: &'c ReportConfig,
    subject: &Subject,
) -> Result<Cow<'c, ReportConfig>, VerifyError> {
    let study = &subject.compared.study;
    let Some(field) = study.fields().iter().position(Field::is_coordinates) else {
        return Ok(Cow::Borrowed(config));
    };
    let mesh = match &config.mesh {
        Some(mesh) => of_run(mesh, subject, 0)?.map(|[truth, _]| truth),
        None if !config.shape.is_empty() => None,
        None => {
            Some(Mesh::of_coordinates(study.values().read(0..1, subject.points(field))?.as_slice()))
        }
    };
    Ok(mesh.map_or(Cow::Borrowed(config), |mesh| {
        Cow::Owned(ReportConfig {
            title: config.title.clone(),
            shape: config.shape.clone(),
            mesh: Some(mesh),
        })
    }))
}

/// The mesh in a row's true shape and in its predicted one, if the model has the coordinates of its points.
pub fn of_run(
    mesh: &Mesh,
    subject: &Subject,
    row: usize,
) -> Result<Option<[Mesh; 2]>, VerifyError> {
    let compared = &subject.compared;
    let moves = |field: &Field| field.is_coordinates() && field.shape[0] == mesh.points().len();
    let Some(field) = compared.study.fields().iter().position(moves) else { return Ok(None) };
    let points = subject.points(field);
    let truth = compared.study.values().read(row..row + 1, points.clone())?;
    let mut results = compared.room(points.len());
    compared.predict(row, points.start, &mut results)?;
    Ok(Some([mesh.moved(truth.as_slice()), mesh.moved(&results.field)]))
}

/// The name and values of the last field, if it is a list that is the same in all runs, and that
/// rises or falls throughout. Resampled curves carry their axis so.
pub fn axis(subject: &Subject) -> Result<Option<(String, Vec<f64>)>, VerifyError> {
    let study = &subject.compared.study;
    let [_, .., field] = study.fields() else { return Ok(None) };
    let points = subject.points(study.fields().len() - 1);
    let nrmse = subject.verification.point_nrmse[points.clone()].iter().map(|&nrmse| nrmse.into());
    if field.shape.len() > 1 || !subject.is_constant(nrmse) {
        return Ok(None);
    }
    let values = Vec::from(study.values().read(0..1, points)?.data);
    let is_axis = values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b);
    Ok(is_axis.then(|| (field.name.clone(), values)))
}
