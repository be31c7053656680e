//! An OpenFOAM case. An input's first line names one of its files, and the rest replaces that.
#![no_main]

use std::{fs, sync::LazyLock};

use nirom_fuzz::{copy_fixtures, read_mesh, read_results, save, scratch};
use nirom_study::{Field, FoamWriter};

static FILES: LazyLock<Vec<String>> = LazyLock::new(|| copy_fixtures("openfoam"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(end) = bytes.iter().position(|&byte| byte == b'\n') else { return };
    let line = String::from_utf8_lossy(&bytes[..end]);
    let Some(file) = FILES.iter().find(|file| **file == format!("openfoam/{line}")) else { return };
    let sound = fs::read(scratch(file)).unwrap();
    read_results(&save(file, &bytes[end + 1..]), &[""]);
    let case = scratch("openfoam").join(line.split('/').next().unwrap());
    read_results(&case, &["U", "p@0", "walls/p", "lid/U"]);
    read_mesh(&case);
    read_mesh(format!("{}:walls/p", case.display()));
    _ = FoamWriter::new(&case, &[Field { name: "p".into(), shape: vec![8] }]);
    save(file, &sound);
});
