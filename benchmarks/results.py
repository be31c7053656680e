"""Measurements, kept as one line of JSON each so that a run can be continued."""

import csv
import json
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Result:
    """One measurement. `method` is a nirom model, a peer or a timing, and `variant` refines it."""

    study: str
    method: str
    variant: str = ""
    values: dict[str, float] = field(default_factory=dict)
    # `done`, `stopped` at the time limit, `failed`, or `quoted` from a table of errors.
    status: str = "done"
    # The cause of a failure, or a ready-made table.
    text: str = ""
    # The hash of the nirom binary, if it took part.
    build: str = ""
    # When the run began, and on what.
    run: str = ""

    @property
    def key(self) -> str:
        return "/".join(filter(None, (self.study, self.method, self.variant)))


class Results:
    """The latest result of each measurement in a file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = threading.Lock()
        lines = path.read_text().splitlines() if path.exists() else []
        self.latest = {result.key: result for result in (Result(**json.loads(x)) for x in lines)}

    def add(self, result: Result) -> None:
        with self.lock, self.path.open("a") as file:
            print(json.dumps(asdict(result)), file=file)
            self.latest[result.key] = result


def quoted_errors(path: Path) -> list[Result]:
    """Peers' errors from a CSV file. Its times are another machine's, and are left out."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [
            Result(
                row["set"], row["peer"], row["scaling"], {"nrmse": float(row["nrmse"])}, "quoted"
            )
            for row in csv.DictReader(file)
        ]
