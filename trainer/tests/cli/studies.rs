//! The arguments that name a study.

use super::*;

const TRAIN: &str = "train --model pod-gp --kernel rbf --transform none";

#[test]
fn a_study_as_it_was_saved_gives_the_clean_model() {
    let folder = folder_with_study();
    folder.run(&format!("{TRAIN} --inputs x.csv --fields heat.csv -o clean"));
    let mut table = "\u{feff}Fan study;;\r\n\r\nRun;speed;load\r\n99;2;20\r\n".to_owned();
    for (run, (speed, load)) in design().enumerate() {
        table += &format!("{run};{speed};{load}\r\n").replace('.', ",");
        let [.., first, second] = simulate(speed, load);
        folder.save(
            &format!("case_{run}.txt"),
            format!("# x y\n0 {first:E}\n1 {second:E}\n").replace('E', "D"),
        );
    }
    folder.save("doe.csv", table);
    let saved = format!("{TRAIN} --inputs doe.csv --fields case_{{run}}.txt --pick y -o saved");
    folder.assert_refused(&saved, &["case_99.txt", "--drop-failed"]);
    folder.run(&format!("{saved} --drop-failed"));
    // The blobs differ only in what they call their worst runs.
    let [saved, clean] = ["saved", "clean"].map(|name| {
        let mut graph = nirom::graph::Graph::decode(
            &nirom::Blob::from_bytes(&folder.read(name)).load().unwrap(),
        )
        .unwrap();
        let worst = graph.sections.claims[0].worst_runs.iter_mut();
        (
            Vec::from_iter(
                worst.map(|own| (std::mem::take(&mut own.run), std::mem::take(&mut own.file))),
            ),
            graph,
        )
    });
    assert!(saved.1 == clean.1);
    assert_eq!(saved.0[0], (clean.0[0].0 + 1, format!("case_{}.txt", clean.0[0].0 - 1)));
}

#[test]
fn a_bad_study_is_named_and_leaves_the_earlier_model() {
    let folder = folder_with_study();
    folder.save("m", "earlier");
    folder.save("short.csv", "1.5\n2.5\n");
    folder.save("one.csv", "a,b\n1.5,2\n");
    folder.save("nan.csv", format!("{}1,NaN\n", "1.5,2\n".repeat(24)));
    for (arguments, parts) in [
        ("--inputs x.csv --fields short.csv -o m", &["x.csv has 25 runs", "short.csv"][..]),
        ("--inputs x.csv --fields nan.csv -o m", &["nan.csv", "run 25", "column 2"]),
        ("--inputs one.csv --fields one.csv:b -o m", &["one.csv", "only one"]),
        ("--inputs x.csv --fields case_*.vtu -o m", &["alphabetical", "{run}"]),
        ("x.csv -o m", &["x.csv", "--fields"]),
        ("absent.npz -o m", &["absent.npz"]),
        ("--inputs x.csv --fields heat.csv -o ./heat.csv", &["part of the study"]),
    ] {
        folder.assert_refused(&format!("{TRAIN} {arguments}"), parts);
        assert_eq!(folder.read("m"), b"earlier");
    }
}

/// A design, and for each run a curve with rows of its own that ends near the time 1.
fn folder_with_curves() -> Folder {
    let folder = Folder::new();
    let mut table = "run,rate\n".to_owned();
    for run in 0..16 {
        let (rate, rows) = (1.0 + f64::from(run * 7 % 16) / 16.0, 150 + 3 * run);
        let row = |row| {
            let time = f64::from(row) / f64::from(rows) * (1.0 + 1e-3 * f64::from(run));
            csv_row(&[time, 1.0 - (-rate * time).exp(), rate])
        };
        folder.save(
            &format!("c{run}.csv"),
            "time,level,other\n".to_owned() + &(0..=rows).map(row).collect::<String>(),
        );
        table += &format!("{run},{rate}\n");
    }
    let (training, test) = table.split_at(table.find("\n13,").unwrap() + 1);
    folder.save("doe.csv", training);
    folder.save("test.csv", format!("run,rate\n{test}"));
    folder
}

#[test]
fn verify_and_suggest_take_the_fields_and_the_axis_from_the_model() {
    let folder = folder_with_curves();
    let runs = "--fields c{run}.csv --along time";
    folder.run(&format!("{TRAIN} --inputs doe.csv {runs} --pick level -o m"));
    folder.run(&format!("verify m --inputs test.csv {runs} --max-nrmse 2e-3"));
    folder.assert_refused("verify m --inputs test.csv --fields c{run}.csv", &["--along"]);
    folder.assert_refused(&format!("suggest -n 2 --inputs doe.csv {runs}"), &["--pick"]);
    assert_eq!(
        folder.run(&format!("suggest -n 2 --inputs doe.csv {runs} --like m")).lines().count(),
        3
    );
}

#[test]
fn no_command_overwrites_the_file_of_a_run() {
    let folder = folder_with_curves();
    let (study, run) =
        ("--inputs doe.csv --fields c{run}.csv:level --along time", folder.read("c3.csv"));
    folder.run(&format!("{TRAIN} {study} -o m"));
    folder.save("listed.csv", "rate,file\n1.5,c2.csv\n1.7,c3.csv\n");
    for command in [
        format!("{TRAIN} {study} -o ./c3.csv"),
        format!("{TRAIN} listed.csv --pick level -o c3.csv"),
        format!(
            "{TRAIN} --inputs test.csv --fields c{{run}}.csv --along time --onto c3.csv -o c3.csv"
        ),
        format!("suggest -n 2 {study} -o c3.csv"),
        format!("verify m {study} --point-nrmse c3.csv"),
        format!("verify m {study} --report c3.csv"),
    ] {
        folder.assert_refused(&command, &["c3.csv", "part of the study"]);
        assert!(folder.read("c3.csv") == run);
    }
}
