"""Times ONNX Runtime on the classic POD + GP model of a study, and prints JSON.

Usage: onnx_latency.py STUDY. ONNX Runtime gets its best case: one thread's fastest burst, the
faster of two graphs, and buffers that are bound once, so that Python does little per call.
"""

import json
import sys
import time
import timeit
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

from peers import Scaling, pod
from studies import Matrix, Runs

BATCHES = [1, 2, 4, 8, 16, 32, 64, 128, 256]
# As in latency/src/main.rs.
BURSTS, FIELDS_PER_BURST = 100, 256

# With u the inputs in [-1/2, 1/2], mode k's kernel at run r is exp([u², u] · exponents + offsets).
GRAPH = """
<ir_version: 10, opset_import: ["": 21]>
classic (float[batch, {inputs}] x) => (float[batch, {points}] y) {{
    shifted = Sub(x, centre)
    u = Mul(shifted, gain)
    squares = Mul(u, u)
    powers = Concat<axis = 1>(squares, u)
    {body}
}}"""
BODIES = {
    "flat": """
        logs = Gemm(powers, flat_exponents, flat_offsets)
        flat_kernels = Exp(logs)
        kernels = Reshape(flat_kernels, by_mode)
        terms = Mul(kernels, weights)
        latent = ReduceSum<keepdims = 0>(terms, last_axis)
        y = Gemm(latent, basis, mean)""",
    "stacked": """
        products = MatMul(powers, exponents)
        logs = Add(products, offsets)
        kernels = Exp(logs)
        columns = MatMul(kernels, weight_columns)
        latent = Squeeze(columns, last_axis)
        y = Gemm<transA = 1>(latent, basis, mean)""",
}


def fit(train: Runs) -> dict[str, Matrix]:
    """The graphs' constants. scikit-learn fits the recipe, with a noise floor that suits f32."""
    scaling = Scaling.of(train, "point")
    inputs, fields = scaling.inputs(train) - 0.5, scaling.fields(train)
    basis = pod(fields, energy=0.9999)
    kernel = ConstantKernel(1, (0.1, 100)) * RBF([0.5] * inputs.shape[1], (0.025, 100))
    exponents, offsets, weights = [], [], []
    for mode in basis @ fields.T:
        process = GaussianProcessRegressor(kernel, alpha=1e-3).fit(inputs, mode / mode.std())
        amplitude, rates = process.kernel_.k1.constant_value, process.kernel_.k2.length_scale**-2.0
        exponents.append(np.hstack([np.broadcast_to(-rates / 2, inputs.shape), inputs * rates]).T)
        offsets.append([inputs**2 @ -rates / 2])
        weights.append(process.alpha_ * amplitude * mode.std())
    return {
        "centre": scaling.low + scaling.width / 2,
        "gain": 1 / scaling.width,
        "exponents": np.array(exponents),
        "offsets": np.array(offsets),
        "flat_exponents": np.hstack(exponents),
        "flat_offsets": np.hstack(offsets),
        "weights": np.array(weights),
        "weight_columns": np.array(weights)[:, :, None],
        "basis": basis * scaling.spread,
        "mean": scaling.mean,
    }


def session(body: str, constants: dict[str, Matrix]) -> onnxruntime.InferenceSession:
    sizes = {"inputs": len(constants["gain"]), "points": len(constants["mean"])}
    model = onnx.parser.parse_model(GRAPH.format(body=body, **sizes))
    shapes = {"by_mode": [0, *constants["weights"].shape], "last_axis": [2]}
    for arrays, kind in ((constants, "float32"), (shapes, "int64")):
        for name, values in arrays.items():
            model.graph.initializer.append(
                onnx.numpy_helper.from_array(np.array(values, kind), name)
            )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Distant runs have kernels that underflow, which would slow it down unfairly.
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def microseconds_per_field(model: onnxruntime.InferenceSession, test: Runs, batch: int) -> float:
    inputs = np.resize(test.inputs, (batch, test.inputs.shape[1])).astype(np.float32)
    fields = np.empty((batch, test.fields.shape[1]), np.float32)
    binding = model.io_binding()
    binding.bind_cpu_input("x", inputs)
    binding.bind_output("y", "cpu", 0, np.float32, fields.shape, fields.ctypes.data)
    timer = timeit.Timer(lambda: model.run_with_iobinding(binding), timer=time.thread_time)
    return min(timer.repeat(BURSTS, FIELDS_PER_BURST // batch)) / FIELDS_PER_BURST * 1e6


def measure(study: Path) -> dict[str, float]:
    test, constants = Runs.read(study / "test.npz"), fit(Runs.read(study / "train.npz"))
    models = [session(body, constants) for body in BODIES.values()]
    predictions = (model.run(None, {"x": test.inputs.astype(np.float32)})[0] for model in models)
    nrmse = max(map(test.nrmse, predictions))
    times = {
        batch: min(microseconds_per_field(model, test, batch) for model in models)
        for batch in BATCHES
    }
    best = min(BATCHES, key=times.__getitem__)
    return {
        "nrmse": nrmse,
        "modes": len(constants["basis"]),
        "microseconds": times[1],
        "best_batch": best,
        "batched_microseconds": times[best],
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(measure(Path(sys.argv[1]))))
