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

#[test]
fn a_pinned_blob_of_version_2_keeps_its_sections_and_its_bits() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("pinned/v2");
    let blob = Blob::from_bytes(&fs::read(folder.join("model.nirom")).unwrap());
    let found = predict(&blob, &read_matrix(folder.join("inputs.csv")).unwrap());
    for (values, name) in found.iter().zip(["field.npy", "std-dev.npy"]) {
        // The values end the file, a row after another. One point is missing, and so NaN.
        let bytes = Vec::from_iter(values.transpose().iter().flat_map(|value| value.to_le_bytes()));
        assert!(fs::read(folder.join(name)).unwrap().ends_with(&bytes), "{name}");
        assert!(values[(0, 5)].is_nan());
    }
    let (summary, model) = (summary(&blob), blob.load().unwrap());
    assert_eq!((summary.format_version, summary.fields[0].limits), (2, [Some(0.0), Some(1.0)]));
    assert_eq!(summary.fields[0].worst_runs.len(), 3);
    assert_eq!(model.check(&[1.1, 45.0, 0.0]), Err(nirom::runtime::PredictError::Unsupported));
    assert_eq!(model.category("fluid", "water"), Some(1.0));
}
