//! `nirom predict`.

use std::{io::Read, process::Stdio, sync::LazyLock};

use nalgebra::DMatrix;
use nirom::{
    Blob,
    graph::{Graph, Register, Support, Warp},
    study::{Purpose, StudyFiles, read_matrix, write_table},
};

use super::*;

static MODEL: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let folder = folder_with_study();
    folder.run("train --inputs x.csv --fields pressure.csv --fields heat.csv --model pod-gp -o m");
    folder.read("m")
});

/// A folder with the model `m` and a table `x.npy` of many `rows`.
fn folder_with_model(rows: usize) -> (Folder, DMatrix<f64>) {
    let folder = Folder::new();
    folder.save("m", &*MODEL);
    let inputs = DMatrix::from_fn(rows, 2, |row, input| match input {
        0 => 1.0 + 2.0 * (row % 101) as f64 / 101.0,
        _ => 10.0 + 40.0 * row as f64 / rows as f64,
    });
    write_table(folder.path("x.npy"), &[], &inputs).unwrap();
    (folder, inputs)
}

#[test]
fn one_row_is_printed_with_its_fields_names() {
    let (folder, _) = folder_with_model(1);
    let text = folder.run("predict m --at speed=2.2,load=33");
    let [header, row] = text.lines().collect::<Vec<_>>()[..] else { panic!("{text}") };
    assert_eq!(header, "pressure[0],pressure[1],pressure[2],pressure[3],heat[0],heat[1]");
    let tolerances = [0.5, 0.5, 0.5, 0.5, 1e-3, 1e-2];
    for ((value, truth), tolerance) in row.split(',').zip(simulate(2.2, 33.0)).zip(tolerances) {
        assert!((value.parse::<f64>().unwrap() - truth).abs() < tolerance, "{value} for {truth}");
    }
    folder.save("turned.csv", "Load;note;speed\n33;a;2,2\n");
    for arguments in ["--at load=33,speed=2.2", "--at 2.2,33", "--inputs turned.csv -o /dev/stdout"]
    {
        assert_eq!(folder.run(&format!("predict m {arguments}")), text);
    }
}

#[test]
fn many_rows_have_the_runtimes_bits_in_each_format() {
    let (folder, inputs) = folder_with_model(20_001);
    folder.run("predict m --inputs x.npy -o y.npy --std-dev s.csv");
    let [fields, std_devs] =
        ["y.npy", "s.csv"].map(|name| read_matrix(folder.path(name)).unwrap().cast::<f32>());
    assert_eq!((fields.shape(), std_devs.shape()), ((20_001, 6), (20_001, 6)));
    let blob = Blob::from_bytes(&MODEL);
    let model = blob.load().unwrap();
    let (mut scratch, mut out) = (vec![0.0; model.shape().scratch], [0.0; 6]);
    for (row, inputs) in inputs.row_iter().enumerate() {
        let mut prediction =
            model.predict(&[inputs[0] as f32, inputs[1] as f32], &mut scratch).unwrap();
        prediction.field(&mut out).unwrap();
        assert!(fields.row(row).iter().eq(&out), "row {row}");
        prediction.std_dev(&mut out).unwrap();
        assert!(std_devs.row(row).iter().eq(&out), "row {row}");
    }
}

#[test]
fn a_row_out_of_range_is_refused_before_any_output_or_clamped() {
    let (folder, _) = folder_with_model(1);
    folder.save("x.csv", format!("speed,load\n{}# last\n2,900\n", "2,20\n".repeat(9000)));
    folder.assert_refused(
        "predict m --inputs x.csv",
        &["x.csv: row 9001 (line 9003)", "load is 900", "--clamp", "--extrapolate"],
    );
    let [_, high] = Blob::from_bytes(&MODEL).load().unwrap().ranges()[1];
    let at_the_edge = folder.run(&format!("predict m --at 2,{high}"));
    assert_eq!(folder.run("predict m --at 2,900 --clamp"), at_the_edge);
}

