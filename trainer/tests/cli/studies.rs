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
    assert!(folder.read("saved") == folder.read("clean"));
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
