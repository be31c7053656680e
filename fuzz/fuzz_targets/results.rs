//! NetCDF, Exodus II, XDMF, HDF5's links, VTK's lists of files and OpenFOAM's probes, beside the
//! files that their seeds name.
#![no_main]

use std::sync::Once;

use nirom_fuzz::{copy_fixtures, read_mesh, read_results, save};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    static COPY: Once = Once::new();
    COPY.call_once(|| drop(copy_fixtures("results")));
    let path = save("results/run", bytes);
    let picks = ["", "T", "T@all", "q", "place", "packed", "lzf", "fixed_array", "virtual", "soft"];
    read_results(&path, &picks);
    read_mesh(path);
});
