"""Times `--onto` on one thread, beside VTK's probe filter and SciPy.

Each side reads the same files and maps every run. It needs
`pip install -r benchmarks/requirements/mapping.txt` and
`cargo build --release --workspace --examples`.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import vtk
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import KDTree
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from measure import CHECKOUT, execute

RUNS = 4
# What the runs are on, its dimension, and about how many points each has.
CASES = (
    ("triangles", 2, 10**4),
    ("triangles", 2, 10**6),
    ("hexahedra", 3, 10**6),
    ("tetrahedra", 3, 10**6),
    ("hexahedra, cell values", 3, 10**6),
    ("bare points", 2, 250_000),
    ("bare points", 3, 10**6),
)


def through(stage: vtk.vtkAlgorithm, data: vtk.vtkDataSet) -> vtk.vtkDataSet:
    stage.SetInputData(data)
    stage.Update()
    return stage.GetOutput()


def write_mesh(path: Path, kind: str, dimension: int, side: int) -> None:
    """A distorted unit square or cube with `side` points along each axis, and a field `T`."""
    image = vtk.vtkImageData()
    image.SetDimensions(side, side, side if dimension == 3 else 1)
    image.SetSpacing([1 / (side - 1)] * 3)
    mesh = through(vtk.vtkAppendFilter(), through(vtk.vtkImageDataToPointSet(), image))
    if kind in ("triangles", "tetrahedra"):
        mesh = through(vtk.vtkDataSetTriangleFilter(), mesh)
    points = vtk_to_numpy(mesh.GetPoints().GetData())
    points += 0.4 * points * (1 - points) * np.roll(points, 1, axis=1)
    if kind == "bare points":
        mesh.SetCells(vtk.VTK_VERTEX, vtk.vtkCellArray())
    data = mesh.GetPointData()
    if kind.endswith("cell values"):
        centres = through(vtk.vtkCellCenters(), mesh)
        data, points = mesh.GetCellData(), vtk_to_numpy(centres.GetPoints().GetData())
    field = numpy_to_vtk(np.sin(points @ [3.0, 2.0, 1.0]), deep=True)
    field.SetName("T")
    data.AddArray(field)
    writer = vtk.vtkXMLUnstructuredGridWriter()
    writer.SetFileName(str(path))
    writer.SetInputData(mesh)
    writer.SetCompressorTypeToNone()
    writer.EncodeAppendedDataOff()
    writer.SetHeaderTypeToUInt64()
    writer.Write()


def read_mesh(path: Path) -> vtk.vtkDataSet:
    reader = vtk.vtkXMLUnstructuredGridReader()
    reader.SetFileName(str(path))
    reader.Update()
    return reader.GetOutput()


def peer(folder: Path, kind: str, dimension: int) -> str:
    """Maps the runs as a Python user would, and returns the library's name."""
    target, name = read_mesh(folder / "target.vtu"), "VTK's probe filter"
    if kind.endswith("cell values"):
        target = through(vtk.vtkCellCenters(), target)
        name += ", after averaging to points"
    for run in range(RUNS):
        source = read_mesh(folder / f"{run}.vtu")
        if kind.endswith("cell values"):
            source = through(vtk.vtkCellDataToPointData(), source)
        if kind != "bare points":
            probe = vtk.vtkProbeFilter()
            probe.SetSourceData(source)
            through(probe, target)
            continue
        own, wanted = (
            vtk_to_numpy(mesh.GetPoints().GetData())[:, :dimension] for mesh in (source, target)
        )
        values = vtk_to_numpy(source.GetPointData().GetArray("T"))
        if dimension == 2:
            name = "SciPy's `LinearNDInterpolator`"
            LinearNDInterpolator(own, values)(wanted)
        else:
            # A million points take too long to triangulate in three dimensions.
            name = "SciPy's `KDTree`, inverse distance"
            distances, nearest = KDTree(own).query(wanted, k=12)
            np.average(values[nearest], axis=1, weights=1 / (distances + 1e-12))
    return name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    release = CHECKOUT / "target/release"
    parser.add_argument("--programs", type=Path, default=release, help="the build's folder")
    program = parser.parse_args().programs.resolve() / "examples/read_speed"
    vtk.vtkSMPTools.SetBackend("Sequential")
    print("| Runs on | Points | CPU seconds a run | Peer | Its time over ours |")
    print("|---|--:|--:|---|--:|")
    for kind, dimension, points in CASES:
        with tempfile.TemporaryDirectory() as name:
            folder, side = Path(name), round(points ** (1 / dimension))
            np.save(folder / "x.npy", np.arange(RUNS) / 2)
            write_mesh(folder / "target.vtu", kind, dimension, side)
            for run in range(RUNS):
                write_mesh(folder / f"{run}.vtu", kind, dimension, side + 1 + run)
            files = (folder / file for file in ("x.npy", "{run}.vtu:T", "target.vtu"))
            ours, start = execute(program, *files)[1], time.process_time()
            library = peer(folder, kind, dimension)
            ratio = (time.process_time() - start) / ours
            job = f"{kind.capitalize()}, {dimension}-D | {points:,}"
            print(f"| {job} | {ours / RUNS:.2f} | {library} | {ratio:.1f} |", flush=True)


if __name__ == "__main__":
    main()
