"""One measured figure, and the Markdown table of them."""

from dataclasses import dataclass

HEADER = "| Work | Ours | Beside | Ratio | Target |\n|---|---|---|---|---|"


@dataclass(frozen=True)
class Row:
    """`target` bounds the ratio or, if nothing stands beside it, the figure itself."""

    work: str
    ours: float
    beside: str = ""
    theirs: float | None = None
    target: float | None = None
    unit: str = "s"
    at_least: bool = False  # for a figure where more is better
    note: str = ""

    @property
    def ratio(self):
        return self.ours / self.theirs if self.theirs else None

    @property
    def met(self):
        if self.target is None:
            return None
        judged = self.ours if self.ratio is None else self.ratio
        return judged >= self.target if self.at_least else judged <= self.target

    def __str__(self):
        ours = ", ".join(filter(None, [self._figure(self.ours), self.note]))
        beside = "" if self.theirs is None else f"{self.beside}: {self._figure(self.theirs)}"
        ratio = "" if self.ratio is None else f"{self.ratio:.2f}×"
        target = ""
        if self.target is not None:
            bound = f"{self.target:g}×" if ratio else f"{self.target:g} {self.unit}"
            target = f"{'≥' if self.at_least else '≤'} {bound}, {'met' if self.met else 'missed'}"
        return f"| {self.work} | {ours} | {beside} | {ratio} | {target} |"

    def _figure(self, value):
        if self.unit == "s" and value < 0.1:
            return f"{value * 1000:.0f} ms"
        return f"{value:,.0f} {self.unit}" if value >= 100 else f"{value:.3g} {self.unit}"
