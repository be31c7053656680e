//! HDF5's chunks, links and virtual datasets, against files from h5py.

use super::{
    results::{read, refusal, result, spelled},
    *,
};

fn expected() -> Vec<f64> {
    field().transpose().as_slice().into()
}

#[test]
fn chunks_are_in_place_whatever_shape_a_dataset_may_grow_to() {
    for name in ["fixed_array", "extensible_array", "btree", "lzf"] {
        assert_eq!(read(result("chunks.h5"), name), expected(), "{name}");
    }
    assert_eq!(
        read(result("chunks.h5"), "partial"),
        [&[7.0; 8], &expected()[8..16], &[7.0; 8]].concat()
    );
}

#[test]
fn numbers_in_a_layout_of_their_own_are_refused() {
    assert_mentions(refusal(result("chunks.h5"), "bfloat16"), &["layout of its own"]);
}

#[test]
fn links_and_virtual_datasets_are_followed() {
    for file in ["links_earliest.h5", "links_latest.h5"].map(result) {
        for name in ["external", "soft", "virtual"] {
            assert_eq!(read(&file, name), expected(), "{name}");
        }
        let mapped = |(at, value)| if at < 8 || at % 2 == 0 { value } else { f64::NAN };
        assert_eq!(
            spelled(read(&file, "gaps")),
            spelled(expected().into_iter().enumerate().map(mapped))
        );
        assert_mentions(refusal(&file, "loop"), &["more than 16 links"]);
        // No other array stands in for a field whose link is broken.
        assert_refused(
            &StudyFiles::pair(fixture("study.npz"), &file),
            &["y cannot be read", "absent.h5"],
        );
    }
}

#[test]
fn a_virtual_dataset_names_a_lost_source() {
    let folder = Folder::new();
    let alone = folder.save("alone.h5", fs::read(result("links_latest.h5")).unwrap());
    assert_mentions(refusal(&alone, "virtual"), &["chunks.h5", "missing"]);
    assert_eq!(read(&alone, "first"), expected()[..8]);
}
