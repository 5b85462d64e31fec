"""Every command and every route, on a small store and a large one.

Each subject has 100 records in both. With LOCOMO set to a folder of LoCoMo's conversations, they are ingested too.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import routes
import workload
from contenders import Run, produce, write_lines
from measure import Json, workbench
from report import Report
from routes import QUESTION, SUBJECT
from server import serving
from stores import STORES, call, check, empty, ingest, output, seconds

SMALL, LARGE = 1000, 1_000_000
ONTOLOGY = str(Path(__file__).resolve().parents[1] / "docs/ontologies/orchard.jsonld")
#: `NEW` stands for a subject, a graph or a run that was not there before.
OF_ONE_SUBJECT = [
    ["passport", SUBJECT],
    ["passport", SUBJECT, "--as-of", "2020-01-05"],
    ["passport", SUBJECT, "--query", QUESTION],
    ["beliefs", "--subject", SUBJECT, "--history"],
    ["why", SUBJECT, "lives_in"],
    ["recall", QUESTION, "--subject", SUBJECT],
    ["ask", QUESTION, "--subject", SUBJECT],
    ["status", "--subject", SUBJECT, "--record", "r1-0"],
    ["reextract", "--subject", SUBJECT],
    ["runs"],
    ["artifact", "list"],
    ["bundle", "export"],
    ["ontology", "apply", ONTOLOGY, "--graph", "NEW"],
    ["ingest", "one.jsonl", "--subject", "NEW"],
    ["ingest", "documents.jsonl", "--subject", "NEW"],
    ["ingest", "wide-rows.jsonl"],
    ["forget", "--subject", "NEW", "--record", "r1-0"],
    ["forget", "--subject", "NEW"],
    ["ingest", "--undo", "NEW"],
    ["render", "passport.json"],
    ["eval", "cases.jsonl"],
]
#: They get a topic with 100 records of a new subject.
WITH_KAFKA = [
    ["worker", "--exit-at-end"],
    ["ingest", "one.jsonl", "--subject", "NEW", "--to-kafka"],
    ["doctor"],
    ["dead-letters"],
]
OF_EVERYTHING = [
    ["status"],
    ["status", "--failed"],
    ["status", "--record", "r1-0"],
    ["beliefs"],
    ["export"],
    ["rebuild"],
    ["reextract"],
]


def hundred(subject: str) -> list[Json]:
    return [record | {"subject": subject} for record in workload.records(100, 1)]


def prepare(run: Run, store: str, line: list[str], new: str) -> str:
    """Writes the file that the command reads, or stores what it erases. Returns what `NEW` stands for."""
    match line:
        case ["ingest", "one.jsonl" as file, *_]:
            write_lines(file, [{"text": "I live in Graz."}])
        case ["ingest", "documents.jsonl" as file, *_]:
            text = " ".join(record["text"] for record in workload.records(1000, 1))
            write_lines(file, ({"text": f"{n}. {text}"} for n in range(10)))
        case ["ingest", "wide-rows.jsonl" as file]:
            row = {"user_id": new, "city": "Graz"} | {f"column_{n}": f"value {n}" for n in range(200)}
            versions = (row | {"id": f"{new}{n % 50}", "updated_at": 1_700_000_000 + n} for n in range(500))
            write_lines(file, ({"table": "profiles", "row": version} for version in versions))
        case ["ingest", "locomo.jsonl" as file]:
            turns = workload.conversations(Path(os.environ["LOCOMO"]))
            write_lines(file, (turn | {"subject": new + turn["subject"]} for turn in turns))
        case ["forget", *_]:
            ingest(run, store, hundred(new))
        case ["ingest", "--undo", _]:
            return str(output(run, store, "ingest", write_lines("records.jsonl", hundred(new)))["run"])
        case ["render", file]:
            Path(file).write_text(json.dumps(output(run, store, "passport", SUBJECT)))
        case ["eval", file]:
            write_lines(
                file,
                [
                    {
                        "id": "a",
                        "records": [{"text": routes.STATEMENT}],
                        "expect": [{"key": "lives_in", "value": "Graz"}],
                    }
                ],
            )
    return new


def command_seconds(run: Run, store: str, line: list[str]) -> float:
    new = prepare(run, store, line, routes.new_name())
    topic = produce(run.brokers, hundred(new)) if line in WITH_KAFKA else ""
    return seconds(partial(call, topic=topic), run, store, *(new if word == "NEW" else word for word in line))


def shown(line: list[str]) -> str:
    return " ".join({SUBJECT: "S", "NEW": "N", QUESTION: "Q", ONTOLOGY: "FILE"}.get(word, word) for word in line)


def timings(run: Run, store: str, size: int, runs: int) -> Iterator[tuple[str, bool, float]]:
    """What was timed, whether it reads everything, and its seconds."""
    empty(run, store)
    records = list(workload.with_claims(workload.records(size, size // 100)))
    ingest(run, store, records)
    for line in OF_EVERYTHING:
        yield shown(line), True, median(command_seconds(run, store, line) for _ in range(runs if size == SMALL else 1))
    check(run, store, records)
    with serving(run, store) as server:
        yield from routes.timings(server, runs)
    for line in OF_ONE_SUBJECT + WITH_KAFKA + ([["ingest", "locomo.jsonl"]] if "LOCOMO" in os.environ else []):
        yield shown(line), False, median(command_seconds(run, store, line) for _ in range(2 * runs + 1))


def commands(runs: int) -> Report:
    sizes = [(store, size) for store in STORES for size in (SMALL, LARGE)]
    report = Report(runs, ["Milliseconds", *(f"{STORES[store]}, {size:,}" for store, size in sizes)])
    times: dict[tuple[str, bool], dict[tuple[str, int], float]] = defaultdict(dict)
    with workbench([]) as run:
        # The first round only warms Neo4j up, whose cold compiler would make the small store look slow.
        for store, size in [sizes[0], *sizes]:
            for what, reads_all, took in timings(run, store, size, runs):
                times[what, reads_all][store, size] = 1000 * took
    for (what, _), measured in times.items():
        report.row(f"`{what}`", *measured.values())
    for store, name in STORES.items():
        for reads_all, kind, target in (False, "one subject", 2), (True, "everything", LARGE // SMALL):
            ratios = [(t[store, LARGE] / t[store, SMALL], what) for (what, a), t in times.items() if a == reads_all]
            worst, what = max(ratios)
            report.at_most(f"{name}, large / small, the worst that reads {kind}: `{what}`", worst, target)
    return report
