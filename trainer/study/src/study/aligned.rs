//! A study in the terms of a model.

use std::{io, ops::Range, sync::Arc};

use nalgebra::DMatrix;

use super::{Field, Study};
use crate::{
    StudyError,
    error::{invalid, listed, require},
    names,
    source::Joined,
};

impl Study {
    /// The same study with the inputs and fields of a model, matched by name and in its order.
    pub fn aligned(&self, input_names: &[String], fields: &[Field]) -> Result<Self, StudyError> {
        self.aligned_with_categories(input_names, &[], fields)
    }

    /// [`Self::aligned`] for a model with `categories`: a list for each input, empty for a number.
    /// They too are matched by name, and a run of any other category is an error.
    pub fn aligned_with_categories(
        &self,
        input_names: &[String],
        categories: &[Vec<String>],
        fields: &[Field],
    ) -> Result<Self, StudyError> {
        let mut categories = categories.to_vec();
        categories.resize(input_names.len(), Vec::new());
        let inputs = self.inputs_of(input_names, &categories).map_err(|problem| {
            StudyError::Mismatch(format!("the study does not fit: {problem}"))
        })?;
        let ranges = self.ranges_of(fields)?;
        let (mut missing_points, mut start) = (Vec::new(), 0);
        for range in &ranges {
            let within = self.missing_points.iter().filter(|point| range.contains(point));
            missing_points.extend(within.map(|point| start + point - range.start));
            start += range.len();
        }
        let parts = ranges.into_iter().map(|range| (self.values.clone(), range));
        Ok(Self {
            input_names: input_names.to_vec(),
            inputs,
            fields: fields.to_vec(),
            values: Arc::new(Joined(parts.collect())),
            origins: self.origins.clone(),
            categories,
            missing_points: missing_points.into(),
        })
    }

    /// The same study without the categories that no run has. The others' codes close up.
    pub fn without_unused_categories(&self) -> Self {
        let mut study = self.clone();
        for (mut codes, names) in study.inputs.column_iter_mut().zip(&mut study.categories) {
            let is_used = |&code: &usize| codes.iter().any(|&own| own == code as f64);
            let used = Vec::from_iter((0..names.len()).filter(is_used));
            if used.len() < names.len() {
                codes
                    .apply(|code| *code = used.partition_point(|&own| own < *code as usize) as f64);
                *names = used.iter().map(|&code| names[code].clone()).collect();
            }
        }
        study
    }

    fn inputs_of(&self, names: &[String], categories: &[Vec<String>]) -> io::Result<DMatrix<f64>> {
        let columns = names::match_inputs(&self.input_names, names)?;
        let mut inputs = self.inputs.select_columns(&columns);
        for (input, (name, wanted)) in names.iter().zip(categories).enumerate() {
            let own = &self.categories[columns[input]];
            let kind = |list: &[String]| if list.is_empty() { "a number" } else { "a category" };
            require!(
                own.is_empty() == wanted.is_empty(),
                "{name} is {} in the model but {} in the study",
                kind(wanted),
                kind(own)
            );
            let places = Vec::from_iter(own.iter().map(|category| names::find(wanted, category)));
            for run in (0..self.runs()).filter(|_| !own.is_empty()) {
                let code = inputs[(run, input)] as usize;
                inputs[(run, input)] = places[code].ok_or_else(|| {
                    let (run, wanted) = (self.origin(run), listed(wanted));
                    invalid!("in {run}, {name} is {}, but the model knows {wanted}", own[code])
                })? as f64;
            }
        }
        Ok(inputs)
    }

    /// The ranges of this study's points that make up `fields`.
    fn ranges_of(&self, fields: &[Field]) -> Result<Vec<Range<usize>>, StudyError> {
        let own_names: Vec<&str> = self.fields.iter().map(|field| field.name.as_str()).collect();
        let by_name = |field: &Field| {
            let index = names::find(&own_names, &field.name)?;
            let start: usize = self.fields[..index].iter().map(Field::points).sum();
            (self.fields[index].points() == field.points()).then(|| start..start + field.points())
        };
        if let Some(ranges) = fields.iter().map(by_name).collect() {
            return Ok(ranges);
        }
        // A lone field's name is often just its file's, and one matrix may hold all the fields.
        let lone = self.fields.len() == 1 || fields.len() == 1;
        if lone && self.points() == fields.iter().map(Field::points).sum::<usize>() {
            return Ok(Vec::from_iter(std::iter::once(0..self.points())));
        }
        let sizes = |fields: &[Field]| {
            listed(fields.iter().map(|field| format!("{} ({} points)", field.name, field.points())))
        };
        Err(StudyError::Mismatch(format!(
            "the model predicts {} but the study holds {}",
            sizes(fields),
            sizes(&self.fields)
        )))
    }
}
