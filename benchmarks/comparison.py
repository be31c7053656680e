"""Ratios between nirom and its peers, and the targets that they are held to."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from figures import (
    COUNT,
    RATIO,
    SECONDS,
    Figure,
    at_least,
    at_most,
    geometric_mean,
    greatest,
    least,
)
from peers import PEERS
from results import Result
from studies import DRAW

GP_PEERS = ["smt", "egobox", "sklearn"]
# Training time is held to a target from this many runs on.
MANY_RUNS = 150


class Comparison:
    """Looks figures up among the results. A quoted error stands in where none was measured."""

    def __init__(self, measured: list[Result], quoted: list[Result]) -> None:
        names = sorted({result.study for result in measured})
        self.draws = [name for name in names if name.startswith(DRAW)]
        self.studies = [name for name in names if name not in self.draws]
        self.spills = [name for name in names if name == "spill"] + self.draws
        done = {result.key for result in measured if result.status == "done"}
        self.results = measured + [result for result in quoted if result.key not in done]

    def find(self, study: str, method: str, variant: str | None = None) -> list[Result]:
        found = (r for r in self.results if (r.study, r.method) == (study, method))
        return [result for result in found if variant in (None, result.variant)]

    def figure(self, study: str, method: str, name: str, variant: str | None = None) -> Figure:
        """The lowest value over the variants: a peer gets its better scaling."""
        return least(
            Figure(result.values[name], result.status == "stopped", result.status == "quoted")
            for result in self.find(study, method, variant)
            if name in result.values
        )

    def error(self, study: str, method: str) -> Figure:
        return self.figure(study, method, "nrmse")

    def seconds(self, study: str, method: str) -> Figure:
        return self.figure(study, method, "seconds")

    def lead(self, study: str) -> Figure:
        """The best peer's error over the default model's."""
        return least(self.error(study, peer) for peer in PEERS) / self.error(study, "default")

    def regret(self, study: str) -> Figure:
        """The default model's error over the better family's."""
        families = [self.error(study, "pod-gp"), self.error(study, "ae-nn")]
        return self.error(study, "default") / (least(families) if all(families) else Figure())

    def speedup(self, study: str, model: str) -> Figure:
        """The fastest GP peer's training time over a model's."""
        return least(self.seconds(study, peer) for peer in GP_PEERS) / self.seconds(study, model)

    def onnx_speedup(self, model: str, name: str) -> Figure:
        ours = self.figure("spill", "runtime", "microseconds", model)
        return self.figure("spill", "onnxruntime", name) / ours

    def accuracy_targets(self) -> Iterator[list[str]]:
        leads, count = over(self.studies, self.lead)
        what = "Best peer's NRMSE over ours"
        yield at_least(f"{what}, geometric mean of {count}", geometric_mean(leads), 2.5)
        yield at_least(f"{what}, worst of {count}", least(leads), 0.8)
        regrets, count = over(self.studies, self.regret)
        what = f"Default NRMSE over the better family's, worst of {count}"
        yield at_most(what, greatest(regrets), 1.15, RATIO)
        for model, target in (("default", 7e-4), ("pod-gp", 1.2e-3), ("ae-nn", 2.2e-3)):
            yield at_most(*self.worst_draw(f"{model} NRMSE", model, "nrmse"), target)
        yield at_most(*self.worst_draw("default bytes", "default", "bytes"), 65536, COUNT)
        cost = self.worst_draw("default Cortex-M4F instructions", "cortex-m4f", "instructions")
        yield at_most(*cost, 100_000, COUNT)
        for model, target in (("pod-gp-classic", 8.5e-3), ("ae-nn-classic", 1.7e-2)):
            yield at_most(f"spill, {model} NRMSE", self.error("spill", model), target)
        yield at_most("graetz, pod-gp NRMSE", self.error("graetz", "pod-gp"), 1e-2)

    def worst_draw(self, what: str, method: str, name: str) -> tuple[str, Figure]:
        figures, count = over(self.spills, lambda study: self.figure(study, method, name))
        return f"spill, {what}, worst draw of {count}", greatest(figures)

    def training_targets(self) -> Iterator[list[str]]:
        def has_many_runs(study: str) -> bool:
            runs = (self.figure(study, model, "runs") for model in ("default", "pod-gp"))
            return greatest(runs).value >= MANY_RUNS

        large = [*filter(has_many_runs, self.studies)]
        for model, target in (("pod-gp", 5), ("default", 2)):
            speedups, count = over(large, partial(self.speedup, model=model))
            what = (
                f"Fastest GP peer's CPU time over {model}, worst of {count} with {MANY_RUNS}+ runs"
            )
            yield at_least(what, least(speedups), target)
        gp, autoencoder = self.seconds("spill", "classic-gp"), self.seconds("spill", "classic-ae")
        for recipe, seconds, model, target in (
            ("both classic recipes", gp + autoencoder, "default", 20),
            ("classic-gp", gp, "pod-gp", 30),
            ("classic-ae", autoencoder, "ae-nn", 20),
            ("classic-ae", autoencoder, "ae-nn-classic", 2),
        ):
            ratio = seconds / self.seconds("spill", model)
            yield at_least(f"spill, CPU time of {recipe} over {model}", ratio, target)

    def prediction_targets(self) -> Iterator[list[str]]:
        for case, name, model, target in (
            ("one field", "microseconds", "default", 5),
            ("one field", "microseconds", "pod-gp", 5),
            ("best batch", "batched_microseconds", "default", 2),
        ):
            what = f"spill, ONNX Runtime's time over {model}, {case}"
            yield at_least(what, self.onnx_speedup(model, name), target)
        one_row = self.figure("spill", "one-row", "milliseconds")
        yield at_most(
            "spill, `nirom predict` of one row, start to exit", one_row, 5, SECONDS + " ms"
        )

    def targets(self) -> list[list[str]]:
        return [*self.accuracy_targets(), *self.training_targets(), *self.prediction_targets()]


def over(studies: Iterable[str], figure: Callable[[str], Figure]) -> tuple[list[Figure], str]:
    """Each study's figure, and how many there are. A study that lacks one is not hidden."""
    figures = [*map(figure, studies)]
    lacking = sum(not figure for figure in figures)
    return figures, f"{len(figures) - lacking}" + (f" ({lacking} lacking)" if lacking else "")
