"""Times nirom's commands and file formats on one thread, beside the usual Python for each job.

It needs GNU time, 2 GB of disk, `pip install -r benchmarks/requirements/files.txt`, and
`cargo build --release --workspace --bins --examples`.
"""

import argparse
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import file_formats
import solver_formats
from measure import CHECKOUT, execute
from studies import SPILL_HIGH, SPILL_LOW, Matrix, spill_fields

# A job, nirom's CPU seconds and megabytes, and the peer's name and CPU seconds.
Row = tuple[str, float, float, str, float]
Peer = tuple[str, Callable[[], object]]

# A job is repeated for about this long, and its fastest time counts.
REPEAT_SECONDS = 1.0


def fastest(seconds: Callable[[], float]) -> float:
    times = [seconds()]
    # The first touch of fresh memory can cost more than the job.
    least = 3 if times[0] < 3 * REPEAT_SECONDS else 1
    while len(times) < least or (sum(times) < REPEAT_SECONDS and len(times) < 20):
        times.append(seconds())
    return min(times)


def cpu_seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def spill_inputs(runs: int) -> Matrix:
    return np.random.default_rng(runs).uniform(SPILL_LOW, SPILL_HIGH, (runs, len(SPILL_LOW)))


def waves(inputs: Matrix, points: int) -> Matrix:
    """A smooth field in which each input counts for less than the one before."""
    phase = inputs @ (1 / np.arange(1, inputs.shape[1] + 1))
    return np.sin(np.outer(phase, np.linspace(1, 2, points)), dtype=np.float32)


