"""Runs scenarios, prints their tables, and puts each between its markers in docs/performance.md."""

import argparse
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import answers
import commands
import comparisons
from fleet import fleet
from growth import growth
from latency import latency
from measure import empty_neo4j, replace_neo4j, workbench
from report import Report

import recall

DOCS = Path(__file__).resolve().parents[1] / "docs"
SCENARIOS: dict[str, Callable[[int], Report]] = {
    "store-bound": comparisons.store_bound,
    "own-cost": comparisons.own_cost,
    "model-bound": comparisons.model_bound,
    "growth": growth,
    "fleet": fleet,
    "latency": latency,
    "commands": commands.commands,
    "recall": recall.recall,
    "answers": answers.answers,
}


def publish(name: str, report: Report) -> None:
    page = DOCS / "performance.md"
    section = rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)"
    chart = f"\n\n![Records a second]({name}.svg)" if report.bars else ""
    text = re.sub(
        section, lambda found: f"{found[1]}{report.markdown()}{chart}\n{found[2]}", page.read_text(), flags=re.DOTALL
    )
    page.write_text(text)
    if report.bars:
        (DOCS / f"{name}.svg").write_text(report.chart())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--runs", type=int, default=3, help="each figure is the median of this many")
    args = parser.parse_args()
    if unknown := set(args.scenarios) - set(SCENARIOS):
        parser.error(f"no such scenario: {', '.join(unknown)}")
    missed = False
    with workbench([]) as run:
        replace_neo4j(run)
    for name in args.scenarios or SCENARIOS:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            with workbench([]) as run:
                empty_neo4j(run)
            report = SCENARIOS[name](args.runs)
        print(f"## {name}\n\n{report.markdown()}\n", flush=True)
        publish(name, report)
        missed |= report.missed
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
