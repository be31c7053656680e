//! The ways in which XDMF's writers refer to their data.

use nirom_study::{Mesh, ResultFile};

use super::{
    results::{read, refusal},
    *,
};

const MESH: &str = r#"<Topology TopologyType="Triangle" NumberOfElements="1" BaseOffset="1">
    <DataItem Dimensions="1 3" NumberType="Int">1 2 3</DataItem></Topology>
    <Geometry GeometryType="XY"><DataItem Dimensions="3 2">0 0 1 0 0 1</DataItem></Geometry>"#;

fn xdmf(domain: &str) -> String {
    format!(
        r#"<!DOCTYPE Xdmf SYSTEM "Xdmf.dtd" [<!ENTITY nodes "3">]>
        <Xdmf xmlns:xi="http://www.w3.org/2001/XInclude"><Domain>{domain}</Domain></Xdmf>"#
    )
}

fn attribute(name: &str, item: &str) -> String {
    format!(r#"<Attribute Name="{name}">{item}</Attribute>"#)
}

fn item(values: &str) -> String {
    format!(r#"<DataItem Dimensions="&nodes;">{values}</DataItem>"#)
}

/// As DOLFINx writes: the mesh on its own, and then a collection for each function.
#[test]
fn each_function_may_have_its_own_series_on_one_mesh() {
    let mesh = r#"<xi:include xpointer="xpointer(/Xdmf/Domain/Grid[@GridType='Uniform'][1]/*[self::Topology or self::Geometry])"/>"#;
    let series = |name: &str, steps: [&str; 2]| {
        let step = |(time, values)| {
            format!(
                r#"<Grid Name="{name}">{mesh}<Time Value="{time}"/>{}</Grid>"#,
                attribute(name, &item(values))
            )
        };
        let steps = String::from_iter([0.25, 1.0].into_iter().zip(steps).map(step));
        format!(
            r#"<Grid Name="{name}" GridType="Collection" CollectionType="Temporal">{steps}</Grid>"#
        )
    };
    let grids = [series("u", ["1 2 3", "4 5 6"]), series("p", ["0 0 0", "7 8 9"])].concat();
    let folder = Folder::new();
    let path = folder.save(
        "run.xdmf",
        xdmf(&format!(r#"<Grid Name="mesh" GridType="Uniform">{MESH}</Grid>{grids}"#)),
    );
    assert_eq!(
        [read(&path, "u@0.25"), read(&path, "u"), read(&path, "p")].concat(),
        Vec::from_iter((1..=9).map(f64::from))
    );
    assert_eq!(Mesh::open(path).unwrap().cells().collect::<Vec<_>>(), [(5, &[0, 1, 2][..])]);
}

#[test]
fn items_are_sliced_joined_and_referred_to() {
    let all = r#"<DataItem Name="all" Dimensions="2 6" Format="Binary" Endian="Big" Seek="2" NumberType="Int" Precision="2">raw</DataItem>"#;
    let slab = r#"<DataItem ItemType="HyperSlab"><DataItem Dimensions="3 2">1 1 1 2 1 3</DataItem>
        <DataItem Reference="XML">/Xdmf/Domain/DataItem[@Name="all"]</DataItem></DataItem>"#;
    let function = |text: &str| {
        format!(
            r#"<DataItem ItemType="Function" Function="{text}">{slab}{}</DataItem>"#,
            item("4 5 6")
        )
    };
    let attributes = [
        attribute("sliced", slab),
        attribute("joined", &function("JOIN($1, $0)")),
        attribute("summed", &function("$0 + $1")),
        attribute("short", &item("1 2")),
        attribute("looped", r#"<DataItem Reference="//Attribute[5]/DataItem"/>"#),
    ];
    let folder = Folder::new();
    folder.save("raw", Vec::from_iter((-1..12_i16).flat_map(i16::to_be_bytes)));
    let path =
        folder.save("run.xmf", xdmf(&format!("{all}<Grid>{MESH}{}</Grid>", attributes.concat())));
    assert_eq!(read(&path, "sliced"), [7.0, 9.0, 11.0]);
    assert_eq!(read(&path, "joined"), [4.0, 7.0, 5.0, 9.0, 6.0, 11.0]);
    assert_mentions(refusal(&path, "summed"), &["$0 + $1", "ParaView"]);
    assert_mentions(refusal(&path, "short"), &["holds 2 values"]);
    assert_mentions(refusal(&path, "looped"), &["more than 16 references"]);
}

#[test]
fn steps_may_be_in_other_files_with_their_times_in_a_list() {
    let folder = Folder::new();
    let include = |file: &str| {
        format!(r#"<xi:include href="{file}" xpointer="xpointer(//Xdmf/Domain/Grid)"/>"#)
    };
    for (name, values) in [("a.xmf", "1 2 3"), ("b.xmf", "4 5 6")] {
        folder.save(name, xdmf(&format!("<Grid>{MESH}{}</Grid>", attribute("u", &item(values)))));
    }
    let series = |last: &str| {
        let times = r#"<Time TimeType="List"><DataItem Dimensions="2">3 5</DataItem></Time>"#;
        let steps = include("a.xmf") + &include(last);
        folder.save(
            "run.xmf",
            xdmf(&format!(
                r#"<Grid GridType="Collection" CollectionType="Temporal">{times}{steps}</Grid>"#
            )),
        )
    };
    assert_eq!(ResultFile::open(series("b.xmf")).unwrap().times(), [3.0, 5.0]);
    assert_eq!(read(series("b.xmf"), "u"), [4.0, 5.0, 6.0]);
    assert_mentions(refusal(series("run.xmf"), "u"), &["levels of collections"]);
    let address = format!("file://{}", folder.path("b.xmf").display());
    assert_mentions(refusal(series(&address), "u"), &["not a local file"]);
}

#[test]
fn meshes_in_chunks_are_compared() {
    let folder = Folder::new();
    folder.save("heavy.h5", fs::read(fixture("results/chunks.h5")).unwrap());
    let run = |dataset: &str| {
        let geometry = format!(
            r#"<Geometry><DataItem Format="HDF" Dimensions="8 3">heavy.h5:/{dataset}</DataItem></Geometry>"#
        );
        let values = attribute("u", r#"<DataItem Dimensions="8">1 2 3 4 5 6 7 8</DataItem>"#);
        xdmf(&format!(r#"<Grid><Topology Type="Polyvertex"/>{geometry}{values}</Grid>"#))
    };
    folder.save("1", run("btree"));
    let files =
        StudyFiles::pair(folder.save("x.csv", "run,a\n1,0.5\n2,1.5\n"), folder.path("{run}"));
    for (other, is_moved) in [("btree", false), ("lzf", false), ("partial", true)] {
        folder.save("2", run(other));
        let found = files.open(&mut Vec::new()).map(|study| study.fields().len());
        assert_eq!(found.ok() != Some(1), is_moved, "{other}");
    }
}