class Bench:
    def __init__(self, programs: Path, folder: Path, formats: str) -> None:
        self.programs, self.folder, self.formats = programs, folder, formats

    def row(self, job: str, *words: object, peer: Peer | None = None, by: str = "nirom") -> Row:
        command, log = [self.programs / by, *words], self.folder / "kilobytes"
        execute("time", "--format=%M", f"--output={log}", *command)
        seconds = fastest(lambda: execute(*command)[1])
        name, theirs = (peer[0], fastest(partial(cpu_seconds, peer[1]))) if peer else ("", 0.0)
        return job, seconds, int(log.read_text()) * 1024 / 1e6, name, theirs

    def study(self, inputs: Matrix, fields: Matrix) -> Path:
        path = self.folder / f"{len(inputs)}-{inputs.shape[1]}-{fields.shape[1]}.npz"
        np.savez(path, x=inputs, y=fields)
        return path

    def spill(self, runs: int) -> Path:
        inputs = spill_inputs(runs)
        parts = np.array_split(inputs, 1 + runs // 1000)
        return self.study(inputs, np.vstack([spill_fields(x).astype("f4") for x in parts]))

    def waves(self, runs: int, inputs: int, points: int) -> Path:
        design = np.random.default_rng(runs).random((runs, inputs))
        return self.study(design, waves(design, points))

    def train(self, study: Path) -> Path:
        model = study.with_suffix(".nirom")
        if not model.exists():
            execute(self.programs / "nirom", "train", study, "--model", "pod-gp", "-o", model)
        return model


def read(bench: Bench) -> Iterator[Row]:
    """Opens a study and reads it as training does; the peer loads it as 64-bit floats."""
    for name, (runs, points), write, library, load in [
        *file_formats.FORMATS,
        *solver_formats.FORMATS,
    ]:
        if not re.search(bench.formats, name):
            continue
        folder = Path(tempfile.mkdtemp(dir=bench.folder))
        inputs = np.random.default_rng(0).random((runs, 2))
        np.save(folder / "x.npy", inputs)
        fields = write(folder, waves(inputs, points))
        job, peer = f"{name}, {runs:,} x {points:,}", (library, partial(load, folder, runs))
        yield bench.row(job, folder / "x.npy", folder / fields, peer=peer, by="examples/read_speed")
        shutil.rmtree(folder)


def verify(bench: Bench) -> Iterator[Row]:
    narrow = bench.train(bench.waves(200, 4, 8))
    for runs in (10_000, 100_000, 1_000_000):
        yield bench.row(f"{runs:,} runs of 8 points", "verify", narrow, bench.waves(runs, 4, 8))
    report = ["--report", bench.folder / "report.html"]
    spill, wide, large = bench.spill(200), bench.waves(200, 64, 256), bench.waves(30, 2, 10**6)
    for job, trained, tested, side in (
        ("50 runs of `spill`", spill, bench.spill(50), 32),
        ("100,000 runs of `spill`", spill, bench.spill(100_000), 32),
        ("100,000 runs of 64 inputs", wide, bench.waves(100_000, 64, 256), 16),
        ("40 runs of a million points", large, bench.waves(40, 2, 10**6), 1000),
    ):
        command = ["verify", bench.train(trained), tested, "--clamp"]
        yield bench.row(job, *command)
        yield bench.row("The same with `--report`", *command, *report, "--shape", f"{side}x{side}")


def predict(bench: Bench) -> Iterator[Row]:
    model, inputs = bench.train(bench.spill(200)), bench.folder / "inputs.csv"
    for rows, name, more in (
        (1, "y.npy", []),
        (100_000, "y.npy", []),
        (100_000, "y.npy", ["--std-dev", bench.folder / "s.npy"]),
        (10_000, "y.csv", []),
    ):
        np.savetxt(inputs, spill_inputs(rows), delimiter=",")
        output, fields = bench.folder / name, np.full((rows, 1024), np.pi, np.float32)
        save: Peer = ("`numpy.save` alone", partial(np.save, output, fields))
        if output.suffix == ".csv":
            save = ("`numpy.savetxt` alone", partial(np.savetxt, output, fields, "%.8g", ","))
        job = f"`spill`, {rows:,} to {output.suffix}" + (", with `--std-dev`" if more else "")
        command = ["predict", model, "--inputs", inputs, "--clamp", "-o", output, *more]
        yield bench.row(job, *command, peer=None if more or rows == 1 else save)
    narrow = bench.train(bench.waves(200, 4, 8))
    for rows in (100_000, 1_000_000):
        np.savetxt(inputs, np.random.default_rng(0).random((rows, 4)), delimiter=",")
        command = ["predict", narrow, "--inputs", inputs, "--clamp", "-o", bench.folder / "y.npy"]
        load = ("`numpy.loadtxt` alone", partial(np.loadtxt, inputs, delimiter=","))
        yield bench.row(f"8 points, {rows:,} to .npy", *command, peer=load)


def other(bench: Bench) -> Iterator[Row]:
    from scipy.stats import qmc

    study = bench.spill(200)
    yield bench.row("`completions`", "completions", "bash")
    yield bench.row("`inspect`", "inspect", bench.train(study))
    yield bench.row("`export`", "export", bench.train(study), "--c", bench.folder / "c")
    for runs, inputs in ((200, 4), (2000, 4), (640, 64)):
        bounds = ",".join(f"x{input}=0:1" for input in range(inputs))
        sampler = qmc.LatinHypercube(inputs, optimization="random-cd", rng=0)
        peer = ("SciPy's `random-cd`", partial(sampler.random, runs))
        job = f"`sample`, {runs:,} runs of {inputs} inputs"
        yield bench.row(job, "sample", "--bounds", bounds, "-n", runs, peer=peer)
    for count in (10, 1000):
        yield bench.row(f"`suggest -n {count}` on `spill`", "suggest", study, "-n", count)
    yield bench.row("`demo`", "demo", "--out", bench.folder / "demo")


def main() -> None:
    parts = {part.__name__: part for part in (read, verify, predict, other)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="run only this part")
    parser.add_argument("--formats", default="", help="read only formats that match this pattern")
    release = CHECKOUT / "target/release"
    parser.add_argument("--programs", type=Path, default=release, help="the build's folder")
    options = parser.parse_args()
    for name in options.only or parts:
        print(f"\n| {name} | CPU seconds | MB | Peer | Its time over ours |\n|---|--:|--:|---|--:|")
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(options.programs.resolve(), Path(folder), options.formats)
            for job, seconds, megabytes, peer, theirs in parts[name](bench):
                ratio = f"{theirs / seconds:.1f}" if peer else ""
                print(f"| {job} | {seconds:.3f} | {megabytes:.0f} | {peer} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
