//! Where predictions go: a matrix, or a .vtu file or a time of an OpenFOAM case for each row.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use nirom::{
    Predictor,
    study::{Field, FoamWriter, OutputFile, RowWriter, VtuWriter},
};

use super::{Args, is_vtu};
use crate::cli::reader_left;

/// The output of the fields and then, if it is another file, that of the standard deviations.
pub struct Outputs {
    outputs: Vec<Output>,
    /// The points of a row that hold its coordinates, if a .vtu file of deviations needs them too.
    coordinates: Option<Range<usize>>,
}

enum Output {
    Matrix(RowWriter<f32>),
    Meshes {
        writer: Box<VtuWriter>,
        path: PathBuf,
        rows: usize,
    },
    Times {
        writer: FoamWriter,
        first: PathBuf,
    },
    /// A pipe whose reader has left. The other output is still wanted.
    Closed,
}

impl Outputs {
    pub fn create(args: &Args, predictor: &Predictor, rows: usize) -> Result<Self> {
        let fields = reshaped(predictor.fields(), &args.shape)?;
        let std_dev_of =
            |field: &Field| Field { name: format!("{}_std_dev", field.name), ..field.clone() };
        let mut std_devs: Vec<Field> = fields.iter().map(std_dev_of).collect();
        let is_apart = args.std_dev.as_deref().is_some_and(is_vtu) && !args.shares_one_file();
        let moving = fields.iter().position(Field::is_coordinates).filter(|_| is_apart);
        let coordinates = moving.and_then(|at| Some(predictor.model().fields().nth(at)?.1));
        std_devs.extend(moving.map(|at| fields[at].clone()));
        let outputs = match &args.std_dev {
            None => vec![(&args.output, fields)],
            Some(_) if args.shares_one_file() => vec![(&args.output, [fields, std_devs].concat())],
            Some(path) => vec![(&args.output, fields), (path, std_devs)],
        };
        let outputs = outputs.iter().map(|(path, fields)| Output::create(args, path, fields, rows));
        Ok(Self { outputs: outputs.collect::<Result<_>>()?, coordinates })
    }

    /// Writes the results for `rows`.
    pub fn write(
        &mut self,
        rows: Range<usize>,
        fields: &[f32],
        std_devs: Option<&[f32]>,
    ) -> Result<()> {
        let points = fields.len() / rows.len();
        let beside = |first: &[f32], second: &[f32], part: Range<usize>| {
            let pairs = first.chunks(points).zip(second.chunks(points));
            Vec::from_iter(pairs.flat_map(|(first, second)| [first, &second[part.clone()]]))
                .concat()
        };
        let shaped = std_devs.zip(self.coordinates.clone());
        let shaped = shaped.map(|(std_devs, coordinates)| beside(std_devs, fields, coordinates));
        match (&mut self.outputs[..], shaped.as_deref().or(std_devs)) {
            ([both], Some(std_devs)) => both.write(rows, &beside(fields, std_devs, 0..points)),
            (outputs, std_devs) => {
                let has_other = outputs.len() > 1
                    && !outputs.iter().any(|output| matches!(output, Output::Closed));
                for (output, values) in outputs.iter_mut().zip([fields].into_iter().chain(std_devs))
                {
                    match output.write(rows.clone(), values) {
                        Err(error) if has_other && reader_left(&error) => *output = Output::Closed,
                        written => written?,
                    }
                }
                Ok(())
            }
        }
    }

    /// Replaces earlier files only once all the new ones are safely on the disk.
    pub fn commit(self) -> Result<()> {
        let files = self.outputs.into_iter().filter_map(|output| match output {
            Output::Matrix(writer) => Some(writer.finish()),
            Output::Meshes { .. } | Output::Times { .. } | Output::Closed => None,
        });
        let mut synced = Vec::new();
        for mut file in files {
            match file.sync() {
                Err(error) if error.is_closed_pipe() => {}
                result => synced.push(result.map(|()| file)?),
            }
        }
        Ok(synced.into_iter().try_for_each(OutputFile::commit)?)
    }
}

impl Output {
    fn create(args: &Args, path: &Path, fields: &[Field], rows: usize) -> Result<Self> {
        if let Some(case) = args.case_of(path) {
            let writer = FoamWriter::new(case, fields)?;
            (0..rows).try_for_each(|row| writer.check(&FoamWriter::folder(path, row)))?;
            return Ok(Self::Times { writer, first: path.into() });
        }
        let Some(mesh) = (if is_vtu(path) { args.mesh.open()? } else { None }) else {
            let shape = match fields {
                [field] => field.shape.clone(),
                _ => vec![fields.iter().map(Field::points).sum()],
            };
            let names = fields.iter().flat_map(point_names);
            return Ok(Self::Matrix(RowWriter::create(path, rows, &shape, names)?));
        };
        (0..rows).try_for_each(|row| args.refuse_overwrite(&numbered(path, row, rows)))?;
        Ok(Self::Meshes { writer: VtuWriter::new(mesh, fields)?.into(), path: path.into(), rows })
    }

    fn write(&mut self, batch: Range<usize>, values: &[f32]) -> Result<()> {
        match self {
            Self::Closed => {}
            Self::Matrix(writer) => writer.write(values)?,
            Self::Meshes { writer, path, rows } => {
                for (values, row) in values.chunks(values.len() / batch.len()).zip(batch) {
                    writer.write(&numbered(path, row, *rows), values)?.commit()?;
                }
            }
            Self::Times { writer, first } => {
                for (values, row) in values.chunks(values.len() / batch.len()).zip(batch) {
                    let mut files = writer.write(&FoamWriter::folder(first, row), values)?;
                    files.iter_mut().try_for_each(OutputFile::sync)?;
                    files.into_iter().try_for_each(OutputFile::commit)?;
                }
            }
        }
        Ok(())
    }
}

fn reshaped(mut fields: Vec<Field>, shape: &[usize]) -> Result<Vec<Field>> {
    if !shape.is_empty() {
        ensure!(fields.len() == 1, "--shape is for a model with one field, not {}", fields.len());
        let (given, needed) =
            (shape.iter().fold(1, |n: usize, &axis| n.saturating_mul(axis)), fields[0].points());
        ensure!(given == needed, "--shape has {given} points, but the field has {needed}");
        fields[0].shape = shape.to_vec();
    }
    Ok(fields)
}

/// `p[0]`, `p[1]`, …, or just `p` for a field of one point.
fn point_names(field: &Field) -> impl Iterator<Item = String> {
    (0..field.points()).map(|point| match field.points() {
        1 => field.name.clone(),
        _ => format!("{}[{point}]", field.name),
    })
}

/// `field.vtu` for a lone row; else `field_01.vtu`, …, which ParaView opens as one series.
fn numbered(path: &Path, row: usize, rows: usize) -> PathBuf {
    if rows == 1 {
        return path.into();
    }
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("_{:01$}.vtu", row + 1, rows.to_string().len()));
    path.with_file_name(name)
}
