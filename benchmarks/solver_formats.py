"""Runs as solvers write them, with meshes and time steps, and the library that loads each.

A run's values lie on the points or the cells of a cube.
"""

import gzip
from collections.abc import Callable
from functools import partial
from pathlib import Path

import meshio
import netCDF4
import numpy as np
import vtk
from foamlib import FoamFieldFile
from numpy.typing import NDArray
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from file_formats import Load, Write, per_run
from studies import Matrix

Labels = NDArray[np.int64]


def picking(name: str, run: tuple[Write, Load]) -> tuple[Write, Load]:
    return lambda folder, fields: f"{run[0](folder, fields)}:{name}", run[1]


def side_of(field: Matrix) -> int:
    return round(float(len(field)) ** (1 / 3))


def cube(side: int) -> tuple[Matrix, Labels]:
    """The points and the hexahedra of a cube with that many points along a side."""
    ticks = np.linspace(0, 1, side)
    points = np.stack(np.meshgrid(ticks, ticks, ticks, indexing="ij")[::-1], -1).reshape(-1, 3)
    firsts = np.arange(side**3).reshape(side, side, side)[:-1, :-1, :-1].reshape(-1, 1)
    base = np.array([0, 1, side + 1, side])
    return points, firsts + np.concatenate([base, base + side**2])


def netcdf(version: str, packed: bool) -> tuple[Write, Load]:
    def save(path: Path, field: Matrix) -> None:
        side = side_of(field)
        with netCDF4.Dataset(path, "w", format=version) as file:  # type: ignore[call-overload]
            file.createDimension("time", None)
            for axis in "zyx":
                file.createDimension(axis, side)
                file.createVariable(axis, "f8", [axis])[:] = np.linspace(0, 1, side)
            variable = file.createVariable(
                "p", "i2" if packed else "f4", ["time", *"zyx"], zlib=packed
            )
            if packed:
                variable.scale_factor = 1e-4
            variable[:2] = np.stack([field, field]).reshape(2, side, side, side)

    def load(path: Path) -> Matrix:
        with netCDF4.Dataset(path) as file:
            return file["p"][-1].filled(np.nan).ravel()

    return picking("p", per_run("{run}.nc", save, load))


def through_meshio(suffix: str) -> tuple[Write, Load]:
    def save(path: Path, field: Matrix) -> None:
        points, cells = cube(side_of(field))
        meshio.Mesh(points, {"hexahedron": cells}, {"p": field}).write(path)

    return per_run("{run}" + suffix, save, lambda path: meshio.read(path).point_data["p"])


def gathered(reader: vtk.vtkAlgorithm, path: Path, on_cells: bool) -> Matrix:
    reader.SetFileName(str(path))
    reader.UpdateInformation()
    reader.UpdateTimeStep(1.0)
    blocks = vtk.vtkMultiBlockDataSet()
    blocks.SetBlock(0, reader.GetOutput())
    data = (block.GetCellData() if on_cells else block.GetPointData() for block in blocks)
    return np.concatenate([vtk_to_numpy(block.GetArray("p")) for block in data])


def vtk_list(
    suffix: str, kind: str, entry: str, reader: Callable[[], vtk.vtkAlgorithm]
) -> tuple[Write, Load]:
    """Eight cubes, each in a file of its own."""

    def save(path: Path, field: Matrix) -> None:
        entries = ""
        for index, part in enumerate(np.split(field, 8)):
            points, cells = cube(side_of(part))
            name, grid = f"{path.stem}_{index}.vtu", vtk.vtkUnstructuredGrid()
            nodes, values = vtk.vtkPoints(), numpy_to_vtk(part, deep=True)
            nodes.SetData(numpy_to_vtk(points + index, deep=True))
            values.SetName("p")
            grid.SetPoints(nodes)
            grid.GetPointData().AddArray(values)
            connectivity = vtk.vtkCellArray()
            connectivity.SetData(8, numpy_to_vtk(cells.ravel(), deep=True))
            grid.SetCells(vtk.VTK_HEXAHEDRON, connectivity)
            vtk.vtkXMLUnstructuredGridWriter(
                file_name=str(path.with_name(name)), input_data=grid
            ).Write()
            entries += entry.format(index=index, name=name)
        if kind == "PUnstructuredGrid":
            entries += '<PPointData><PDataArray type="Float32" Name="p"/></PPointData>'
            entries += '<PPoints><PDataArray type="Float64" NumberOfComponents="3"/></PPoints>'
        path.write_text(
            f'<VTKFile type="{kind}" version="1.0"><{kind}>{entries}</{kind}></VTKFile>'
        )

    return picking(
        "p", per_run("{run}" + suffix, save, lambda path: gathered(reader(), path, False))
    )


def save_foam(
    path: Path, kind: str, how: str, *parts: str | Matrix | Labels, note: str = ""
) -> None:
    """A file of text and of arrays, each of which is a list."""
    form = "binary" if how == "binary" else "ascii"
    chunks = [
        f'FoamFile {{ version 2.0; format {form}; class {kind}; note "{note}"; object {path.name}; }}\n'.encode()
    ]
    for part in parts:
        if isinstance(part, str):
            chunks.append(part.encode())
        elif how == "binary":
            chunks.append(
                b"%d(%s)\n"
                % (len(part), part.astype("f8" if part.dtype.kind == "f" else "i4").tobytes())
            )
        else:
            number, width = "%.6g" if part.dtype.kind == "f" else "%d", part.size // len(part)
            row = {1: number, 3: f"({number} {number} {number})", 4: "4(%d %d %d %d)"}[width] + "\n"
            chunks.append(
                f"{len(part)}\n(\n{row * len(part) % tuple(part.ravel().tolist())})\n".encode()
            )
    path.parent.mkdir(parents=True, exist_ok=True)
    if how == "gzip":
        path.with_suffix(".gz").write_bytes(gzip.compress(b"".join(chunks), 6, mtime=0))
    else:
        path.write_bytes(b"".join(chunks))


