//! The report's options on the command line.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use nirom::{
    ReportConfig, ReportEntry, Verification,
    runtime::Model,
    study::{RunSource, write_file},
};

use super::mesh_files::MeshFiles;

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
pub struct ReportArgs {
    /// Write a report with pictures, as one HTML file
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    /// The field's axes, slowest first, such as 32x32 [default: as in the study]
    #[arg(long, value_name = "AxB", value_delimiter = 'x', requires = "report")]
    shape: Vec<usize>,

    #[command(flatten)]
    pub mesh: MeshFiles,
}

impl ReportArgs {
    pub fn config(&self, title: String) -> Result<ReportConfig> {
        let has_mesh = self.mesh.paths().next().is_some();
        ensure!(self.report.is_some() || !has_mesh, "a mesh is only for --report");
        Ok(ReportConfig { title, shape: self.shape.clone(), mesh: self.mesh.open()? })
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
