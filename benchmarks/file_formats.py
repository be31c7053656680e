"""A matrix of fields in each format that nirom reads, written and loaded by its usual library."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import meshio
import numpy as np
import pandas as pd
import scipy.io

from studies import Matrix

# Writes runs x points into a folder, and gives the value of `--fields` there.
Write = Callable[[Path, Matrix], str]
# Loads that many runs from the folder.
Load = Callable[[Path, int], object]


def whole(name: str, save: Callable, load: Callable) -> tuple[Write, Load]:
    def write(folder: Path, fields: Matrix) -> str:
        save(folder / name, fields)
        return name

    return write, lambda folder, _: np.asarray(load(folder / name), np.float64)


def per_run(name: str, save: Callable, load: Callable) -> tuple[Write, Load]:
    def write(folder: Path, fields: Matrix) -> str:
        for run, field in enumerate(fields):
            save(folder / name.format(run=run), field)
        return name

    def read(folder: Path, runs: int) -> Matrix:
        return np.array([load(folder / name.format(run=run)) for run in range(runs)], np.float64)

    return write, read


def hdf5(**options: object) -> tuple[Write, Load]:
    def save(path: Path, fields: Matrix) -> None:
        with h5py.File(path, "w") as file:
            file.create_dataset("y", data=fields, **options)

    def load(path: Path) -> Matrix:
        with h5py.File(path) as file:
            return file["y"][:]

    return whole("y.h5", save, load)


def npz(save: Callable) -> tuple[Write, Load]:
    return whole("y.npz", lambda path, y: save(path, y=y), lambda path: np.load(path)["y"])


def mat(compressed: bool) -> tuple[Write, Load]:
    def save(path: Path, fields: Matrix) -> None:
        scipy.io.savemat(path, {"y": fields}, do_compression=compressed)

    return whole("y.mat", save, lambda path: scipy.io.loadmat(path)["y"])


def vtk(suffix: str, **options: object) -> tuple[Write, Load]:
    def save(path: Path, field: Matrix) -> None:
        points = np.random.default_rng(0).random((len(field), 3), np.float32)
        triangles = np.arange(len(field) - 2)[:, None] + np.arange(3)
        meshio.Mesh(points, {"triangle": triangles}, {"p": field}).write(path, **options)

    return per_run("{run}" + suffix, save, lambda path: meshio.read(path).point_data["p"])


def save_fortran(path: Path, fields: Matrix) -> None:
    np.save(path, np.asfortranarray(fields))


def save_sheet(path: Path, fields: Matrix) -> None:
    pd.DataFrame(fields).to_excel(path, index=False)


save_csv = partial(np.savetxt, fmt="%.8g", delimiter=",")
load_csv = partial(np.loadtxt, delimiter=",")
read_csv = partial(pd.read_csv, header=None)

LARGE, MEDIUM, SMALL = (500, 200_000), (200, 100_000), (50, 20_000)
_FORMATS = [
    (".npy", LARGE, "NumPy", whole("y.npy", np.save, np.load)),
    (".npy, Fortran order", LARGE, "NumPy", whole("y.npy", save_fortran, np.load)),
    (".npz", LARGE, "NumPy", npz(np.savez)),
    (".npz, compressed", MEDIUM, "NumPy", npz(np.savez_compressed)),
    ("HDF5", LARGE, "h5py", hdf5()),
    ("HDF5, chunked", LARGE, "h5py", hdf5(chunks=True)),
    ("HDF5, gzip", MEDIUM, "h5py", hdf5(compression="gzip", shuffle=True)),
    (".mat", LARGE, "SciPy", mat(compressed=False)),
    (".mat, compressed", MEDIUM, "SciPy", mat(compressed=True)),
    ("CSV", (500, 10_000), "NumPy", whole("y.csv", save_csv, load_csv)),
    ("CSV", (20_000, 250), "pandas", whole("y.csv", save_csv, read_csv)),
    ("CSV", (10, 500_000), "NumPy", whole("y.csv", save_csv, load_csv)),
    (".xlsx", (200, 1000), "pandas", whole("y.xlsx", save_sheet, pd.read_excel)),
    (".npy per run", LARGE, "NumPy", per_run("{run}.npy", np.save, np.load)),
    (".npy per run", (10_000, 100), "NumPy", per_run("{run}.npy", np.save, np.load)),
    ("CSV per run", SMALL, "NumPy", per_run("{run}.csv", save_csv, load_csv)),
    ("CSV per run", (10_000, 100), "NumPy", per_run("{run}.csv", save_csv, load_csv)),
    (".vtu, zlib", SMALL, "meshio", vtk(".vtu")),
    (".vtu, text", SMALL, "meshio", vtk(".vtu", binary=False)),
    (".vtk", SMALL, "meshio", vtk(".vtk")),
    (".vtk, text", SMALL, "meshio", vtk(".vtk", binary=False)),
]
FORMATS = [(name, size, write, peer, load) for name, size, peer, (write, load) in _FORMATS]
