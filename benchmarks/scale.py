"""Measures nirom on large studies, and prints a Markdown table. Needs 2 GB of disk, 6 GB of
memory for scikit-learn, and two idle cores. Build first: `cargo build --release --workspace`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

LOW, HIGH = np.array([7.0, 0.02, 0.01, 30.01]), np.array([13.0, 0.12, 3.0, 30.295])
RANK = 40

# Only the decomposition is timed; nirom's time includes reading and standardising.
RANDOMIZED_SVD = """
import sys, time, numpy
from sklearn.utils.extmath import randomized_svd
fields = numpy.load(sys.argv[1])
for block in numpy.array_split(fields, 500, axis=1):
    block -= block.mean(axis=0)
    block /= block.std(axis=0)
start = time.process_time()
values = randomized_svd(fields, int(sys.argv[2]), random_state=0)[1]
print(time.process_time() - start, *values)
"""

Row = tuple[str, str, str]


@dataclass
class Run:
    output: str
    cpu: float
    wall: float
    megabytes: float


def execute(*command: object, threads: int = 1) -> Run:
    limits = {f"{library}_NUM_THREADS": str(threads) for library in ("OPENBLAS", "RAYON")}
    start = time.perf_counter()
    words, environment = list(map(str, command)), os.environ | limits
    child = subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=environment)
    output = child.stdout.read() if child.stdout else ""
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{words[0]} failed")
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
    return Run(output, cpu, wall, usage.ru_maxrss * 1024 / 1e6)


def spill(folder: Path, runs: int, side: int) -> list[object]:
    """Writes `spill` on a side x side grid, a run at a time, and returns the study's options."""
    inputs_path, fields_path = (folder / f"{name}-{runs}-{side}.npy" for name in "xy")
    if not inputs_path.exists():
        centres = np.tile((np.arange(runs)[:, None] + 0.5) / runs, len(LOW))
        inputs = LOW + (HIGH - LOW) * np.random.default_rng(runs).permuted(centres, axis=0)
        s = np.linspace(0, 2.5, side, dtype=np.float32)[:, None]
        t = np.linspace(15, 60, side, dtype=np.float32)
        with fields_path.open("wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": (runs, side * side)}
            np.lib.format.write_array_header_1_0(file, header)
            for mass, diffusion, place, delay in inputs.tolist():
                field = np.zeros((side, side), np.float32)
                for distance, age in ((s, t), (s - place, t - delay)):
                    width = 4 * diffusion * np.where(age > 0, age, np.inf)
                    field += mass / np.sqrt(np.pi * width) * np.exp(-(distance**2) / width)
                field.tofile(file)
        np.save(inputs_path, inputs)
    return ["--inputs", inputs_path, "--fields", fields_path]


def train(programs: Path, folder: Path, runs: int, side: int, threads: int) -> Run:
    study, model = spill(folder, runs, side), folder / f"{runs}-{side}.nirom"
    return execute(programs / "nirom", "train", *study, "-o", model, threads=threads)


def test_error(programs: Path, folder: Path, runs: int, side: int, test_runs: int) -> Run:
    study, model = spill(folder, test_runs, side), folder / f"{runs}-{side}.nirom"
    return execute(programs / "nirom", "verify", model, *study, "--json")


def memory(programs: Path, folder: Path) -> Iterator[Row]:
    run = train(programs, folder, 500, 1000, threads=2)
    yield "500 x 1,000,000: peak memory", f"{run.megabytes:.0f} MB, {run.cpu:.0f} CPU s", "500 MB"
    test = test_error(programs, folder, 500, 1000, test_runs=50)
    nrmse = json.loads(test.output)["nrmse"]
    yield "`verify` of that model", f"NRMSE {nrmse:.1e}, {test.megabytes:.0f} MB", ""


def pod(programs: Path, folder: Path) -> Iterator[Row]:
    _, inputs, _, fields = spill(folder, 500, 1000)
    ours = execute(programs / "pod-bench", inputs, fields, RANK)
    peer = execute(sys.executable, "-c", RANDOMIZED_SVD, fields, RANK)
    seconds, *values = map(float, peer.output.split())
    leading = [float(value) for value in ours.output.split()[:10]]
    if not np.allclose(leading, values[:10], rtol=1e-2):
        sys.exit(f"the singular values differ: {leading} and {values[:10]}")
    times = f"{ours.cpu / seconds:.2f} ({ours.cpu:.1f} and {seconds:.1f} CPU s)"
    yield f"Its POD at rank {RANK}, over `randomized_svd`", times, "0.5"


def many_runs(programs: Path, folder: Path) -> Iterator[Row]:
    few, many = (train(programs, folder, runs, 32, threads=1).cpu for runs in (200, 2000))
    times = f"{many / few:.1f}x ({many:.1f} and {few:.1f} CPU s)"
    yield "2,000 runs of `spill` over 200: time", times, "10x"
    tests = (test_error(programs, folder, runs, 32, test_runs=499) for runs in (2000, 200))
    errors = " and ".join(f"{json.loads(test.output)['nrmse']:.1e}" for test in tests)
    yield "Their NRMSE", errors, "lower"
    yield "The larger blob", f"{(folder / '2000-32.nirom').stat().st_size / 1024:.0f}K", "256K"


def threads(programs: Path, folder: Path) -> Iterator[Row]:
    for runs, side in ((500, 1000), (2000, 32)):
        one, two = (train(programs, folder, runs, side, threads).wall for threads in (1, 2))
        speed_up = f"{one / two:.2f}x ({one:.1f} and {two:.1f} s)"
        yield f"{runs:,} x {side * side:,}: two threads over one", speed_up, "1.6x"


def main() -> None:
    parts = {part.__name__: part for part in (memory, pod, many_runs, threads)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="run only this part")
    parser.add_argument("--keep", type=Path, help="a folder to keep the studies in")
    release = Path(__file__).resolve().parents[1] / "target/release"
    parser.add_argument("--programs", type=Path, default=release, help="the build's folder")
    options = parser.parse_args()
    print("| | Measured | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        for name in options.only or parts:
            for row in parts[name](options.programs, options.keep or Path(temporary)):
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
