//! Legacy and XML VTK, as a run and as a mesh.
#![no_main]

use nirom_fuzz::{one_run, read, save};
use nirom_study::Mesh;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = save("run.bin", bytes);
    read(one_run(&["U", "cell/p"]));
    if let Ok(mesh) = Mesh::open(path) {
        let points = 0..mesh.points().len() as i64;
        assert!(mesh.cells().flat_map(|(_, cell)| cell).all(|point| points.contains(point)));
    }
});
