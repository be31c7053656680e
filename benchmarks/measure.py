"""Each measurement, taken in a process of its own on one thread."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from studies import Runs

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent
ONE_THREAD = os.environ | {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "RAYON")
}

# The options of `nirom train` for each model.
MODELS = {
    "default": [],
    "pod-gp": ["--model", "pod-gp"],
    "ae-nn": ["--model", "ae-nn"],
    "pod-gp-classic": ["--model", "pod-gp", "--preset", "classic"],
    "ae-nn-classic": ["--model", "ae-nn", "--preset", "classic"],
    "16K": ["--flash", "16K", "--no-std-dev"],
}
SPILL_ONLY = {"pod-gp-classic", "ae-nn-classic", "16K"}

Values = dict[str, float]


class Failed(Exception):
    """A program ended with an error."""


class Stopped(Exception):
    """A peer reached its time limit."""


def execute(*command: object) -> tuple[str, float]:
    """Runs a command in the checkout, and returns its output and its CPU seconds."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        words = list(map(str, command))
        child = subprocess.Popen(
            words, stdout=output, stderr=messages, env=ONE_THREAD, cwd=CHECKOUT
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        messages.seek(0)
        if child.returncode == -signal.SIGPROF:
            raise Stopped
        if child.returncode:
            raise Failed(f"exit code {child.returncode}\n{messages.read()[-2000:]}")
        return output.read(), usage.ru_utime + usage.ru_stime


def build(package: str) -> Path:
    """Builds a package of the workspace in release mode, and returns its program."""
    command = ["cargo", "build", "--release", "--locked", "--package", package]
    command.append("--message-format=json-render-diagnostics")
    messages = subprocess.run(command, cwd=CHECKOUT, stdout=subprocess.PIPE, check=True).stdout
    programs = (json.loads(line).get("executable") for line in messages.splitlines())
    return Path(next(filter(None, programs)))


def peer(study: Path, name: str, scaling: str, limit: float) -> Values:
    return json.loads(execute(sys.executable, HERE / "peers.py", study, name, scaling, limit)[0])


def onnx_runtime(study: Path) -> Values:
    return json.loads(execute(sys.executable, HERE / "onnx_latency.py", study)[0])


class Nirom:
    """The product, through its command line. Its blobs are kept in `folder`."""

    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program, folder
        self.build = hashlib.sha256(program.read_bytes()).hexdigest()[:8]

    def blob(self, study: Path, model: str) -> Path:
        return self.folder / f"{study.name}.{model}.{self.build}.nirom"

    def train(self, study: Path, model: str) -> Values:
        """The blob's test error, and the CPU time of the whole command that wrote it."""
        blob, test = self.blob(study, model), Runs.read(study / "test.npz")
        options = [*MODELS[model], "--threads", 1, "--device", "cpu"]
        _, seconds = execute(self.program, "train", study / "train.npz", "-o", blob, *options)
        with tempfile.TemporaryDirectory() as folder:
            inputs, fields = Path(folder, "inputs.npy"), Path(folder, "fields.npy")
            np.save(inputs, test.inputs)
            execute(self.program, "predict", blob, "--inputs", inputs, "-o", fields, "--clamp")
            nrmse = test.nrmse(np.load(fields).reshape(test.fields.shape))
        runs = len(Runs.read(study / "train.npz").inputs)
        return {"nrmse": nrmse, "seconds": seconds, "bytes": blob.stat().st_size, "runs": runs}

    def trained(self, study: Path, model: str) -> Path:
        if not self.blob(study, model).exists():
            self.train(study, model)
        return self.blob(study, model)

    def runtime(self, study: Path, model: str) -> Values:
        output, _ = execute(build("nirom-latency"), self.trained(study, model))
        return {"microseconds": float(output)}

    def one_row(self, study: Path) -> Values:
        """The median time of `nirom predict` for one row, from its start to its exit."""
        row = ",".join(map(str, Runs.read(study / "train.npz").inputs[0]))
        command = [str(self.program), "predict", str(self.trained(study, "default")), f"--at={row}"]
        walls, cpus = [], []
        for _ in range(101):
            start = time.perf_counter()
            cpus.append(execute(*command)[1])
            walls.append(time.perf_counter() - start)
        return {"milliseconds": 1e3 * median(walls), "cpu_milliseconds": 1e3 * median(cpus)}

    def instructions(self, study: Path) -> Values:
        """The default model's cost on an emulated Cortex-M4F: the most over eight inputs."""
        with tempfile.NamedTemporaryFile(suffix=".npy") as inputs:
            np.save(inputs.name, Runs.read(study / "test.npz").inputs[:8])
            options = ["--inputs", inputs.name, "--board", "cortex-m4f", "--json"]
            execute("bash", "tests/setup")
            output, _ = execute("cargo", "harness", self.trained(study, "default"), *options)
        return {"instructions": json.loads(output)[0]["instructions"]}


def device_tables() -> str:
    """The checkout's own device benchmark. Its counts do not depend on the host's build profile."""
    execute("bash", "tests/setup")
    return execute("cargo", "run", "--quiet", "-p", "nirom-harness", "--bin", "device-bench")[0]
