//! Blobs that an earlier release wrote keep their meaning.

use std::{fs, path::Path};

use nirom::{Blob, study::read_matrix};

use crate::studies::{predict, summary};

#[test]
fn pinned_blobs_give_their_pinned_bits() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("pinned");
    let matrix = |name: &str| read_matrix(folder.join(name)).unwrap();
    for (name, family) in [("pod-gp", "pod-gp"), ("ae-nn", "ae-nn"), ("classic", "pod-gp")] {
        let blob = Blob::from_bytes(&fs::read(folder.join(format!("{name}.nirom"))).unwrap());
        let expected =
            ["field", "std-dev"].map(|part| matrix(&format!("{name}.{part}.npy")).cast::<f32>());
        assert_eq!(predict(&blob, &matrix("inputs.csv")), expected, "{name}");

        let summary = summary(&blob);
        let names: Vec<&str> = summary.inputs.iter().map(|input| &input.name[..]).collect();
        assert_eq!(
            (&summary.family[..], summary.runs, &names[..]),
            (family, 24, &["speed", "load"][..])
        );
        assert_eq!(
            (summary.inputs[1].valid, &summary.fields[0].shape[..]),
            ([8.0, 52.0], &[40][..])
        );
    }
}
