"""Fits one peer to one study, and prints its test error and CPU time as JSON.

Usage: peers.py STUDY PEER SCALING SECONDS. SIGPROF ends a fit that takes more CPU time than that.
"""

import contextlib
import importlib
import json
import signal
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np

from studies import Matrix, Runs

Predictor = Callable[[Matrix], Matrix]
# A fit takes inputs in [0, 1] and centred fields.
Fit = Callable[[Matrix, Matrix], Predictor]

# Modes with less than a billionth of the energy are rounding error.
ALL_ENERGY = 1 - 1e-9
MOST_GP_MODES = 32
MOST_RBF_MODES = 64


@dataclass(frozen=True)
class Scaling:
    """Maps inputs to [0, 1], and centres the fields. `point` also standardises each point."""

    low: Matrix
    width: Matrix
    mean: Matrix
    spread: Matrix

    @staticmethod
    def of(runs: Runs, kind: str) -> "Scaling":
        deviation = runs.fields.std(axis=0, ddof=1)
        # The floor keeps constant points from dividing by zero.
        spread = deviation.clip(min=1e-4 * deviation.max())
        return Scaling(
            low=runs.inputs.min(axis=0),
            width=np.ptp(runs.inputs, axis=0),
            mean=runs.fields.mean(axis=0),
            spread=spread if kind == "point" else np.ones_like(spread),
        )

    def inputs(self, runs: Runs) -> Matrix:
        return (runs.inputs - self.low) / self.width

    def fields(self, runs: Runs) -> Matrix:
        return (runs.fields - self.mean) / self.spread

    def restore(self, fields: Matrix) -> Matrix:
        return fields * self.spread + self.mean


def pod(fields: Matrix, energy: float = ALL_ENERGY, most: int | None = None) -> Matrix:
    """The fewest modes (modes x points) that hold `energy` of the squared singular values."""
    svd = np.linalg.svd(fields, full_matrices=False)
    held = np.cumsum(svd.S**2) / np.sum(svd.S**2)
    return svd.Vh[: np.count_nonzero(held < energy) + 1][:most]


def fit_modes(fields: Matrix, basis: Matrix, fit: Callable[[Matrix], Predictor]) -> Predictor:
    """An independent regression for each mode's coefficient."""
    modes = [fit(coefficients) for coefficients in (fields @ basis.T).T]
    return lambda inputs: np.column_stack([mode(inputs) for mode in modes]) @ basis


def ezyrb() -> Fit:
    # EZyRB imports PyTorch for its networks, which are not used here. SciPy and scikit-learn look
    # for PyTorch too, and must not see the placeholder.
    for module in ("scipy.interpolate", "sklearn.gaussian_process", "sklearn.neighbors"):
        importlib.import_module(module)
    sys.modules["torch"] = sys.modules["torch.nn"] = MagicMock()
    from ezyrb import POD, RBF, Database, ReducedOrderModel

    del sys.modules["torch"], sys.modules["torch.nn"]

    def fit(inputs: Matrix, fields: Matrix) -> Predictor:
        reduction = POD("svd", rank=len(pod(fields, most=MOST_RBF_MODES)))
        return ReducedOrderModel(Database(inputs, fields), reduction, RBF()).fit().predict

    return fit


def smt() -> Fit:
    from smt.applications import PODI

    def fit(inputs: Matrix, fields: Matrix) -> Predictor:
        podi = PODI()
        podi.compute_pod(fields.T, n_modes=len(pod(fields, most=MOST_GP_MODES)), seed=0)
        podi.set_interp_options("KRG", [{}])
        podi.set_training_values(inputs)
        podi.train()
        return lambda at: podi.predict_values(at).T

    return fit


def egobox() -> Fit:
    from egobox import Gpx

    def fit(inputs: Matrix, fields: Matrix) -> Predictor:
        basis = pod(fields, most=MOST_GP_MODES)
        return fit_modes(fields, basis, lambda mode: Gpx.builder(seed=0).fit(inputs, mode).predict)

    return fit


def sklearn() -> Fit:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    def fit(inputs: Matrix, fields: Matrix) -> Predictor:
        dimensions = inputs.shape[1]
        matern = Matern([0.2 * dimensions**0.5] * dimensions, (0.02, 1000), nu=2.5)
        kernel = ConstantKernel() * matern + WhiteKernel(1e-3, noise_level_bounds=(1e-10, 1))

        def fit_mode(mode: Matrix) -> Predictor:
            return GaussianProcessRegressor(kernel, normalize_y=True).fit(inputs, mode).predict

        return fit_modes(fields, pod(fields, most=MOST_GP_MODES), fit_mode)

    return fit


# Each entry imports its library, which is not timed, and returns its fit.
PEERS: dict[str, Callable[[], Fit]] = {
    "ezyrb": ezyrb,
    "smt": smt,
    "egobox": egobox,
    "sklearn": sklearn,
    "classic-gp": lambda: importlib.import_module("classic").fit_gp,
    "classic-ae": lambda: importlib.import_module("classic").fit_autoencoder,
}


def measure(study: Path, peer: str, kind: str, limit: float) -> dict[str, float]:
    train, test = Runs.read(study / "train.npz"), Runs.read(study / "test.npz")
    scaling = Scaling.of(train, kind)
    inputs, fields = scaling.inputs(train), scaling.fields(train)
    fit = PEERS[peer]()
    warnings.simplefilter("ignore")

    signal.setitimer(signal.ITIMER_PROF, limit)
    start = time.process_time()
    predict = fit(inputs, fields)
    seconds = time.process_time() - start
    signal.setitimer(signal.ITIMER_PROF, 0)
    return {"nrmse": test.nrmse(scaling.restore(predict(scaling.inputs(test)))), "seconds": seconds}


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        result = measure(Path(sys.argv[1]), sys.argv[2], sys.argv[3], float(sys.argv[4]))
    print(json.dumps(result))
