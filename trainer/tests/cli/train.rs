//! `nirom train` and `nirom inspect`.

use serde_json::{Value, json};

use crate::folder_with_study;

const TRAIN: &str = "train --inputs x.csv --fields pressure.csv --fields heat.csv -o model.nirom";

#[test]
fn train_and_inspect_describe_the_same_model() {
    let folder = folder_with_study();
    let json = |arguments: &str| serde_json::from_str::<Value>(&folder.run(arguments)).unwrap();
    let (trained, inspected) =
        (json(&format!("{TRAIN} --json")), json("inspect model.nirom --json"));
    for (key, value) in inspected.as_object().unwrap() {
        assert_eq!(&trained[key], value, "{key}");
    }
    assert_eq!(inspected["blob_bytes"], folder.read("model.nirom").len());
    assert_eq!(
        inspected["inputs"][1],
        json!({"name": "load", "trained": [10.0, 50.0], "valid": [8.0, 52.0]})
    );
    assert_eq!(inspected["fields"][1], json!({"name": "heat", "shape": [2], "first_point": 4}));

    let text = folder.run(&format!("{TRAIN} --no-std-dev"));
    for part in ["kernel", "Expected NRMSE", "compression adds", "tile bases", "Scratch RAM"] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(!folder.run("inspect model.nirom").contains("error bars"));
}

#[test]
fn a_failed_run_leaves_the_earlier_model() {
    let folder = folder_with_study();
    folder.run(TRAIN);
    let earlier = folder.read("model.nirom");
    folder.assert_refused(&format!("{TRAIN} --flash 100"), &["100 bytes", "the smallest takes"]);
    folder.assert_refused(&format!("{TRAIN} --flash 16X"), &["such as 16384, 16K"]);
    folder.assert_refused(&format!("{TRAIN} --ric 2"), &["energy share"]);
    assert_eq!(folder.read("model.nirom"), earlier);
}

#[test]
fn a_damaged_or_newer_model_is_refused_with_the_cause() {
    let folder = folder_with_study();
    folder.run(TRAIN);
    let model = folder.read("model.nirom");
    let changed = |at: usize| [&model[..at], &[model[at] ^ 2], &model[at + 1..]].concat();
    for (bytes, cause) in [
        (changed(0), "not a nirom model"),
        (changed(4), "format version 3, but this release reads version 1"),
        (changed(model.len() / 2), "checksum"),
        (model[..100].to_vec(), "cut short: 100 bytes"),
    ] {
        folder.save("bad.nirom", bytes);
        folder.assert_refused("inspect bad.nirom", &["bad.nirom", cause]);
    }
}
