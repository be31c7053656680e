//! `--device` and `nirom devices`. These need an OpenCL device; `tests/run` installs PoCL.

use std::{fs, process::Output};

use serde_json::Value;

use super::{Folder, assert_bad_input, csv_row};

const STUDY: &str = "--inputs x.csv --fields y.csv";

/// Forty runs of a smooth field.
fn folder_with_study(points: u32) -> Folder {
    let folder = Folder::new();
    let inputs = || (0..40).map(|run| [f64::from(run) / 39.0, (f64::from(run) * 0.618).fract()]);
    let field = |[a, b]: [f64; 2]| {
        let value = |s: f64| 2.0 + (3.0 * s + a).sin() + b * s;
        csv_row(
            &(0..points)
                .map(|point| value(f64::from(point) / f64::from(points)))
                .collect::<Vec<_>>(),
        )
    };
    folder.save("x.csv", inputs().map(|row| csv_row(&row)).collect::<String>());
    folder.save("y.csv", inputs().map(field).collect::<String>());
    folder
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// Trains, and gives the number of kernels that ran and the error on the training runs.
fn train(folder: &Folder, options: &str) -> (u64, f64) {
    let output = folder.command(&format!("train {STUDY} -o m.nirom {options}")).output().unwrap();
    let notices = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{notices}");
    let before = notices.split_once(" OpenCL kernels on").map_or("0", |(before, _)| before);
    let report = json(&folder.run(&format!("verify m.nirom {STUDY} --json")));
    (before.rsplit(' ').next().unwrap().parse().unwrap(), report["nrmse"].as_f64().unwrap())
}

#[test]
fn pod_and_gp_train_through_opencl_on_a_streamed_study() {
    let folder = folder_with_study(17_000);
    let (kernels, nrmse) = train(&folder, "--model pod-gp --regions 1 --device opencl");
    assert!(kernels > 20 && nrmse < 1e-4, "{kernels} kernels, NRMSE {nrmse}");
}

#[test]
fn a_network_trains_through_opencl_as_it_does_on_the_cpu() {
    let folder = folder_with_study(50);
    let options = "--model ae-nn --preset classic --epochs 30 --device";
    let (kernels, nrmse) = train(&folder, &format!("{options} opencl"));
    let (none, expected) = train(&folder, &format!("{options} cpu"));
    assert!(kernels > 30 * 20 && none == 0, "{kernels} and {none} kernels");
    assert!((nrmse / expected - 1.0).abs() < 0.05, "{nrmse} against {expected}");
}

#[test]
fn devices_are_listed_and_an_unknown_one_is_refused() {
    let folder = folder_with_study(5);
    let listed = json(&folder.run("devices --json"));
    assert_eq!(listed[0]["device"], "opencl:0");
    assert!(folder.run("devices").contains(listed[0]["name"].as_str().unwrap()));
    let train = format!("train {STUDY} -o m.nirom --device");
    folder.assert_refused(&format!("{train} opencl:99"), &["opencl:99", "nirom devices"]);
    folder.assert_refused(&format!("{train} cuda"), &["auto, cpu, opencl"]);
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_driver_only_a_demand_for_opencl_fails() {
    let folder = folder_with_study(5);
    fs::create_dir(folder.path("no-drivers")).unwrap();
    // A library that cannot be loaded hides the system's.
    folder.save("libOpenCL.so.1", "not a library");
    for (variable, path) in [("OCL_ICD_VENDORS", "no-drivers"), ("LD_LIBRARY_PATH", "")] {
        let run = |arguments: &str| -> Output {
            let mut command = folder.command(arguments);
            command
                .env(variable, folder.path(path))
                .env_remove("OCL_ICD_FILENAMES")
                .output()
                .unwrap()
        };
        let train = format!("train {STUDY} -o m.nirom --model pod-gp --device");
        assert_bad_input(
            &run(&format!("{train} opencl")),
            &["no OpenCL device", "pocl-opencl-icd"],
        );
        assert!(run(&format!("{train} auto")).status.success());
        let listed = run("devices --json");
        assert!(listed.status.success());
        assert_eq!(listed.stdout, b"[]\n");
    }
}
