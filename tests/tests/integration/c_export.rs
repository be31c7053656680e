//! An export, built as its README says, with nothing else from the checkout.

use std::{fs, path::Path};

use nirom::export_c;
use nirom_harness::{Board, c, tools, whole};

use crate::blobs;

#[test]
fn an_export_builds_and_gives_the_desktops_bits() {
    let blob = &blobs::SYNTHETIC[0];
    let (model, folder) = (blob.load().unwrap(), tempfile::tempdir().unwrap());
    let folder = folder.path();
    for file in export_c(&model, blob.bytes(), "model") {
        let path = folder.join(file.path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, file.text).unwrap();
    }
    let library = |target| {
        let built = tools::cross_build(&folder.join("library"), target, "release", &[]);
        built.unwrap().join("libnirom.a")
    };
    let expected = whole(&model, &[0.0; 3]).unwrap().concat();
    let check = |printed: String| {
        assert!(printed.starts_with("a = 0\nb = 0\nc = 0\nfield\n"), "{printed}");
        let values = Vec::from_iter(printed.lines().filter_map(|line| line.parse::<f32>().ok()));
        assert_eq!(values, expected);
    };

    let board = &Board::CORTEX_M4F;
    let for_board = library(board.target);
    let run = |main: &Path| {
        let program = c::build(board, folder, &[main, "model.c".as_ref(), &for_board]).unwrap();
        let symbols = tools::output(tools::command("arm-none-eabi-nm").arg(&program)).unwrap();
        assert!(symbols.contains("nirom_load") && !symbols.contains("panic"), "{symbols}");
        board.run(&program, folder, &[]).unwrap()
    };
    check(run("main.c".as_ref()));
    let errors = run(&tools::in_checkout("tests/c/errors.c"));
    assert_eq!(errors, "the model was built without error bars\nunknown status\n");

    let host = tools::output(tools::command("rustc").args(["--print", "host-tuple"])).unwrap();
    let mut cc = tools::command("cc");
    cc.args(["-O2", "main.c", "model.c"]).arg(library(host.trim())).args(["-o", "example"]);
    tools::output(cc.current_dir(folder)).unwrap();
    check(tools::output(&mut std::process::Command::new(folder.join("example"))).unwrap());
}
