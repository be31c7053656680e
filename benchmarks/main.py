"""Measures nirom beside its peers, and prints Markdown tables."""

import argparse
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import measure
import studies
from measure import MODELS, SPILL_ONLY, Nirom, Values
from peers import PEERS
from report import Report
from results import Result, Results, quoted_errors

PARTS = ["peers", "nirom", "draws", "prediction", "device"]
SLOW = ["smt", "classic-gp", "classic-ae"]
EPILOG = f"""\
parts:   {", ".join(PARTS)}
peers:   {", ".join(PEERS)}
models:  {", ".join(MODELS)}

The classic recipes, the prediction times and the device tables are for the study named spill.
NIROM_PEERS_VENV names the virtual environment to use in place of target/benchmarks/venv.

examples:
  benchmarks/run data --quick --studies spill,graetz
  benchmarks/run data --skip smt --peer-errors data/peers.csv --results today.jsonl
  benchmarks/run data --results today.jsonl --redo 'graetz/*'"""


def arguments() -> argparse.Namespace:
    def names(text: str) -> list[str]:
        return text.split(",")

    def path(text: str) -> Path:
        return Path(text).absolute()

    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        "benchmarks/run", None, __doc__, EPILOG, formatter_class=layout
    )
    add = parser.add_argument
    add("data", type=path, help="a folder of studies, each a folder with train.npz and test.npz")
    add("--quick", action="store_true", help=f"skip {', '.join(SLOW)}, and stop peers sooner")
    add("--studies", type=names, metavar="A,B", help="measure these studies only")
    add("--skip", type=names, default=[], metavar="A,B", help="parts, peers or models to leave out")
    add(
        "--scaling",
        choices=["point", "none"],
        help="give the peers one scaling of fields, not both",
    )
    add("--time-limit", type=float, metavar="S", help="CPU seconds per peer fit (900; quick: 30)")
    add("--draws", type=int, default=5, metavar="N", help="fresh draws of spill (5)")
    add("--jobs", type=int, default=1, metavar="N", help="fits to run at once (1)")
    add(
        "--nirom", type=path, metavar="FILE", help="a binary to measure in place of a release build"
    )
    add("--peer-errors", type=path, metavar="CSV", help="quote the errors of peers that were not "
        "run or did not finish, from the columns set, peer, scaling and nrmse")  # fmt: skip
    add("--results", type=path, metavar="FILE", help="keep results here. What it already holds is "
        "measured again only if it failed, or the binary or the time limit changed")  # fmt: skip
    add(
        "--redo", type=names, default=[], metavar="A,B", help="measure these again, such as */smt/*"
    )
    add("--report", action="store_true", help="measure nothing, and print what --results holds")
    args = parser.parse_args()

    found = studies.find(args.data)
    if not found:
        parser.error(f"no folder in {args.data} holds train.npz and test.npz")
    for given, known in ((args.studies or [], [*found]), (args.skip, [*PARTS, *PEERS, *MODELS])):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"{unknown[0]} is not one of {', '.join(known)}")
    if args.time_limit is None:
        args.time_limit = 30.0 if args.quick else 900.0
    if args.time_limit <= 0 or args.jobs < 1:
        parser.error("--time-limit and --jobs must be positive")
    if args.report and not (args.results and args.results.exists()):
        parser.error("--report needs the --results of an earlier run")
    for file in filter(None, (args.nirom, args.peer_errors)):
        if not file.is_file():
            parser.error(f"{file} is not a file")
    args.studies = {name: found[name] for name in args.studies or found}
    args.skip += SLOW if args.quick else []
    default = time.strftime("target/benchmarks/%Y%m%d-%H%M%S.jsonl")
    args.results = args.results or measure.CHECKOUT / default
    return args


@dataclass(frozen=True)
class Job:
    """A measurement to take. `blank` is its result without the outcome."""

    blank: Result
    take: Callable[[], Values | str]


def peer_fits(args: argparse.Namespace) -> Iterator[Job]:
    for name, study in args.studies.items():
        for peer in PEERS:
            scalings = [args.scaling] if args.scaling else ["point", "none"]
            if "classic" in peer:
                scalings = ["point"] if name == "spill" else []
            for scaling in scalings:
                fit = partial(measure.peer, study, peer, scaling, args.time_limit)
                yield Job(Result(name, peer, scaling), fit)


