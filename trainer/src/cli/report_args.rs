//! The report's options on the command line.

use std::path::{Path, PathBuf};

use anyhow::Result;
use nirom::{
    ReportConfig, ReportEntry, Verification,
    runtime::Model,
    study::{Mesh, RunSource, write_file},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
pub struct ReportArgs {
    /// Write a report with pictures, as one HTML file
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    /// The field's axes, slowest first, such as 32x32 [default: as in the study]
    #[arg(long, value_name = "AxB", value_delimiter = 'x', requires = "report")]
    shape: Vec<usize>,

    /// A matrix with each point's coordinates
    #[arg(long, value_name = "FILE", requires = "report")]
    coords: Option<PathBuf>,

    /// A matrix with the three points of each triangle
    #[arg(long, value_name = "FILE", requires = "coords")]
    triangles: Option<PathBuf>,

    /// A VTK file with the mesh, such as one of the runs
    #[arg(long, value_name = "FILE", requires = "report", conflicts_with = "coords")]
    mesh: Option<PathBuf>,
}

impl ReportArgs {
    /// The files that are read.
    pub fn sources(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.coords, &self.triangles, &self.mesh].into_iter().flatten()
    }

    pub fn config(&self, title: String) -> Result<ReportConfig> {
        let mesh = match (&self.mesh, &self.coords) {
            (Some(mesh), _) => Some(Mesh::open(mesh)?),
            (_, Some(coords)) => Some(Mesh::from_matrices(coords, self.triangles.as_deref())?),
            _ => None,
        };
        Ok(ReportConfig { title, shape: self.shape.clone(), mesh })
    }
}

/// Writes the report on models that have a name and a result each.
pub fn write_report(
    path: &Path,
    config: &ReportConfig,
    study: &dyn RunSource,
    (names, models, results): (&[String], &[Model], &[Verification]),
) -> Result<()> {
    let entries: Vec<_> = (names.iter().zip(models).zip(results))
        .map(|((name, &model), verification)| ReportEntry { name, model, verification })
        .collect();
    Ok(write_file(path, config.html(&entries, study)?.as_bytes())?)
}
