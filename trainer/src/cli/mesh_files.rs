//! A mesh named on the command line.

use std::path::PathBuf;

use anyhow::Result;
use nirom::study::Mesh;

#[derive(clap::Args)]
pub struct MeshFiles {
    /// A file with the mesh to draw the fields on, such as one of the runs
    #[arg(long, value_name = "FILE", conflicts_with = "coords")]
    mesh: Option<PathBuf>,

    /// In its place, a matrix with each point's coordinates
    #[arg(long, value_name = "FILE")]
    coords: Option<PathBuf>,

    /// A matrix with the three points of each triangle
    #[arg(long, value_name = "FILE", requires = "coords")]
    triangles: Option<PathBuf>,
}

impl MeshFiles {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.mesh, &self.coords, &self.triangles].into_iter().flatten()
    }

    pub fn open(&self) -> Result<Option<Mesh>> {
        Ok(match (&self.mesh, &self.coords) {
            (Some(mesh), _) => Some(Mesh::open(mesh)?),
            (_, Some(coords)) => Some(Mesh::from_matrices(coords, self.triangles.as_deref())?),
            _ => None,
        })
    }
}
