"""Answers with no model, on a graph of 1,000 entities and on one of 100,000. Every answer is checked.

The graph is one shared space under the company ontology of evals/questions. Its 20 offices grow with it, into hubs.
"""

import json
import random
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median, quantiles

import workload
from contenders import Run, environment, write_lines
from measure import Json, workbench
from report import Report
from server import Server, serving
from stores import STORES, call, empty

SMALL, LARGE = 1000, 100_000
TEAM, OFFICES = 10, 20
WARM_QUESTIONS, COLD_QUESTIONS = 400, 40
ONTOLOGY = Path(__file__).resolve().parents[1] / "evals/questions/company/ontology.yaml"
Question = tuple[str, set[str]]


def person(n: int) -> str:
    """First names repeat, as they do."""
    return f"{workload.name(n % 300)} {workload.name(n)}son"


def team(n: int) -> str:
    return f"Team {n // TEAM}"


def lead(n: int) -> int:
    return n - n % TEAM


def office(n: int) -> str:
    return f"{workload.name(n % OFFICES)}ville"


def people(entities: int) -> int:
    return (entities - OFFICES) // (TEAM + 1) * TEAM


def records(entities: int) -> Iterator[Json]:
    for n in range(people(entities)):
        said = [
            {"key": "member_of", "value": team(n)},
            {"key": "based_in", "value": office(n + 1), "from": "2020", "until": "2022"},
            {"key": "based_in", "value": office(n), "from": "2023"},
            {"key": "leads", "value": team(n), "value_type": "Team"}
            if n == lead(n)
            else {"key": "reports_to", "value": person(lead(n))},
        ]
        claims = [claim | {"about": person(n), "about_type": "Employee"} for claim in said]
        yield {"id": f"r{n}", "time": "2024-01-01", "claims": claims}


def questions(entities: int, count: int, seed: int) -> Iterator[Question]:
    rng = random.Random(seed)
    for turn in range(count):
        n = lead(rng.randrange(people(entities))) + rng.randrange(1, TEAM)
        kinds: list[Question] = [
            (f"Who does {person(n)} report to?", {person(lead(n))}),
            (f"Who reports to {person(lead(n))}?", {person(lead(n) + other) for other in range(1, TEAM)}),
            (f"Where is the boss of {person(n)} based?", {office(lead(n))}),
            (f"Where is the leader of {person(n)}'s team based?", {office(lead(n))}),
            (f"Where was {person(n)} based in 2021?", {office(n + 1)}),
            (f"Is {person(n)} based in {office(n)}?", {"yes"}),
            (f"Is {person(n)} based in {office(n + 2)}?", {"no"}),
            (f"What is the salary of {person(n)}?", set()),
            (f"Who founded {office(n)}?", set()),
            (f"Who does {person(n)}ova report to?", set()),
        ]
        yield kinds[turn % len(kinds)]


def milliseconds(ask: Callable[[str], Json], entities: int, count: int, runs: int) -> tuple[float, float]:
    """The p50 and p95, after a round that warms the store up."""
    rounds = []
    for seed in range(runs + 1):
        took = []
        for question, right in questions(entities, count, seed):
            start = time.perf_counter()
            answer = ask(question)
            took.append((time.perf_counter() - start) * 1000)
            if set(answer["findings"][0]["values"]) != right:
                raise AssertionError(f"{question} was answered with {answer['response']!r}")
        rounds.append((median(took), quantiles(took, n=20)[-1]))
    return median(p50 for p50, _ in rounds[1:]), median(p95 for _, p95 in rounds[1:])


def over_http(server: Server, question: str) -> Json:
    answer: Json = server.get("ask", question=question)
    return answer


def by_command(run: Run, store: str, question: str) -> Json:
    command = [run.beliefd, "ask", question, "--json"]
    answer: Json = json.loads(subprocess.check_output(command, env=environment(run, store)))
    return answer


def p95s(run: Run, store: str, entities: int, report: Report) -> dict[str, float]:
    empty(run, store)
    call(run, store, "ingest", write_lines("records.jsonl", records(entities)), "--shared", "--ontology", str(ONTOLOGY))
    with serving(run, store) as server:
        figures = {"over HTTP": milliseconds(partial(over_http, server), entities, WARM_QUESTIONS, report.runs)}
    figures["a new process"] = milliseconds(partial(by_command, run, store), entities, COLD_QUESTIONS, report.runs)
    for way, (p50, p95) in figures.items():
        report.row(STORES[store], way, entities, p50, p95)
    return {way: p95 for way, (_, p95) in figures.items()}


def answers(runs: int) -> Report:
    report = Report(runs, ["Store", "Asked", "Entities", "p50 ms", "p95 ms"])
    with workbench([]) as run:
        for store, name in STORES.items():
            # The large one goes first, so that a server that is still warming up does not flatter the ratio.
            large, small = (p95s(run, store, entities, report) for entities in (LARGE, SMALL))
            for way in small:
                report.at_most(f"{name}, {way}: {LARGE:,} entities / {SMALL:,}, p95", large[way] / small[way], 2)
    return report
