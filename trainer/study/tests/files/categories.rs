//! Columns of text as inputs.

use nirom_study::InputTable;

use super::*;

const METALS: &str = "a,metal,tag\n0.1,zinc,p\n0.2,tin,q\n0.3,zinc,r\n0.4,tin,s\n";
const FIELDS: &str = "1.5\n2.5\n3.5\n4.5\n";

fn names(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

#[test]
fn a_text_column_is_one_input_of_codes() {
    let folder = Folder::new();
    let study = open(&folder.study(METALS, FIELDS)).select(&[3, 0, 2]);
    assert_eq!(study.input_names(), ["a", "metal"]);
    assert_eq!((study.categories(0), study.categories(1)), (&[][..], &names("tin zinc")[..]));
    assert_eq!(study.inputs().column(1).as_slice(), [0.0, 1.0, 1.0]);
    let picked = |picks: &str| StudyFiles::pair(folder.path(picks), folder.path("y.csv"));
    let zinc = study.select(&[1]).without_unused_categories();
    assert_eq!((zinc.categories(1), zinc.inputs()[1]), (&names("zinc")[..], 0.0));
    assert_refused(&picked("x.csv:a,tag"), &["(tag) has another text in every run"]);
}

#[test]
fn blanks_misspellings_and_file_names_are_no_categories() {
    let folder = Folder::new();
    let files = |text: String| folder.study(text, FIELDS);
    assert_refused(
        &files(METALS.replace("tin,s", ",s")),
        &["run 4 (line 5), column 2 (metal) is empty"],
    );
    assert_refused(&files(METALS.replace("tin", "Zinc")), &["both zinc and Zinc"]);
    ["tin", "zinc"].into_iter().for_each(|name| drop(folder.save(name, "")));
    assert_eq!(open(&files(METALS.into())).input_names(), ["a"]);
}

#[test]
fn categories_are_matched_by_name() {
    let folder = Folder::new();
    let study = open(&folder.study(METALS, FIELDS));
    let (inputs, known) = (names("metal a"), [names("Tin iron zinc"), Vec::new()]);
    let align =
        |known: &[Vec<String>]| study.aligned_with_categories(&inputs, known, study.fields());
    let aligned = align(&known).unwrap();
    assert_eq!(
        (aligned.inputs().column(0).as_slice(), aligned.categories(0)),
        (&[2.0, 0.0, 2.0, 0.0][..], &known[0][..])
    );
    assert_mentions(
        align(&[names("iron zinc")]).err().unwrap(),
        &["run 2, metal is tin", "iron, zinc"],
    );
    assert_mentions(align(&[]).err().unwrap(), &["metal is a number in the model"]);

    let rows = folder.save("rows.csv", "a,metal\n0.5,zinc\n0.6,IRON\n0.7,lead\n");
    let table = InputTable::open_with_categories(rows, &inputs, &known).unwrap();
    assert_eq!(table.read(0..2).unwrap().as_slice(), [2.0, 1.0, 0.5, 0.6]);
    assert_mentions(
        table.read(1..3).unwrap_err(),
        &["row 3", "\"lead\", not one of Tin, iron, zinc"],
    );
}

#[test]
fn categories_given_in_memory_are_checked() {
    let study =
        Study::from_matrices(DMatrix::from_vec(3, 1, vec![0.0, 2.0, 1.0]), field()).unwrap();
    assert_eq!(study.clone().with_categories(vec![names("a b c")]).unwrap().categories(0)[2], "c");
    for lists in [vec![], vec![names("a b")], vec![names("c b a")], vec![names("a a b")]] {
        assert!(study.clone().with_categories(lists).is_err());
    }
}
