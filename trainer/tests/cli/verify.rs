//! `verify` and `train --folds`.

use serde_json::Value;

use super::*;

const TRAIN: &str = "train --model pod-gp --kernel rbf --transform none --inputs x.csv";
const FIELDS: &str = "--fields pressure.csv --fields heat.csv";
const REFERENCE: &str = "--inputs t.csv --fields heat=th.csv --fields pressure=tp.csv";
const CASES: [(f64, f64); 4] = [(1.2, 14.0), (2.9, 33.0), (1.7, 47.0), (2.2, 21.0)];

/// A folder with the model `m`, and reference runs whose columns and fields are in another order.
fn folder_with_reference(cases: &[(f64, f64)], change: fn(usize, &mut [f64; 6])) -> Folder {
    let folder = folder_with_study();
    folder.run(&format!("{TRAIN} {FIELDS} -o m"));
    let (mut inputs, mut pressure, mut heat) =
        ("load,speed\n".to_owned(), String::new(), String::new());
    for (run, &(speed, load)) in cases.iter().enumerate() {
        let mut values = simulate(speed, load);
        change(run, &mut values);
        inputs += &csv_row(&[load, speed]);
        pressure += &csv_row(&values[..4]);
        heat += &csv_row(&values[4..]);
    }
    folder.save("t.csv", inputs);
    folder.save("tp.csv", pressure);
    folder.save("th.csv", heat);
    folder
}

/// The exit code, the JSON and the messages of `verify`.
fn verify(folder: &Folder, arguments: &str) -> (i32, Value, String) {
    let output = folder.command(&format!("verify {arguments} --json")).output().unwrap();
    let messages = String::from_utf8(output.stderr).unwrap();
    let json = serde_json::from_slice(&output.stdout).expect(&messages);
    (output.status.code().unwrap(), json, messages)
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!((value.as_f64().unwrap() / expected - 1.0).abs() < 0.01, "{value} is not {expected}");
}

#[test]
fn a_planted_error_is_found_in_its_field_run_and_point() {
    let folder =
        folder_with_reference(&CASES, |run, values| values[2] += 40.0 * f64::from(run == 3));
    let (code, json, messages) = verify(&folder, &format!("m {REFERENCE} --point-nrmse e.csv"));
    assert_eq!(
        (code, json["runs"].as_u64(), &json["warnings"]),
        (0, Some(4), &Value::Array(vec![])),
        "{messages}"
    );
    let (pressure, heat) = (&json["fields"][0], &json["fields"][1]);
    assert_eq!([&pressure["name"], &heat["name"]], ["pressure", "heat"]);
    let largest = &pressure["largest_error"];
    assert_eq!([&largest["run_index"], &largest["point_index"]], [3, 2]);
    assert_near(&largest["error"], 40.0);
    assert_near(&pressure["rmse"], 40.0 / 4.0);
    // The point's RMSE is 40 / 2, and its range is 80 · 1.7 + 19.
    assert_near(&pressure["worst_point"]["nrmse"], 20.0 / 155.0);
    assert!(heat["nrmse"].as_f64().unwrap() < 0.02);
    let per_point = String::from_utf8(folder.read("e.csv")).unwrap();
    assert!(per_point.lines().nth(1).unwrap().split(',').nth(2).unwrap().starts_with("0.12"));

    let table = folder.run(&format!("verify m m {REFERENCE}"));
    assert_eq!(table.matches("at pressure[2] (run 4, point 2)").count(), 2, "{table}");
    for (limit, code) in [(0.05, 0), (0.03, 1)] {
        // The mean of all six points is under both limits; the pressure's is not.
        let (found, json, _) = verify(&folder, &format!("m m {REFERENCE} --max-nrmse {limit}"));
        assert_eq!((found, json[1]["passed"].as_bool()), (code, Some(code == 0)));
    }
}

#[test]
fn a_gate_does_not_pass_on_what_it_could_not_check() {
    let folder = folder_with_reference(&[CASES[0], (9.0, 20.0), CASES[1]], |_, _| {});
    let (code, json, messages) = verify(&folder, &format!("m {REFERENCE} --max-nrmse 100"));
    assert_eq!((code, [&json["runs"], &json["runs_out_of_range"]]), (1, [&2.into(), &1.into()]));
    assert!(messages.contains("1 of 3 runs"), "{messages}");
    let (code, json, _) = verify(&folder, &format!("m {REFERENCE} --max-nrmse 100 --clamp"));
    assert_eq!((code, json["largest_error"]["run_index"].as_u64()), (0, Some(1)));

    folder.save("t.csv", "load,speed\n20,9\n20,8\n20,7\n");
    folder.assert_refused(&format!("verify m {REFERENCE}"), &["none of the 3", "speed is 9.0"]);
    folder.assert_refused(&format!("verify m {REFERENCE} --max-nrmse nan"), &["--max-nrmse"]);
    folder.assert_refused(&format!("verify m {REFERENCE} --report ./m"), &["another output"]);
    folder.assert_refused("verify m", &["a model and then a study"]);

    let same = folder_with_reference(&[CASES[0]; 3], |_, _| {});
    let (code, json, _) = verify(&same, &format!("m {REFERENCE} --max-nrmse 100"));
    assert_eq!(
        (code, &json["nrmse"], json["constant_points"].as_u64()),
        (1, &Value::Null, Some(6))
    );

    let flat = folder_with_reference(&CASES, |_, values| values[4..].fill(-1e-3));
    let (code, _, messages) = verify(&flat, &format!("m {REFERENCE} --max-nrmse 0.5"));
    assert!(code == 1 && messages.contains("heat"), "{messages}");
}

