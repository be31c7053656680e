"""Studies on disk, fresh draws of the spill study, and the error measure."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

# The start of the name of a fresh draw.
DRAW = "spill-draw-"
# The ranges of M, D, L and tau.
SPILL_LOW = np.array([7.0, 0.02, 0.01, 30.01])
SPILL_HIGH = np.array([13.0, 0.12, 3.0, 30.295])


@dataclass(frozen=True)
class Runs:
    """Inputs (runs x inputs) and fields (runs x points)."""

    inputs: Matrix
    fields: Matrix

    @staticmethod
    def read(path: Path) -> "Runs":
        with np.load(path) as arrays:
            inputs, fields = (arrays[name].astype(np.float64) for name in ("x", "y"))
        return Runs(inputs.reshape(len(inputs), -1), fields.reshape(len(fields), -1))

    def nrmse(self, predicted: Matrix) -> float:
        """Each point's RMSE over its range, averaged over the points that vary."""
        ranges = self.fields.max(axis=0) - self.fields.min(axis=0)
        rmse = np.linalg.norm(predicted - self.fields, axis=0) / np.sqrt(len(self.fields))
        varying = ranges > ranges.max() / 10_000
        return float((rmse[varying] / ranges[varying]).mean())


def find(folder: Path) -> dict[str, Path]:
    """The subfolders that hold train.npz and test.npz, by name."""
    trainable = sorted(path.parent for path in folder.glob("*/train.npz"))
    return {study.name: study for study in trainable if (study / "test.npz").exists()}


def spill_design(runs: int, random: np.random.Generator) -> Matrix:
    """A centred Latin hypercube, the best of 100 by smallest distance."""
    from scipy.spatial.distance import pdist

    centres = np.tile((np.arange(runs)[:, None] + 0.5) / runs, len(SPILL_LOW))
    designs = (random.permuted(centres, axis=0) for _ in range(100))
    return SPILL_LOW + (SPILL_HIGH - SPILL_LOW) * max(designs, key=lambda unit: pdist(unit).min())


def spill_fields(inputs: Matrix) -> Matrix:
    """The concentration after two spills, at 32 places by 32 times."""
    mass, diffusion, place, delay = inputs.T[:, :, None, None]
    s, t = np.linspace(0, 2.5, 32)[:, None], np.linspace(15, 60, 32)

    def plume(distance: Matrix, age: Matrix) -> Matrix:
        # A spill that has not happened yet is spread infinitely thin.
        width = 4 * diffusion * np.where(age > 0, age, np.inf)
        return mass / np.sqrt(np.pi * width) * np.exp(-(distance**2) / width)

    return (plume(s, t) + plume(s - place, t - delay)).reshape(len(inputs), -1)


def draw_spill(parent: Path, seed: int) -> Path:
    """Writes a spill study of 200 training runs and 500 test runs, and returns its folder."""
    folder = parent / f"{DRAW}{seed}"
    folder.mkdir(exist_ok=True)
    random = np.random.default_rng(seed)
    for part, runs in (("train", 200), ("test", 500)):
        inputs = spill_design(runs, random)
        np.savez(folder / f"{part}.npz", x=inputs, y=spill_fields(inputs))
    return folder
