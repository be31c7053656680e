//! Peak memory does not grow with the number of rows.

use std::{process::Stdio, thread, time::Duration};

use nalgebra::DMatrix;
use nirom::study::write_table;

use super::*;

/// The command's peak resident bytes, as Linux last reported them before it ended.
fn peak_bytes(folder: &Folder, arguments: &str) -> usize {
    let mut command = folder.command(arguments);
    let mut child = command.env("RAYON_NUM_THREADS", "2").stdout(Stdio::null()).spawn().unwrap();
    let (status, mut peak) = (format!("/proc/{}/status", child.id()), None);
    while child.try_wait().unwrap().is_none() {
        let text = fs::read_to_string(&status).unwrap_or_default();
        let kilobytes = text.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1);
        peak = kilobytes.map(|number| 1024 * number.parse::<usize>().unwrap()).or(peak);
        thread::sleep(Duration::from_millis(1));
    }
    assert!(child.wait().unwrap().success(), "{arguments}");
    peak.unwrap()
}

/// Saves the runs as `t.npy` and `y.npy`, and with a column of names as `t.csv` and `y.csv`.
fn save_runs(folder: &Folder, rows: usize) {
    let inputs = DMatrix::from_fn(rows, 2, |row, input| match input {
        0 => 1.0 + (row % 128) as f64 / 64.0,
        _ => 10.1 + (row % 160) as f64 / 4.0,
    });
    let heat = |row, point| simulate(inputs[(row, 0)], inputs[(row, 1)])[4 + point] as f32;
    let heat = DMatrix::from_fn(rows, 2, heat).cast();
    for (name, header, table) in [("t", "speed,load", &inputs), ("y", "made,lost", &heat)] {
        write_table(folder.path(&format!("{name}.npy")), &[], table).unwrap();
        let line = |row| format!("r{row},{:.6},{:.6}\n", table[(row, 0)], table[(row, 1)]);
        let lines: String = (0..rows).map(line).collect();
        folder.save(&format!("{name}.csv"), format!("run,{header}\n{lines}"));
    }
}

#[test]
fn verify_and_predict_take_the_same_memory_for_more_rows() {
    let folder = folder_with_study();
    folder.run("train --model pod-gp --inputs x.csv --fields heat.csv -o m");
    let commands = [
        "verify m --inputs t.npy --fields y.npy --drop-failed --report r.html",
        "verify m --inputs t.csv --fields y.csv",
        "predict m --inputs t.npy -o p.npy --std-dev s.npy",
        "predict m --inputs t.csv",
    ];
    // At both lengths, decoded text has moved to a temporary file.
    let lengths = [530_000, 1_000_000];
    let [few, many] = lengths.map(|rows| {
        save_runs(&folder, rows);
        commands.map(|arguments| peak_bytes(&folder, arguments))
    });
    for ((arguments, few), many) in commands.into_iter().zip(few).zip(many) {
        // One number for each run would take more.
        assert!(many < few + 7 * (lengths[1] - lengths[0]), "{arguments}: {few} to {many} bytes");
    }
}

#[test]
fn a_study_that_cannot_fit_is_refused_with_what_it_needs() {
    let folder = Folder::new();
    let runs = DMatrix::from_fn(20_000, 1, |run, _| run as f64);
    for name in ["x.npy", "y.npy"] {
        write_table(folder.path(name), &[], &runs).unwrap();
    }
    let limited =
        "ulimit -v 2000000; exec \"$0\" train --inputs x.npy --fields y.npy --threads 2 -o m";
    let mut shell = Command::new("sh");
    shell.args(["-c", limited, env!("CARGO_BIN_EXE_nirom")]).current_dir(folder.path(""));
    assert_bad_input(&shell.output().unwrap(), &["20000 runs", "about 4.0 GB"]);
}
