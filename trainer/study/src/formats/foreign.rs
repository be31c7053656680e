//! Well-known formats that are not read, and how to convert each.

use std::{io, path::Path};

use crate::error::invalid;

struct Format {
    name: &'static str,
    /// Separated by spaces. They count only for a file that cannot be read otherwise.
    extensions: &'static str,
    /// What a binary file starts with.
    magic: &'static [&'static [u8]],
    /// What the lines of a text file start with, in lower case: one line each, for one of the lists.
    lines: &'static [&'static [&'static str]],
    remedy: &'static str,
}

const PARAVIEW: &str = "open it in ParaView and save it as .vtu";
const MESHIO: &str = "convert it with `meshio convert FILE FILE.vtu`";

const fn format(
    name: &'static str,
    extensions: &'static str,
    magic: &'static [&'static [u8]],
    lines: &'static [&'static [&'static str]],
    remedy: &'static str,
) -> Format {
    Format { name, extensions, magic, lines, remedy }
}

const TECPLOT: Format =
    format("a Tecplot file", "plt szplt tec", &[b"#!TDV", b"#!SZPLT"], &[], PARAVIEW);

#[rustfmt::skip]
const FORMATS: &[Format] = &[
    TECPLOT,
    format("a CalculiX result file", "frd", &[b"    1C"], &[&["    1c", "    1u"], &["    1c", "    2c    "]], "convert it with `ccx2paraview FILE vtu`"),
    format("an EnSight file", "case encas geo", &[b"C Binary"], &[&["format", "type: ensight"], &["node id ", "element id ", "part"]], PARAVIEW),
    format("a Fluent XY plot", "xy", &[], &[&["(title \"", "((xy/key/label"]], "export the values from Fluent with File > Export > Solution Data > ASCII"),
    format("a Fluent case, data or mesh file", "cas", &[b"(0 \"", b"(1 \"", b"(4 ("], &[&["(0 \"", "(2 "], &["(0 \"", "(33 ("], &["(0 \"", "(10 ("]], "save it from Fluent as .dat.h5, or export it as ASCII"),
    format("a CFX result file", "res trn", &[], &[], "export the values from CFD-Post as CSV"),
    format("a STAR-CCM+ file", "sim ccm", &[], &[], "export an XYZ table from STAR-CCM+ as CSV"),
    format("a CGNS file", "cgns", &[b"\xc0\xa8\xa3\xa9ADF", b"@(#)ADF"], &[], PARAVIEW),
    format("a MED file", "med rmed", &[], &[], MESHIO),
    format("an Abaqus result file", "odb fil", &[], &[], "write the values with Report > Field Output in Abaqus/CAE, as CSV"),
    format("an Abaqus or CalculiX input deck", "inp", &[], &[&["*heading"], &["*node", "*element"]], MESHIO),
    format("an Ansys result file", "rst rth rmg", &[], &[], "read it with PyDPF or pymapdl-reader, and save the values as .vtu or .npy"),
    format("an Ansys archive", "cdb", &[], &[&["/com,ansys"], &["nblock,"]], "read it with mapdl-archive, and save its grid as .vtu"),
    format("a Gmsh file", "msh", &[b"$MeshFormat"], &[&["$meshformat"]], MESHIO),
    format("a Nastran result file", "op2 f06 pch xdb", &[], &[&["$title   =", "$subtitle="]], "read it with pyNastran, and save the values as .npy"),
    format("a Nastran input deck", "bdf nas", &[], &[&["begin bulk"], &["sol ", "cend"]], MESHIO),
    format("an LS-DYNA file", "d3plot binout k key", &[], &[&["*keyword"]], PARAVIEW),
    format("a COMSOL file", "mph mphbin mphtxt", &[], &[], "export the data from COMSOL as .vtu or as a spreadsheet"),
    format("an SU2 mesh", "su2", &[], &[&["ndime=", "nelem="], &["ndime=", "npoin="]], "let SU2 write OUTPUT_FILES= PARAVIEW"),
    format("a Plot3D file", "p3d q", &[], &[], PARAVIEW),
    format("an I-DEAS universal file", "unv uff", &[], &[], "read it with pyuff, and save the values as .npy"),
    format("an STL file", "stl", &[], &[&["solid", "facet normal"]], MESHIO),
    format("a PLY file", "ply", &[b"ply\n", b"ply\r"], &[&["ply", "element vertex"]], MESHIO),
    format("a Wavefront file", "obj", &[], &[], MESHIO),
    format("a GRIB file", "grib grib2 grb grb2", &[b"GRIB"], &[], "convert it with `cdo -f nc copy FILE FILE.nc`"),
    format("an HDF4 file", "hdf h4", &[b"\x0e\x03\x13\x01"], &[], "convert it with `h4toh5`"),
    format("a Parquet file", "parquet pq", &[b"PAR1"], &[], "convert it with `pandas.read_parquet(FILE).to_csv(\"FILE.csv\")`"),
    format("an Arrow or Feather file", "arrow feather", &[b"ARROW1", b"FEA1"], &[], "convert it with `pandas.read_feather(FILE).to_csv(\"FILE.csv\")`"),
    format("a Python pickle or a PyTorch file", "pkl pickle pt pth", &[b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"], &[], "save its arrays with `numpy.savez`"),
    format("an SQLite database", "sqlite db", &[b"SQLite format 3"], &[], "export a table with `sqlite3 -header -csv`"),
    format("a workbook in an old or other format", "xls xlsb ods", &[b"\xd0\xcf\x11\xe0"], &[], "save it as .xlsx with no password, or as CSV"),
    format("compressed", "gz bz2 xz zst 7z tgz", &[b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"], &[], "unpack it first"),
];

impl Format {
    fn refusal(&self) -> String {
        format!("it is {}, which nirom does not read; {}", self.name, self.remedy)
    }
}

/// Refuses a file whose `head` shows that it is in one of these formats.
pub fn check(head: &[u8]) -> io::Result<()> {
    // A table's first name may spell a format's magic.
    let is_binary =
        head.contains(&0) || std::str::from_utf8(head).is_err_and(|error| error.valid_up_to() < 2);
    let has_words = |line: &&[u8]| {
        line.trim_ascii_start()
            .iter()
            .take(3)
            .any(|byte| byte.is_ascii_alphabetic() || *byte == b'(')
    };
    let lines: Vec<String> = head
        .split(|&byte| byte == b'\n')
        .filter(has_words)
        .map(|line| String::from_utf8_lossy(line).to_ascii_lowercase())
        .collect();
    let has = |start: &&str| {
        lines.iter().any(|line| line.starts_with(start) || line.trim_start().starts_with(start))
    };
    let is_format = |format: &&Format| {
        (is_binary && format.magic.iter().any(|magic| head.starts_with(magic)))
            || format.lines.iter().any(|starts| starts.iter().all(has))
    };
    // A Tecplot zone of points is a table. One of elements, or with a block for each variable, is not.
    let is_tecplot = has(&"zone") && {
        let packed = lines.concat().replace([' ', '"'], "");
        ["f=fe", "zonetype=fe", "f=block", "datapacking=block"]
            .iter()
            .any(|mark| packed.contains(mark))
    };
    let found = FORMATS.iter().find(is_format).or(is_tecplot.then_some(&TECPLOT));
    found.map_or(Ok(()), |format| Err(invalid!("{}", format.refusal())))
}

/// The refusal of the format that the extension of `path` belongs to.
pub fn by_extension(path: &Path) -> Option<String> {
    let ending = path
        .extension()
        .or(path.file_name().filter(|name| name.len() > 4))?
        .to_str()?
        .to_ascii_lowercase();
    let format =
        FORMATS.iter().find(|format| format.extensions.split(' ').any(|known| known == ending))?;
    Some(format.refusal())
}

/// Adds a `refusal` by the file's extension to the `error` of reading it as something else.
pub fn explain(refusal: Option<&str>, error: io::Error) -> io::Error {
    match refusal {
        Some(refusal) => invalid!("{error}. By its name, {refusal}"),
        None => error,
    }
}
