"""How the cost of more records changes with what the store holds, and memory with the backlog."""

from collections.abc import Callable
from dataclasses import replace
from statistics import median

import workload
from contenders import Run, peak_mb, produce
from measure import Json, new_prefix, workbench
from report import Report
from stores import STORES, call, check, empty, ingest

ADDED = 10_000
FEW, MANY = 1000, 100_000


def made(count: int, subjects: int, seed: int = 1, year: int = 2020) -> list[Json]:
    return list(workload.with_claims(workload.records(count, subjects, seed, year)))


def anew(run: Run) -> Run:
    """A store of its own, beside the others."""
    return replace(run, label_prefix=new_prefix())


def adding(
    run: Run, store: str, runs: int, small: list[Json], large: list[Json], added: Callable[[int, bool], list[Json]]
) -> tuple[float, float]:
    """The seconds in the small store and in the large one, which take turns. `added` is told the round, and which."""
    empty(run, store)
    grown, smaller, held, rounds = anew(run), [anew(run) for _ in range(runs + 1)], list(large), []
    ingest(grown, store, large)
    # Setting a store up makes Neo4j forget all its plans, so every store is set up before any is timed.
    for fresh in smaller:
        ingest(fresh, store, small[: len(small) // 2])
    # The first round is not counted. It lets Neo4j plan for the large store, as the second half does for a small one.
    for turn, fresh in enumerate(smaller):
        to_small, to_large = added(turn, False), added(turn, True)
        ingest(fresh, store, small[len(small) // 2 :])
        rounds.append((ingest(fresh, store, to_small), ingest(grown, store, to_large)))
        check(fresh, store, small + to_small)
        held += to_large
    check(grown, store, held)
    return median(times[0] for times in rounds[1:]), median(times[1] for times in rounds[1:])


def backlog_peak(run: Run, store: str, records: list[Json]) -> float:
    """Of a worker on Neo4j, and of `ingest` on SQLite."""
    empty(run, store)
    if store == "neo4j":
        call(run, store, "worker", "--exit-at-end", topic=produce(run.brokers, records))
    else:
        ingest(run, store, records)
    peak = peak_mb()
    check(run, store, records)
    return peak


def growth(runs: int) -> Report:
    report = Report(runs, ["Store", "Measured", "Small", "Large"])
    later = made(ADDED * (runs + 1), 1, seed=2, year=2026)
    spread = made(ADDED, FEW, seed=2, year=2026)

    def to_one(turn: int, _: bool) -> list[Json]:
        return later[turn * ADDED : (turn + 1) * ADDED]

    def to_a_thousand(turn: int, is_large: bool) -> list[Json]:
        """In the large store, other subjects in each round, from all over it."""
        names = [workload.name(n * MANY // FEW + turn if is_large else n) for n in range(FEW)]
        return [record | {"subject": names[n % FEW]} for n, record in enumerate(spread)]

    cases = [
        ("a subject of 10,000 records, and of 1,000,000", (10_000, 1), (1_000_000, 1), to_one),
        ("1,000 subjects, and 100,000", (2 * FEW, FEW), (2 * MANY, MANY), to_a_thousand),
    ]
    with workbench([]) as run:
        for what, *sizes, added in cases:
            small, large = (made(*size) for size in sizes)
            for store, name in STORES.items():
                took = adding(run, store, runs, small, large, added)
                report.row(name, f"seconds to add 10,000 records to {what}", *took)
                report.at_most(f"{name}: large / small, {what}", took[1] / took[0], 1.5)
        backlog = made(1_000_000, 2000)
        for store, name in STORES.items():
            peaks = [backlog_peak(run, store, records) for records in (backlog[:250_000], backlog)]
            report.row(name, "peak MB with a backlog of 250,000 records, and of 1,000,000", *peaks)
            report.at_most(f"{name}: large / small, peak memory", peaks[1] / peaks[0], 1.25)
    return report
