"""A scenario's figures and targets, as Markdown and as a chart."""

from dataclasses import dataclass, field
from html import escape


def number(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(rows: list[list[str]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


@dataclass
class Report:
    runs: int
    heading: list[str]
    rows: list[list[str]] = field(default_factory=list)
    targets: list[list[str]] = field(default_factory=list)
    bars: dict[str, float] = field(default_factory=dict)
    missed: bool = False

    def row(self, *cells: float | str) -> None:
        self.rows.append([number(cell) for cell in cells])

    def at_least(self, what: str, ratio: float, target: float) -> None:
        self._target(what, ratio, f"at least {target}", ratio >= target)

    def at_most(self, what: str, ratio: float, target: float) -> None:
        self._target(what, ratio, f"at most {target}", ratio <= target)

    def _target(self, what: str, ratio: float, target: str, met: bool) -> None:
        self.targets.append([what, number(ratio), target, "met" if met else "**missed**"])
        self.missed |= not met

    def markdown(self) -> str:
        parts = [table([self.heading, *self.rows])]
        if self.targets:
            parts.append(table([["Ratio", "Measured", "Target", ""], *self.targets]))
        return "\n\n".join([*parts, "One run." if self.runs == 1 else f"Medians of {self.runs} runs."])

    def chart(self) -> str:
        """Records a second, a bar for each contender."""
        scale, height = 400 / max(self.bars.values()), 26 * len(self.bars) + 12
        shapes = [f'<rect width="720" height="{height}" fill="white"/>']
        for place, (name, rate) in enumerate(self.bars.items()):
            top, colour = 8 + 26 * place, "#1f6feb" if name.startswith("beliefd") else "#8c959f"
            shapes += [
                f'<text x="192" y="{top + 14}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="200" y="{top}" width="{rate * scale:.0f}" height="18" fill="{colour}"/>',
                f'<text x="{206 + rate * scale:.0f}" y="{top + 14}">{number(rate)} records/s</text>',
            ]
        head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 {height}" font-family="sans-serif"'
        return "\n".join([f'{head} font-size="13">', *shapes, "</svg>\n"])
