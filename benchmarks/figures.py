"""Figures that may be missing or only bounded, their targets, and Markdown tables of them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

# Formats.
ERROR, SECONDS, RATIO, COUNT = "{:.2e}", "{:.2f}", "{:.2f}x", "{:,.0f}"


@dataclass(frozen=True)
class Figure:
    """A measured value. NaN is one that was not measured, and so is all that follows from it."""

    value: float = math.nan
    # The true value is higher: a peer was stopped.
    lower_bound: bool = False
    # It rests on an error that was quoted, not measured.
    quoted: bool = False

    def __bool__(self) -> bool:
        return not math.isnan(self.value)

    def __add__(self, other: "Figure") -> "Figure":
        return Figure(self.value + other.value, self.lower_bound or other.lower_bound)

    def __truediv__(self, exact: "Figure") -> "Figure":
        value = self.value / exact.value if exact.value else self.value * math.inf
        return Figure(value, self.lower_bound, self.quoted or exact.quoted)

    def show(self, style: str) -> str:
        text = "> " * self.lower_bound + style.format(self.value) + " †" * self.quoted
        return text if self else "-"


def least(figures: Iterable[Figure]) -> Figure:
    return min(filter(None, figures), key=lambda figure: figure.value, default=Figure())


def greatest(figures: Iterable[Figure]) -> Figure:
    return max(filter(None, figures), key=lambda figure: figure.value, default=Figure())


def geometric_mean(figures: list[Figure]) -> Figure:
    known = [*filter(None, figures)]
    if not known:
        return Figure()
    mean = math.prod(figure.value for figure in known) ** (1 / len(known))
    return Figure(mean, quoted=any(figure.quoted for figure in known))


def at_least(what: str, figure: Figure, target: float) -> list[str]:
    """A row of the table of targets, for a ratio."""
    short = "undecided" if figure.lower_bound else "**missed**"
    verdict = ("met" if figure.value >= target else short) if figure else "not measured"
    return [what, f"at least {target:g}x", figure.show(RATIO), verdict]


def at_most(what: str, figure: Figure, target: float, style: str = ERROR) -> list[str]:
    """A row of the table of targets."""
    verdict = ("met" if figure.value <= target else "**missed**") if figure else "not measured"
    return [what, f"at most {style.format(target)}", figure.show(style), verdict]


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    """A Markdown table whose columns also line up as plain text."""
    lines = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
