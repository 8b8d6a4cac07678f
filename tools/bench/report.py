"""Figures, their targets and verdicts, as rows of Markdown tables."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar, Protocol


class Row(Protocol):
    HEADER: ClassVar[Sequence[str]]

    def cells(self) -> Sequence[str]: ...


class Rule(Enum):
    """How a target's limit is meant. The first two are ratios to the other figure."""

    TIMES_LESS = "{} times less"
    WITHIN = "within {} times"
    UNDER = "under {}"
    AT_MOST = "at most {}"


@dataclass(frozen=True)
class Measure:
    HEADER: ClassVar[Sequence[str]] = ("Measure", "steady", "Against", "Ratio", "Target", "Verdict")

    name: str
    unit: str
    value: float
    target: tuple[Rule, float] | None = None
    # What steady is compared with, and its figure.
    against: tuple[str, float] | None = None

    @property
    def met(self) -> bool | None:
        match self.target, self.against:
            case None, _:
                return None
            case (Rule.UNDER, limit), _:
                return self.value < limit
            case (Rule.AT_MOST, limit), _:
                return self.value <= limit
            case (Rule.TIMES_LESS, limit), (_, other):
                return other / self.value >= limit
            case (Rule.WITHIN, limit), (_, other):
                return self.value / other <= limit
        raise ValueError(f"the target of `{self.name}` needs a figure to compare with")

    def cells(self) -> Sequence[str]:
        against = compared = target = ""
        if self.against:
            name, other = self.against
            against, compared = f"{name}: {amount(other, self.unit)}", ratio(self.value, other)
        if self.target:
            rule, limit = self.target
            unit = self.unit if rule in (Rule.UNDER, Rule.AT_MOST) else ""
            target = rule.value.format(f"{limit:,g} {unit}".strip())
        verdict = {True: "met", False: "MISSED", None: ""}[self.met]
        return self.name, amount(self.value, self.unit), against, compared, target, verdict


def amount(value: float, unit: str) -> str:
    """A count in full, and anything else to about three digits."""
    decimals = 0 if isinstance(value, int) or value >= 100 else 1 if value >= 10 else 2
    return f"{value:,.{decimals}f} {unit}".strip()


def ratio(value: float, other: float) -> str:
    """Rounded against steady, so that a narrow miss never reads like its target."""
    if other >= 1.5 * value:
        return f"{math.floor(round(10 * other / value, 6)) / 10:.1f} times less"
    return f"{math.ceil(round(100 * value / other, 6)) / 100:.2f} times"


def table(rows: Sequence[Row]) -> str:
    def line(cells: Iterable[str]) -> str:
        texts = (" ".join(cell.split()).replace("|", "\\|") for cell in cells)
        return f"| {' | '.join(texts)} |"

    header = rows[0].HEADER
    return "\n".join([line(header), "|---" * len(header) + "|", *(line(r.cells()) for r in rows)])
