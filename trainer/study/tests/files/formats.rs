//! Binary formats, against files from their own libraries.

use super::*;

fn pair(file: &str, name: &str) -> StudyFiles {
    StudyFiles::pair(fixture(&format!("{file}:x")), fixture(&format!("{file}:{name}")))
}

#[track_caller]
fn assert_holds_the_study(files: &StudyFiles) {
    let study = open(files);
    assert_eq!((study.inputs(), values(&study)), (&inputs(), field()), "{files:?}");
    assert_eq!(study.fields()[0].shape, [2, 4], "{files:?}");
}

#[test]
fn one_file_holds_a_whole_study() {
    for file in ["study.npz", "v5.mat", "v7.mat", "v73.mat", "study.h5:packed"] {
        assert_holds_the_study(&StudyFiles::new(fixture(file)));
    }
}

#[test]
fn numpy_arrays_have_any_type_order_and_run_axis() {
    for kind in ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"] {
        assert_holds_the_study(&pair("types.npz", &format!("little_{kind}")));
        assert_holds_the_study(&pair("types.npz", &format!("big_{kind}")));
    }
    for name in ["fortran", "runs_last", "fortran_runs_last"] {
        assert_holds_the_study(&pair("types.npz", name));
    }
}

#[test]
fn matlab_arrays_read_alike_in_each_version() {
    for file in ["v5.mat", "v7.mat", "v73.mat"] {
        for name in ["runs_last", "whole", "results/pressure", "pressure"] {
            assert_holds_the_study(&pair(file, name));
        }
        assert_refused(&pair(file, "title"), &[file, "title holds"]);
    }
}

#[test]
fn hdf5_datasets_are_contiguous_or_chunked() {
    for name in ["/results/plain", "results/packed", "half"] {
        assert_holds_the_study(&pair("study.h5", name));
    }
    assert_refused(&pair("study.h5", "unwritten"), &["no values"]);
    assert_refused(&pair("study.h5", "huge"), &["claims 30000000 values"]);
}

#[test]
fn an_array_of_strings_names_the_inputs() {
    assert_eq!(open(&pair("types.npz", "fortran")).input_names(), ["speed", "load"]);
    assert_eq!(open(&pair("study.h5", "plain")).input_names(), ["speed", "load"]);
    assert_eq!(open(&pair("v5.mat", "y")).input_names(), ["x0", "x1"]);
}

#[test]
fn a_workbook_gives_the_inputs() {
    for file in ["design.xlsx", "design.xlsx:Design", "design.xlsx:Design,speed,load"] {
        let files = StudyFiles::pair(fixture(file), fixture("study.npz"));
        assert_holds_the_study(&files);
        assert_eq!(open(&files).input_names(), ["speed", "load"]);
    }
}

#[test]
fn a_twin_builder_tensor_has_its_components() {
    let folder = Folder::new();
    folder.save("doe.csv", "name,load\na.bin,1.5\nb.bin,2.5\n");
    for (name, value) in [("a", 1.0_f64), ("b", 2.0)] {
        folder.save(
            &format!("snapshots/{name}.bin"),
            [&18_u64.to_le_bytes()[..], &value.to_le_bytes().repeat(18)].concat(),
        );
    }
    for (axes, is_symmetric, shape) in
        [("3, 3", true, [3, 6]), ("3, 3", false, [2, 9]), ("3", false, [6, 3])]
    {
        folder.save(
            "settings.json",
            format!(r#"{{"dimensionality": [{axes}], "symmetricalDim": {is_symmetric}}}"#),
        );
        assert_eq!(open(&StudyFiles::new(folder.path(""))).fields()[0].shape, shape);
    }
}

#[test]
fn an_unclear_choice_lists_arrays_and_shapes() {
    let listing = ["types.npz", "x (3 x 2)", "runs_last (2 x 4 x 3)"];
    assert_refused(&StudyFiles::new(fixture("types.npz")), &listing);
    assert_refused(&pair("types.npz", "absent"), &listing);
    assert_refused(&pair("types.npz", "complex"), &["complex numbers"]);
}