def save_foam_mesh(folder: Path, side: int, how: str) -> tuple[int, int]:
    """A cube with that many cells along a side. Gives its numbers of points and of faces."""
    points, cells = cube(side + 1)
    index, place = np.arange(side**3), np.indices((side,) * 3).reshape(3, -1)[::-1]
    highs, lows = (
        [[1, 2, 6, 5], [2, 3, 7, 6], [4, 5, 6, 7]],
        [[0, 4, 7, 3], [0, 1, 5, 4], [0, 3, 2, 1]],
    )
    inner = [(highs[axis], place[axis] < side - 1) for axis in range(3)]
    sides = inner + [(highs[axis], place[axis] == side - 1) for axis in range(3)]
    sides += [(lows[axis], place[axis] == 0) for axis in range(3)]
    faces = np.vstack([cells[has][:, corners] for corners, has in sides])
    neighbours = np.concatenate([index[has] + side**axis for axis, (_, has) in enumerate(inner)])
    save_foam(folder / "points", "vectorField", how, points)
    if how == "binary":
        save_foam(
            folder / "faces", "faceCompactList", how, 4 * np.arange(len(faces) + 1), faces.ravel()
        )
    else:
        save_foam(folder / "faces", "faceList", how, faces)
    owners = np.concatenate([index[has] for _, has in sides])
    save_foam(folder / "owner", "labelList", how, owners, note=f"nCells:{len(index)}")
    save_foam(folder / "neighbour", "labelList", how, neighbours)
    patch = f"1(walls {{ type wall; nFaces {6 * side**2}; startFace {len(neighbours)}; }})"
    save_foam(folder / "boundary", "polyBoundaryMesh", "text", patch)
    return len(points), len(faces)


def openfoam(
    how: str, processors: int = 1, load: Callable[[Path], Matrix] | None = None
) -> tuple[Write, Load]:
    def save(case: Path, field: Matrix) -> None:
        save_foam(
            case / "system/controlDict",
            "dictionary",
            "text",
            "deltaT 1; writeInterval 1; writeControl timeStep;",
        )
        (case / "case.foam").touch()
        for rank, part in enumerate(np.split(field, processors)):
            folder = case / f"processor{rank}" if processors > 1 else case
            mesh = folder / "constant/polyMesh"
            points, faces = save_foam_mesh(mesh, side_of(part), how)
            for site, count in [("cell", len(part)), ("point", points), ("face", faces)] * (
                processors > 1
            ):
                addresses = rank * count + np.arange(count) + (site == "face")
                save_foam(mesh / f"{site}ProcAddressing", "labelList", how, addresses)
            start = "dimensions [0 0 0 0 0 0 0];\ninternalField nonuniform List<scalar> "
            save_foam(
                folder / "1/p",
                "volScalarField",
                how,
                start,
                part,
                ";\nboundaryField { walls { type zeroGradient; } }\n",
            )

    def through_vtk(case: Path) -> Matrix:
        reader = vtk.vtkPOpenFOAMReader(create_cell_to_point=False, case_type=int(processors == 1))
        return gathered(reader, case / "case.foam", True)

    return picking("p", per_run("case{run}", save, load or through_vtk))


def field_alone(case: Path) -> Matrix:
    return np.asarray(FoamFieldFile(case / "1/p").internal_field)


def save_probes(path: Path, field: Matrix) -> None:
    header = "\n".join(f"Probe {probe} ({probe} 0 0)" for probe in range(10))
    rows = field.reshape(-1, 10)
    np.savetxt(path, np.column_stack([np.arange(len(rows)), rows]), "%14.6g", header=header)


pieces = ("PUnstructuredGrid", '<Piece Source="{name}"/>', vtk.vtkXMLPUnstructuredGridReader)
blocks = (
    "vtkMultiBlockDataSet",
    '<DataSet index="{index}" file="{name}"/>',
    vtk.vtkXMLMultiBlockDataReader,
)
probes = per_run("{run}", save_probes, lambda path: np.loadtxt(path)[:, 1:])
foam = partial(openfoam, load=field_alone)
_FORMATS = [
    ("NetCDF 3", "netCDF4", netcdf("NETCDF3_64BIT_OFFSET", packed=False)),
    ("NetCDF 4, packed, zlib", "netCDF4", netcdf("NETCDF4", packed=True)),
    ("Exodus II", "meshio", through_meshio(".exo")),
    ("XDMF, gzip", "meshio", through_meshio(".xdmf")),
    (".pvtu", "VTK", vtk_list(".pvtu", *pieces)),
    (".vtm", "VTK", vtk_list(".vtm", *blocks)),
    ("OpenFOAM, text", "VTK", openfoam("text")),
    ("OpenFOAM, gzip", "VTK", openfoam("gzip")),
    ("OpenFOAM, binary", "VTK", openfoam("binary")),
    ("OpenFOAM, binary, 8 processors", "VTK", openfoam("binary", processors=8)),
    ("OpenFOAM, text", "foamlib, no mesh", foam("text")),
    ("OpenFOAM probes, all steps", "NumPy", picking("@all", probes)),
]
# A file with no cells to write is quick to make, so it has a larger size too.
FORMATS = [
    (name, size, write, peer, load)
    for name, peer, (write, load) in _FORMATS
    for size in [(100, 1000), (4, 216_000), (50, 1_000_000)]
    if size[1] < 1_000_000 or peer == "netCDF4"
]
