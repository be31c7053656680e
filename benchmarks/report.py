"""The results as Markdown."""

from collections import Counter
from collections.abc import Iterator

from comparison import GP_PEERS, Comparison
from figures import COUNT, ERROR, RATIO, SECONDS, table
from results import Result

LIBRARIES = ["ezyrb", *GP_PEERS]
MODELS = ["default", "pod-gp", "ae-nn"]

LEGEND = """\
- Errors are NRMSE on the test runs; nirom's are those of its blob, through `nirom predict`.
- Times are CPU seconds on one thread: the whole `nirom train` command, and a peer's fit alone.
- A peer is given its lower error and its shorter time over the scalings of the fields.
- The best and the fastest peer are chosen among those that have a figure here.
- `-` was not measured. `>` is a lower bound: the peer was stopped at the time limit."""


class Report:
    """Every table for which something was measured."""

    def __init__(self, measured: list[Result], quoted: list[Result]) -> None:
        self.measured, self.quoted = measured, quoted
        self.figures = Comparison(measured, quoted)

    def markdown(self) -> str:
        sections = {
            "Targets": table(["Measure", "Target", "Measured", "Verdict"], self.figures.targets()),
            "Test error": self.errors(),
            "Training time": self.times(),
            "The classic recipes on spill": self.classic(),
            "Draws of spill": self.draws(),
            "One spill field on the desktop": self.prediction(),
            "Microcontrollers": self.device(),
            "Method": "\n".join(self.notes()),
        }
        return "\n\n".join(f"## {title}\n\n{text}" for title, text in sections.items() if text)

    def error(self, study: str, method: str) -> str:
        """An error, or why there is none."""
        error, tries = self.figures.error(study, method), self.figures.find(study, method)
        return tries[0].status if tries and not error else error.show(ERROR)

    def errors(self) -> str:
        figures, methods = self.figures, LIBRARIES + MODELS
        rows = (
            [study]
            + [self.error(study, method) for method in methods]
            + [figures.lead(study).show(RATIO), figures.regret(study).show(RATIO)]
            for study in figures.studies
        )
        return table(["Study", *methods, "Best peer / default", "Default / better family"], rows)

    def times(self) -> str:
        figures, methods = self.figures, LIBRARIES + MODELS
        rows = (
            [study, figures.figure(study, "default", "runs").show(COUNT)]
            + [figures.seconds(study, method).show(SECONDS) for method in methods]
            + [figures.speedup(study, model).show(RATIO) for model in ("default", "pod-gp")]
            for study in figures.studies
        )
        ratios = ["Fastest GP peer / default", "Fastest GP peer / pod-gp"]
        return table(["Study", "Runs", *methods, *ratios], rows)

    def classic(self) -> str:
        recipes = {
            "classic-gp": "POD + GP, GPyTorch",
            "pod-gp-classic": "POD + GP, nirom",
            "classic-ae": "AE + NN, PyTorch",
            "ae-nn-classic": "AE + NN, nirom",
        }
        rows = [
            [name, self.error("spill", method), self.figures.seconds("spill", method).show(SECONDS)]
            for method, name in recipes.items()
            if self.figures.find("spill", method)
        ]
        return table(["Recipe", "NRMSE", "CPU seconds"], rows) if rows else ""

    def draws(self) -> str:
        figures = self.figures
        rows = [
            [study]
            + [self.error(study, model) for model in MODELS]
            + [figures.figure(study, "default", "bytes").show(COUNT)]
            + [figures.figure(study, "cortex-m4f", "instructions").show(COUNT)]
            for study in figures.spills
        ]
        costs = ["Default's bytes", "Default's Cortex-M4F instructions"]
        return table(["Draw", *MODELS, *costs], rows) if rows else ""

    def prediction(self) -> str:
        figures, rows = self.figures, []
        for onnx in figures.find("spill", "onnxruntime"):
            if values := onnx.values:
                name = f"ONNX Runtime, classic model of {values['modes']} modes, batch of "
                error = ERROR.format(values["nrmse"])
                for batch, time in ((1, ""), (values["best_batch"], "batched_")):
                    rows.append([f"{name}{batch}", error, f"{values[time + 'microseconds']:.2f}"])
        for result in figures.find("spill", "runtime"):
            model = result.variant
            microseconds = figures.figure("spill", "runtime", "microseconds", model).show(SECONDS)
            rows.append([f"nirom runtime, {model}", self.error("spill", model), microseconds])
        for name, clock in (("milliseconds", "wall"), ("cpu_milliseconds", "CPU")):
            if whole := figures.figure("spill", "one-row", name):
                what = f"`nirom predict`, start to exit, {clock} time"
                rows.append([what, self.error("spill", "default"), f"{1e3 * whole.value:,.0f}"])
        return table(["Predictor", "NRMSE", "Microseconds per field"], rows) if rows else ""

    def device(self) -> str:
        results = self.figures.find("spill", "device")
        return "".join(result.text.strip() for result in results if result.status == "done")

    def notes(self) -> Iterator[str]:
        yield LEGEND
        if self.quoted:
            yield "- † rests on a peer's error that is quoted from a file, not measured in this run."
            errors = {r.key: r.values["nrmse"] for r in self.measured if "nrmse" in r.values}
            gaps = {
                result.key: abs(errors[result.key] / result.values["nrmse"] - 1)
                for result in self.quoted
                if result.key in errors
            }
            if gaps:
                worst = max(gaps, key=gaps.__getitem__)
                yield (
                    f"  The {len(gaps)} errors that were also measured differ from the file's by at"
                    f" most {gaps[worst]:.1%} ({worst})."
                )
        for run, count in sorted(Counter(result.run for result in self.measured).items()):
            builds = sorted({r.build for r in self.measured if r.run == run and r.build})
            binary = "".join(f", nirom binary {build}" for build in builds)
            yield f"- {count} measurements are from the run of {run}{binary}."
        for result in self.measured:
            if result.status == "failed":
                cause = result.text.strip().replace("\n", "\n      ")
                yield f"- **{result.key} failed**:\n\n      {cause}\n"
