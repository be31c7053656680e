//! Output files.

use std::io::Write;

use nirom_study::{InputTable, OutputFile, RowWriter, read_matrix, write_file, write_table};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

#[test]
fn an_unfinished_file_leaves_the_earlier_one_and_no_litter() {
    let folder = Folder::new();
    let path = folder.save("model", "earlier");
    let mut file = OutputFile::create(&path).unwrap();
    file.write_all(&[7; 1 << 17]).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"earlier");
    drop(file);
    assert_eq!(fs::read(&path).unwrap(), b"earlier");
    write_file(&path, b"later").unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"later");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
    assert_mentions(
        write_file(folder.path("no/model"), b"").unwrap_err(),
        &["folder does not exist"],
    );
    assert_mentions(write_file(folder.path(""), b"").unwrap_err(), &["is a folder"]);
}

#[cfg(unix)]
#[test]
fn links_and_permissions_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::new();
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    folder.save("ordinary", "");
    symlink("new", folder.path("link")).unwrap();
    write_file(folder.path("link"), b"first").unwrap();
    assert_eq!(mode("new"), mode("ordinary"));

    fs::set_permissions(folder.path("new"), fs::Permissions::from_mode(0o640)).unwrap();
    write_file(folder.path("link"), b"second").unwrap();
    assert!(folder.path("link").is_symlink());
    assert_eq!((fs::read(folder.path("new")).unwrap(), mode("new")), (b"second".into(), 0o640));

    fs::set_permissions(folder.path("new"), fs::Permissions::from_mode(0o444)).unwrap();
    assert_mentions(write_file(folder.path("new"), b"third").unwrap_err(), &["read-only"]);
}

#[test]
fn npy_output_has_the_documented_bytes() {
    let folder = Folder::new();
    let mut writer = RowWriter::create(folder.path("y.npy"), 2, &[1, 2], [""; 0]).unwrap();
    writer.write(&[1.0_f32, 2.0]).unwrap();
    writer.write(&[3.0, 4.0]).unwrap();
    writer.commit().unwrap();
    let header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 1, 2, ), }";
    let header = format!("{header:<117}\n");
    let numbers = bytemuck::cast_slice(&[1.0_f32, 2.0, 3.0, 4.0]);
    let expected = [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), numbers].concat();
    assert_eq!(fs::read(folder.path("y.npy")).unwrap(), expected);
}

#[test]
fn random_tables_read_back_exactly() {
    let folder = Folder::new();
    let mut random = ChaCha8Rng::seed_from_u64(3);
    for (rows, columns) in [(1, 1), (1, 5), (6, 1), (5, 2), (3, 7001), (9001, 3)] {
        let table = DMatrix::from_fn(rows, columns, |_, _| {
            random.random_range(-1.0..1.0) * 10_f64.powi(random.random_range(-30..30))
        });
        let names: Vec<String> = (0..columns).map(|column| format!("input {column}")).collect();
        for name in ["table.npy", "table.csv", "table.tsv"] {
            write_table(folder.path(name), &names, &table).unwrap();
            assert!(read_matrix(folder.path(name)).unwrap() == table, "{name}: {rows} x {columns}");
        }
    }
}

#[test]
fn names_stay_text_and_read_back() {
    let folder = Folder::new();
    let names = ["#1", "=HYPERLINK(\"a\",1)", "-dp", "@t", "a;=b", "1/2", "1e3"].map(String::from);
    let table = DMatrix::from_fn(1, names.len(), |_, column| column as f64 + 0.5);
    write_table(folder.path("x.csv"), &names, &table).unwrap();
    let text = fs::read_to_string(folder.path("x.csv")).unwrap();
    let header = r##""#1","'=HYPERLINK(""a"",1)",'-dp,'@t,"a;=b",'1/2,'1e3"##;
    assert_eq!(text.lines().next(), Some(header));
    let reversed: Vec<String> = names.into_iter().rev().collect();
    let read = InputTable::open(folder.path("x.csv"), &reversed).unwrap().read(0..1).unwrap();
    assert!(read.iter().eq(table.iter().rev()));
}
