"""beliefd beside its peers and beside Neo4j's own limit."""

import random
import sys
from statistics import median

import workload
from measure import Json, measure, workbench
from report import Report

NAMES = {
    "worker": "beliefd worker",
    "ingest": "beliefd ingest",
    "ingest-sqlite": "beliefd ingest, SQLite",
    "floor": "bare Neo4j writes",
    "sozograph-list": "SozoGraph, lists",
    "graphiti": "Graphiti",
    "graphiti-bulk": "Graphiti, bulk",
    "seocho": "SEOCHO",
    "mem0": "mem0",
}
GRAPH_PEERS = ["graphiti", "graphiti-bulk", "seocho"]


def contest(contenders: list[str], records: list[Json], runs: int, slow: bool = False) -> dict[str, Json]:
    """Each contender's median figures. They take turns, so that a drift in the machine touches all alike."""
    figures: dict[str, list[Json]] = {name: [] for name in contenders}
    with workbench(records, slow) as run:
        for name in contenders * runs:
            figures[name].append(result := measure(name, run))
            print(name, {key: round(value, 3) for key, value in result.items()}, file=sys.stderr, flush=True)
            if NAMES[name].startswith("beliefd") and result["right"] != 1:
                raise AssertionError(f"{name} ended with wrong beliefs")
    return {name: {key: median(one[key] for one in every) for key in every[0]} for name, every in figures.items()}


def model_bound(runs: int) -> Report:
    heading = ["", "Records", "Records/s", "Slots busy", "Calls a record", "Characters in", "out", "Subjects right"]
    report = Report(runs, heading)

    def rates(contenders: list[str], records: list[Json], variant: str = "") -> dict[str, Json]:
        results = contest(contenders, records, runs, slow=True)
        for name, result in results.items():
            costs = [result[f"{cost}_per_record"] for cost in ("calls", "input_chars", "output_chars")]
            rate, busy, right = result["records_per_s"], f"{result['model_busy']:.0%}", f"{result['right']:.0%}"
            report.row(NAMES[name] + variant, len(records), rate, busy, *costs, right)
            report.bars |= {} if variant else {NAMES[name]: rate}
        return results

    records = list(workload.records(20_000, 200))
    ordered = rates(["worker", "ingest", "sozograph-list"], records)
    shuffled = rates(["worker", "ingest"], random.Random(1).sample(records, len(records)), ", shuffled")
    single = rates(["worker", "ingest"], list(workload.records(20_000, 1)), ", one subject")
    # The others would take a quarter of an hour each on the whole workload.
    slower = rates([*GRAPH_PEERS, "mem0"], list(workload.records(1000, 100)))
    best_graph = max(slower[name]["records_per_s"] for name in GRAPH_PEERS)
    for variant, results in ("", ordered), (", shuffled", shuffled):
        for name in "worker", "ingest":
            rate = results[name]["records_per_s"]
            report.at_least(f"{name}{variant}: slots busy", results[name]["model_busy"], 0.9)
            report.at_least(f"{name}{variant} / SozoGraph", rate / ordered["sozograph-list"]["records_per_s"], 1.75)
            report.at_least(f"{name}{variant} / best graph peer", rate / best_graph, 15)
    for name, result in single.items():
        report.at_least(f"{name}: one subject / many", result["records_per_s"] / ordered[name]["records_per_s"], 0.8)
    return report


def store_bound(runs: int) -> Report:
    report = Report(runs, ["", "Records/s", "Replayed/s", "Peak MB"])
    records = list(workload.with_claims(workload.records(500_000, 2000)))
    results = contest(["floor", "worker", "ingest", "ingest-sqlite"], records, runs)
    rate = {name: result["records_per_s"] for name, result in results.items()}
    for name, result in results.items():
        report.row(
            NAMES[name], rate[name], result.get("replayed_per_s", ""), "" if name == "floor" else result["peak_mb"]
        )
    for name, target in ("worker", 0.4), ("ingest", 0.4), ("ingest-sqlite", 1):
        report.at_least(f"{name} / bare writes", rate[name] / rate["floor"], target)
    for name in "worker", "ingest", "ingest-sqlite":
        report.at_least(f"{name}: replay / storing", results[name]["replayed_per_s"] / rate[name], 2)
    return report


def own_cost(runs: int) -> Report:
    report = Report(runs, ["", "Records/s", "CPU ms a record", "Peak MB", "Characters in a record"])
    results = contest(["worker", "sozograph-list"], list(workload.records(20_000, 200)), runs)
    columns = ["records_per_s", "cpu_ms_per_record", "peak_mb", "input_chars_per_record"]
    for name, result in results.items():
        report.row(NAMES[name], *(result[column] for column in columns))
    for what, column, target in zip(["CPU", "memory", "characters"], columns[1:], [0.25, 0.5, 0.5], strict=True):
        report.at_most(f"{what} / SozoGraph's", results["worker"][column] / results["sozograph-list"][column], target)
    return report
