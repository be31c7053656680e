//! Legacy and XML VTK, as a run and as a mesh.
#![no_main]

use nirom_fuzz::{one_run, read, read_mesh, save};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = save("run.bin", bytes);
    read(one_run(&["U", "cell/p"]));
    read_mesh(path);
});
