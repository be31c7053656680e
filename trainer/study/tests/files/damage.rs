//! Damaged files give an error or finite values, never a panic.

use nirom_study::Mesh;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

/// Files, and an array in each.
const SAMPLES: [(&str, &str); 21] = [
    ("study.npz", "y"),
    ("v5.mat", "pressure"),
    ("v7.mat", "y"),
    ("v73.mat", "y"),
    ("study.h5", "packed"),
    ("design.xlsx", "speed"),
    ("vtk/ascii.vtu", "U"),
    ("vtk/raw_lz4.vtu", "U"),
    ("vtk/base64_lzma.vtu", "U"),
    ("vtk/inline_zlib.vtu", "U"),
    ("vtk/binary_51.vtk", "U"),
    ("vtk/polyhedra.vtk", "U"),
    ("results/chunks.h5", "lzf"),
    ("results/netcdf3_classic.nc", "T"),
    ("results/netcdf4.nc", "T"),
    ("results/bar.exo", "place"),
    ("results/two_pieces.vti", "T"),
    ("results/image.xmf", "T"),
    ("openfoam/text/0.2/U", "U"),
    ("openfoam/binary/0.2/U", "U"),
    ("openfoam/gzip/0.2/U.gz", "U"),
];

#[test]
fn a_changed_or_cut_file_never_panics() {
    let folder = Folder::new();
    let mut random = ChaCha8Rng::seed_from_u64(7);
    for (name, pick) in SAMPLES {
        let sound = fs::read(fixture(name)).unwrap();
        let files = folder.one_run(&folder.save("run", &sound), &[pick]);
        let expected = values(&open(&files));
        let mut refusals = 0;
        for trial in 0..150 {
            let (mut bytes, at) = (sound.clone(), random.random_range(0..sound.len()));
            let is_cut = trial % 3 == 0;
            if is_cut {
                bytes.truncate(at)
            } else {
                bytes[at] = random.random()
            }
            fs::remove_file(folder.path("run")).unwrap();
            _ = Mesh::open(folder.save("run", bytes));
            match files.open(&mut Vec::new()) {
                Ok(study) if is_cut => assert_eq!(values(&study), expected, "{name} cut at {at}"),
                Ok(study) => assert!(values(&study).iter().all(|value| value.is_finite())),
                Err(_) => refusals += 1,
            }
        }
        assert!(refusals > 10, "{name}");
    }
}

#[test]
fn a_header_that_claims_too_much_is_refused() {
    let folder = Folder::new();
    let legacy =
        "# vtk DataFile Version 3.0\nt\nBINARY\nDATASET POLYDATA\nPOINTS 99999999999 float\n";
    for (bytes, parts) in [
        (npy("<f8", false, &[3, 1 << 40], &[0; 48]), &["3 x 1099511627776", "holds 6 values"][..]),
        (npy("<f8", false, &[1 << 62, 1 << 62, 4], &[]), &["damaged"]),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), &["header is cut short"]),
        (npy("<f8", false, &[3, 0], &[]), &["empty"]),
        (legacy.into(), &["claims 299999999997 values"]),
        (b"\x00\x01\x02 some binary".to_vec(), &["format other than"]),
    ] {
        assert_refused(&folder.one_run(&folder.save("run", bytes), &[]), parts);
    }
}