#[test]
fn the_largest_error_is_named_in_its_field_and_held_to_that_fields_limit() {
    let folder = folder_with_reference(&CASES, |run, values| {
        values[3] += 40.0 * f64::from(run == 3);
        values[5] += 2.0 * f64::from(run == 1);
    });
    assert!(folder.run(&format!("verify m {REFERENCE}")).contains("at heat[1] (run 2, point 5)"));
    let (_, json, _) = verify(&folder, &format!("m {REFERENCE}"));
    let peak = &json["fields"][0]["peak_error"];
    assert_eq!((&peak["run_index"], &json["fields"][1]["first_point"]), (&3.into(), &4.into()));
    assert_near(&peak["largest"], 40.0);
    assert_near(&peak["rmse"], 20.0);
    for (limits, missed) in [
        ("41", None),
        ("39", Some("pressure[3] in run 4")),
        ("heat=3", None),
        ("heat=1", Some("heat[1] in run 2")),
        ("3 --max-error pressure=41", None),
        ("pressure=41 --max-error 1", Some("heat[1]")),
        ("41 --max-nrmse 1e-3", Some("NRMSE")),
    ] {
        let (code, json, messages) =
            verify(&folder, &format!("m {REFERENCE} --max-error {limits}"));
        assert_eq!((code, &json["passed"]), (missed.is_some().into(), &missed.is_none().into()));
        assert!(messages.contains(missed.unwrap_or_default()), "{messages}");
    }
    for (limits, part) in
        [("cold=1", "pressure, heat"), ("1 --max-error 2", "two limits"), ("heat=x", "number")]
    {
        folder.assert_refused(&format!("verify m {REFERENCE} --max-error {limits}"), &[part]);
    }
}

#[test]
fn runs_off_the_support_count_as_out_of_range() {
    let cases = [(1.2, 14.0), (2.6, 42.0), (2.9, 33.0), (3.6, 62.0)];
    let folder = folder_with_reference(&cases, |_, _| {});
    folder.save("m", predict::on_a_line(&folder.read("m")).encode().unwrap().bytes());
    let (code, json, _) = verify(&folder, &format!("m {REFERENCE} --max-error 1e9"));
    assert_eq!((code, [&json["runs"], &json["runs_out_of_range"]]), (1, [&2.into(); 2]));
    let [clamped, extrapolated] = ["clamp", "extrapolate"].map(|choice| {
        let (code, json, messages) =
            verify(&folder, &format!("m {REFERENCE} --max-error 1e9 --{choice}"));
        assert_eq!(
            (code, [&json["runs"], &json["runs_out_of_range"]]),
            (0, [&4.into(), &2.into()])
        );
        assert!(messages.contains(&format!("were {choice}")), "{messages}");
        json["rmse"].as_f64().unwrap()
    });
    assert!(extrapolated < 0.05 * clamped, "{extrapolated} and {clamped}");
}

#[test]
fn training_runs_are_recognised() {
    let folder = folder_with_reference(&[CASES[0], (1.5, 20.0), CASES[1]], |_, _| {});
    let (_, json, messages) = verify(&folder, &format!("m {REFERENCE}"));
    assert!(json["training_runs"] == 1 && messages.contains("trained on"), "{messages}");
}

#[test]
fn folds_measure_unseen_runs_and_leave_the_model_as_it_is() {
    let folder = folder_with_study();
    folder.run(&format!("{TRAIN} --fields heat.csv -o plain"));
    let json = folder.run(&format!("{TRAIN} --fields heat.csv -o m --folds 3 --json"));
    let folds = &serde_json::from_str::<Value>(&json).unwrap()["cross_validation"];
    let (_, seen, _) = verify(&folder, "m --inputs x.csv --fields heat.csv");
    // The three inner levels of one input.
    assert_eq!(folds["runs"], 15);
    assert!((seen["nrmse"].as_f64()..Some(0.05)).contains(&folds["nrmse"].as_f64()), "{folds}");
    assert!(folder.read("m") == folder.read("plain"));
    folder.assert_refused(&format!("{TRAIN} {FIELDS} -o m --folds 26"), &["25 distinct runs"]);
}