def nirom_fits(nirom: Nirom, folders: list[Path]) -> Iterator[Job]:
    for study in folders:
        for model in MODELS:
            if study.name == "spill" or model not in SPILL_ONLY:
                blank = Result(study.name, model, build=nirom.build)
                yield Job(blank, partial(nirom.train, study, model))


def predictions(nirom: Nirom, spill: Path) -> Iterator[Job]:
    # All carry the build, so that ONNX Runtime is timed again whenever nirom is.
    blank = partial(Result, spill.name, build=nirom.build)
    for model in ("default", "pod-gp", "pod-gp-classic", "16K"):
        yield Job(blank("runtime", model), partial(nirom.runtime, spill, model))
    yield Job(blank("onnxruntime"), partial(measure.onnx_runtime, spill))
    yield Job(blank("one-row"), partial(nirom.one_row, spill))


def device_costs(nirom: Nirom, spills: list[Path]) -> Iterator[Job]:
    for study in spills:
        blank = Result(study.name, "cortex-m4f", build=nirom.build)
        yield Job(blank, partial(nirom.instructions, study))
    yield Job(Result("spill", "device", build=nirom.build), measure.device_tables)


class Session:
    """Takes the measurements that the results lack."""

    def __init__(self, args: argparse.Namespace, results: Results) -> None:
        self.args, self.results = args, results
        machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
        self.name = f"{time.strftime('%Y-%m-%d %H:%M:%S')} on {machine}"

    def is_due(self, blank: Result) -> bool:
        if {blank.method, blank.variant} & set(self.args.skip):
            return False
        known = self.results.latest.get(blank.key)
        return (
            known is None
            or known.build != blank.build
            or known.status == "failed"
            or (known.status == "stopped" and known.values["seconds"] < self.args.time_limit)
            or any(fnmatch(blank.key, pattern) for pattern in self.args.redo)
        )

    def take(self, job: Job) -> None:
        result = replace(job.blank, run=self.name)
        try:
            outcome = job.take()
            if isinstance(outcome, str):
                result = replace(result, text=outcome)
            else:
                result = replace(result, values=outcome)
        except measure.Stopped:
            result = replace(result, status="stopped", values={"seconds": self.args.time_limit})
        except measure.Failed as failure:
            result = replace(result, status="failed", text=str(failure))
        self.results.add(result)
        values = "".join(f", {name} {value:.4g}" for name, value in result.values.items())
        print(f"{result.key}: {result.status}{values}", file=sys.stderr)

    def take_due(self, part: str, jobs: Iterator[Job], at_once: int = 1) -> None:
        due = [job for job in jobs if part not in self.args.skip and self.is_due(job.blank)]
        if any(job.blank.method.startswith("classic") for job in due):
            install = [sys.executable, "-m", "pip", "install", "--quiet", "--requirement"]
            wanted = measure.HERE / "requirements/classic.txt"
            subprocess.run([*install, str(wanted)], stdout=sys.stderr, check=True)
        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(self.take, due))

    def take_nirom(self) -> None:
        args, folder = self.args, self.results.path.with_suffix(".files")
        folder.mkdir(exist_ok=True)
        nirom = Nirom(args.nirom or measure.build("nirom"), folder)
        self.take_due("nirom", nirom_fits(nirom, [*args.studies.values()]), args.jobs)
        if "spill" not in args.studies:
            return
        seeds = range(1, 1 + (0 if "draws" in args.skip else args.draws))
        draws = [studies.draw_spill(folder, seed) for seed in seeds]
        self.take_due("draws", nirom_fits(nirom, draws), args.jobs)
        self.take_due("prediction", predictions(nirom, args.studies["spill"]))
        self.take_due("device", device_costs(nirom, [args.studies["spill"], *draws]))


def main() -> int:
    args = arguments()
    quoted = quoted_errors(args.peer_errors) if args.peer_errors else []
    results = Results(args.results)
    if not args.report:
        args.results.parent.mkdir(parents=True, exist_ok=True)
        print(f"To continue this run, add --results {args.results}", file=sys.stderr)
        session = Session(args, results)
        if set(PARTS) - {"peers", *args.skip}:
            session.take_nirom()
        session.take_due("peers", peer_fits(args), args.jobs)
    print(Report([*results.latest.values()], quoted).markdown())
    return int(any(result.status == "failed" for result in results.latest.values()))


if __name__ == "__main__":
    sys.exit(main())