/// The model of `blob` with a support: the load is 20 · speed − 10, give or take 0.4.
pub fn on_a_line(blob: &[u8]) -> Graph {
    let mut graph = Graph::decode(&Blob::from_bytes(blob).load().unwrap()).unwrap();
    let warp = |input, origin, half_range: f32| Warp {
        source: Register::input(input),
        degree: 1,
        origin,
        slope: 1e-6 / half_range,
        floor: -0.5,
        gain: 1e6,
        offset: 0.0,
    };
    graph.sections.support = Some(Support {
        warps: vec![warp(0, 2.0, 1.0), warp(1, 30.0, 20.0)],
        quadratic: false,
        weights: vec![0.0, 50.0, -50.0],
        centre: vec![2.0, 30.0],
    });
    graph
}

fn numbers(table: &str) -> Vec<f64> {
    table.lines().nth(1).unwrap().split(',').map(|value| value.parse().unwrap()).collect()
}

#[test]
fn inputs_that_no_run_supports_are_named_with_the_nearest_that_are_accepted() {
    let (folder, _) = folder_with_model(1);
    folder.save("line", on_a_line(&MODEL).encode().unwrap().bytes());
    let parts = [
        "speed = 2.5, load = 30.0 together",
        "speed = 2.2",
        "load = 34.8",
        "add runs",
        "--clamp",
        "--extrapolate",
    ];
    folder.assert_refused("predict line --at 2.5,30", &parts);
    let message = folder.command("predict line --at 2.5,30").output().unwrap().stderr;
    let message = String::from_utf8(message).unwrap();
    let nearest =
        message.split(" have ").nth(1).unwrap().split(';').next().unwrap().replace(' ', "");
    assert_eq!(
        folder.run(&format!("predict line --at {nearest}")),
        folder.run("predict line --at 2.5,30 --clamp")
    );
    assert_eq!(
        folder.run("predict line --at 2.5,30 --extrapolate"),
        folder.run("predict m --at 2.5,30")
    );
}

#[test]
fn extrapolation_continues_a_linear_field() {
    let (folder, _) = folder_with_model(1);
    let field = numbers(&folder.run("predict m --at 3.8,62 --extrapolate --std-dev s.csv"));
    let std_dev = numbers(&String::from_utf8(folder.read("s.csv")).unwrap());
    let errors = Vec::from_iter(field.iter().zip(simulate(3.8, 62.0)).map(|(a, b)| (a - b).abs()));
    assert!(errors[..4].iter().all(|&error| error < 2.0), "{errors:?}");
    assert!(
        errors[4..].iter().zip(&std_dev[4..]).all(|(error, std_dev)| error < &(1.96 * std_dev))
    );
    folder.assert_refused("predict m --at 2,20 --extrapolate --clamp", &["cannot be used with"]);
}

#[test]
fn bad_input_is_named_and_nothing_is_lost() {
    let (folder, _) = folder_with_model(3);
    folder.save("y.npy", "earlier");
    folder.save("cut", &MODEL[..MODEL.len() / 2]);
    folder.save("wrong.csv", "speed,lode\n2,20\n");
    folder.save("nan.csv", "speed,load\n2,20\n2,\n");
    for (arguments, parts) in [
        ("m --at speed=2", &["load is missing", "speed=...,load=..."][..]),
        ("m --at speed=2,load=20,tilt=1", &["no input called tilt"]),
        ("m --at speed=2,speed=3,load=20", &["speed is given twice"]),
        ("m --at speed=2,5,load=20", &["5,load"]),
        ("m --at 2,20,1", &["more values"]),
        ("m --at speed=nan,load=20 --clamp", &["speed is \"nan\""]),
        ("m --at -2,20", &["speed is -2"]),
        ("m --inputs wrong.csv", &["wrong.csv", "none for load"]),
        ("m --inputs nan.csv --clamp", &["nan.csv", "row 2", "(load) is empty"]),
        ("m --inputs absent.csv", &["absent.csv"]),
        ("m --inputs y.npy", &["y.npy is an input"]),
        ("m --inputs x.npy --std-dev ./y.npy", &["its own file"]),
        ("m --inputs x.npy --std-dev no/s.npy", &["no/s.npy", "folder"]),
        ("m --inputs x.npy --std-dev m", &["m is an input"]),
        ("m --inputs x.npy --std-dev s.xlsx", &["not .xlsx"]),
        ("m --inputs x.npy --std-dev s.vtu", &["needs a mesh"]),
        ("cut --inputs x.npy", &["cut short"]),
        ("x.npy --at 2,20", &["not a nirom model"]),
    ] {
        folder.assert_refused(&format!("predict {arguments} -o y.npy"), parts);
        assert_eq!(folder.read("y.npy"), b"earlier");
    }
}

