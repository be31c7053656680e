//! Formats that are refused by their name.

use super::*;

#[test]
fn a_known_format_is_named_with_a_way_to_convert_it() {
    let hdf5 = fs::read(fixture("study.h5")).unwrap();
    let folder = Folder::new();
    for (name, bytes, parts) in [
        (
            "run",
            &b"Variables=\"X\",\"P\"\n Zone N= 3, E= 1, F=FEPOINT\n0 1\n"[..],
            ["Tecplot", "ParaView"],
        ),
        (
            "run.dat",
            b"VARIABLES = X P\nZONE I=2\nDATAPACKING = BLOCK\n0 1\n5 6\n",
            ["Tecplot", "ParaView"],
        ),
        ("run", b"#!TDV112\x01\0\0\0", ["Tecplot", "ParaView"]),
        ("run", b"    1C\n    1UUSER\n    2C     8\n", ["CalculiX", "ccx2paraview"]),
        ("run", b"FORMAT\ntype: ensight gold\n", ["EnSight", "ParaView"]),
        (
            "run",
            b"(title \"Speed\")\r\n\r\n((xy/key/label \"inlet\")\r\n0\t0.2\r\n",
            ["Fluent XY", "Export"],
        ),
        ("run", b"PAR1\x15\0\x15", ["Parquet", "read_parquet"]),
        ("run", b"$MeshFormat\n4.1 0 8\n", ["Gmsh", "meshio"]),
        ("run", b"*Heading\n** Job\n*Node\n1, 0., 0.\n", ["Abaqus", "meshio"]),
        ("run", b"SOL 101\nCEND\nBEGIN BULK\n", ["Nastran", "meshio"]),
        ("run.csv.gz", b"\x1f\x8b\x08\x08", ["compressed", "unpack"]),
        ("file.RST", b"\x64\0\0\0", ["Ansys", "DPF"]),
        ("job.odb", b"\0\x01\x02", ["Abaqus", "Field Output"]),
        ("flow.cgns", &hdf5, ["CGNS", "ParaView"]),
        ("heat.med", &hdf5, ["MED", "meshio"]),
    ] {
        assert_refused(&folder.one_run(&folder.save(name, bytes), &[]), &parts);
    }
}

#[test]
fn what_can_be_read_is_read_whatever_it_resembles() {
    let folder = Folder::new();
    for (name, text) in [("run.csv", "PAR1,p\n1,5\n2,6\n"), ("run.res", "zone,p\n1c,5\n2c,6\n")] {
        assert_eq!(
            values(&open(&folder.one_run(&folder.save(name, text), &["p"]))).as_slice(),
            [5.0, 6.0]
        );
    }
    let path = folder.save("flow.cgns", fs::read(fixture("study.h5")).unwrap());
    assert_eq!(open(&folder.one_run(&path, &["packed"])).points(), 24);
}
