//! `nirom train` and `nirom inspect`.

use serde_json::{Value, json};

use crate::{design, folder_with_study, simulate};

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
    let (load, heat) = (&inspected["inputs"][1], &inspected["fields"][1]);
    assert_eq!(
        [&load["name"], &load["trained"], &load["valid"][1]],
        [&json!("load"), &json!([10.0, 50.0]), &json!(52.0)]
    );
    // The field is steep at low loads, so the model's warp ends that margin early.
    assert!((8.0..9.0).contains(&load["valid"][0].as_f64().unwrap()), "{load}");
    assert_eq!(
        [&heat["name"], &heat["shape"], &heat["first_point"]],
        [&json!("heat"), &json!([2]), &json!(4)]
    );
    assert!(
        heat["expected_nrmse"].as_f64() > Some(0.0) && heat["largest_error"].as_f64() > Some(0.0)
    );
    assert_eq!(heat["worst_runs"].as_array().unwrap().len(), 3);

    let text = folder.run(&format!("{TRAIN} --no-std-dev"));
    for part in [
        "kernel",
        "Expected NRMSE",
        "compression adds",
        "heat: NRMSE",
        "worst held out: run",
        "tile bases",
        "Scratch RAM",
    ] {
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
    let changed = |at: usize| [&model[..at], &[model[at] ^ 1], &model[at + 1..]].concat();
    for (bytes, cause) in [
        (changed(0), "not a nirom model"),
        (changed(4), "format version 3, but this release reads version 1 up to 2"),
        (changed(model.len() / 2), "checksum"),
        (model[..100].to_vec(), "cut short: 100 bytes"),
    ] {
        folder.save("bad.nirom", bytes);
        folder.assert_refused("inspect bad.nirom", &["bad.nirom", cause]);
    }
}

#[test]
fn a_failed_run_is_refused_left_out_or_kept() {
    let folder = folder_with_study();
    let rows = design().enumerate().map(|(run, (speed, load))| {
        let [.., first, second] = simulate(speed, load);
        format!("{first},{}\n", if run == 12 { -9999.0 } else { second })
    });
    folder.save("heat.csv", rows.collect::<String>());
    let train = "train --model pod-gp --inputs x.csv --fields heat.csv -o m --json";
    folder.assert_refused(train, &["run 13 has -9999.0", "--drop-failed", "--keep-outliers"]);
    for (option, runs) in [("--drop-failed", 24), ("--keep-outliers", 25)] {
        let trained: Value =
            serde_json::from_str(&folder.run(&format!("{train} {option}"))).unwrap();
        assert_eq!(trained["runs"], runs);
    }
    folder.assert_refused(&format!("{train} --drop-failed --limits y=:0"), &["cannot be limited"]);
}
