"""Running beliefd on either store, and checking what the store then holds."""

import json
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from contenders import PEAK_KB, Run, believed, environment, write_lines
from measure import Json, make_room, share_right

STORES = {"neo4j": "Neo4j", "sqlite": "SQLite"}


def seconds(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def call(run: Run, store: str, *arguments: str, topic: str = "") -> None:
    command = [*PEAK_KB, run.beliefd, *arguments]
    subprocess.run(command, env=environment(run, store, topic), check=True, stdout=subprocess.DEVNULL)


def output(run: Run, store: str, *arguments: str) -> Any:
    return json.loads(subprocess.check_output([run.beliefd, *arguments, "--json"], env=environment(run, store)))


def ingest(run: Run, store: str, records: Iterable[Json]) -> float:
    return seconds(call, run, store, "ingest", write_lines("records.jsonl", records))


def check(run: Run, store: str, records: list[Json]) -> None:
    assert share_right(records, believed(run, store, len(records))) == 1


def empty(run: Run, store: str) -> None:
    if store == "neo4j":
        make_room(run)
    for path in Path().glob("*beliefd.db*"):
        path.unlink()