#[test]
fn each_row_becomes_a_file_on_the_mesh() {
    let (folder, _) = folder_with_model(2);
    folder.save("coords.txt", "0 0\n1 0\n0 1\n1 1.5\n");
    folder.save("triangles.txt", "0 1 2\n1 3 2\n");
    let mesh = "--coords coords.txt --triangles triangles.txt";
    folder.run(&format!("predict m --inputs x.npy -o y.vtu --std-dev y.vtu {mesh}"));
    folder.run("predict m --inputs x.npy -o y.npy --std-dev s.npy");
    for (picks, matrix) in [("pressure,heat", "y.npy"), ("pressure_std_dev,heat_std_dev", "s.npy")]
    {
        let files =
            StudyFiles::pair(folder.path("x.npy"), folder.path(&format!("y_{{run}}.vtu:{picks}")));
        let study =
            StudyFiles { purpose: Purpose::Reference, ..files }.open(&mut Vec::new()).unwrap();
        assert_eq!(
            study.values().read(0..2, 0..6).unwrap(),
            read_matrix(folder.path(matrix)).unwrap()
        );
    }
    folder.assert_refused(
        "predict m --inputs x.npy -o y.vtu --mesh y_2.vtu",
        &["y_2.vtu is an input"],
    );
}

#[test]
fn a_closed_pipe_ends_the_output_quietly() {
    let (folder, _) = folder_with_model(20_000);
    let mut command = folder.command("predict m --inputs x.npy");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 8]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
}

#[test]
fn a_closed_pipe_does_not_lose_the_other_output() {
    let (folder, _) = folder_with_model(20_000);
    let mut command = folder.command("predict m --inputs x.npy --std-dev s.npy");
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 8]).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(read_matrix(folder.path("s.npy")).unwrap().nrows(), 20_000);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_leaves_the_earlier_file() {
    let (folder, _) = folder_with_model(20_000);
    folder.save("y.npy", "earlier");
    folder.assert_refused("predict m --at 2,20 -o y.npy --std-dev /dev/full", &["No space left"]);
    // A limit on file size fails a write midway, as a full disk does.
    let script = "trap '' XFSZ; ulimit -f 16; exec \"$0\" predict m --inputs x.npy -o y.npy";
    let mut shell = Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_nirom")]).current_dir(&folder.0);
    assert_bad_input(&shell.output().unwrap(), &["y.npy", "too large"]);
    assert_eq!(folder.read("y.npy"), b"earlier");
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 3);
}

#[test]
fn an_interruption_leaves_the_earlier_file() {
    let (folder, _) = folder_with_model(20_000);
    folder.save("y.npy", "earlier");
    // Nobody drains the pipe, so the command waits with its file half written.
    let mut command = folder.command("predict m --inputs x.npy -o y.npy --std-dev -");
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 1024]).unwrap();
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
    assert_eq!(folder.read("y.npy"), b"earlier");
}

#[test]
fn clamping_one_input_does_not_hide_another_that_is_not_finite() {
    let blob = Blob::from_bytes(&MODEL);
    let predictor = nirom::Predictor::new(blob.load().unwrap(), nirom::Outside::Clamp);
    let inputs = DMatrix::from_row_slice(2, 2, &[9.0, 900.0, 9.0, f64::NAN]);
    assert_eq!(predictor.check(&inputs.rows(0, 1).into()).unwrap(), 1);
    assert_eq!(predictor.check(&inputs).unwrap_err().row, 1);
}
