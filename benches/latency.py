"""The time from produce to readable in Neo4j, less the model's own, beside what Kafka and Neo4j take by themselves."""

import json
import os
import select
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from statistics import median, quantiles
from typing import Any

import workload
from contenders import environment, produce
from measure import HOSTED_PACE, Json, empty_neo4j, mock_model, workbench
from report import Report
from stores import check, ingest, seconds

#: A tenth of the 550 that the model's slots allow.
PER_SECOND = 55
STORED, ROUND, SUBJECTS = 5000, 600, 200
READABLE = """
    UNWIND $rows AS row MATCH (p:BeliefdPassport {uid: row[0]}) WHERE p.json CONTAINS row[1] RETURN row[2] AS text"""


def one_by_one(step: Callable[[Json], None], records: list[Json]) -> list[float]:
    times = []
    for record in records:
        times.append(seconds(step, record))
        time.sleep(max(0, 1 / PER_SECOND - times[-1]))
    return times


def live(send: Callable[[Json], None], replies: int, session: Any, records: list[Json]) -> list[float]:
    """Sends at the pace whatever is still on its way, and looks for a record once the model has answered about it."""
    spaces = dict(session.run("MATCH (p:BeliefdPassport) RETURN p.subject, p.uid").values())
    rows = {r["text"]: [spaces[r["subject"]], f'"updated_at":"{r["time"][:-1]}', r["text"]] for r in records}
    since: dict[str, float] = {}
    answered: set[str] = set()
    times: list[float] = []
    start = time.perf_counter()
    while len(times) < len(records):
        assert time.perf_counter() < start + len(records) / PER_SECOND + 30, "a record never became readable"
        if len(since) < min(len(records), (time.perf_counter() - start) * PER_SECOND):
            record = records[len(since)]
            since[record["text"]] = time.perf_counter()
            send(record)
        if select.select([replies], [], [], 0.0005)[0]:
            for reply in map(json.loads, os.read(replies, 1 << 20).splitlines()):
                answered.update(reply["texts"])
                since.update({text: since[text] + reply["seconds"] for text in reply["texts"]})
        for (text,) in session.run(READABLE, rows=[rows[text] for text in answered]).values() if answered else []:
            answered.remove(text)
            times.append(time.perf_counter() - since[text])
    return times


def latency(runs: int) -> Report:
    from confluent_kafka import Consumer, Producer

    report = Report(runs, ["", "p50 ms", "p95 ms"])
    records = list(workload.records(STORED + ROUND * (runs + 1), SUBJECTS))
    records = [record | {"text": f"{record['text']} That makes {n}."} for n, record in enumerate(records)]
    with (
        workbench([]) as run,
        mock_model(*HOSTED_PACE, "--announce") as (url, replies),
        run.driver() as driver,
        driver.session() as session,
    ):
        empty_neo4j(run)
        ingest(run, "neo4j", records[:STORED])
        ours, bare = produce(run.brokers, []), produce(run.brokers, [])
        producer = Producer({"bootstrap.servers": run.brokers, "linger.ms": 0})
        consumer = Consumer({"bootstrap.servers": run.brokers, "group.id": bare, "auto.offset.reset": "earliest"})
        consumer.subscribe([bare])

        def send(record: Json, topic: str = ours) -> None:
            producer.produce(topic, json.dumps(record), record["subject"])

        def write(record: Json) -> None:
            session.execute_write(lambda tx: tx.run("CREATE (:Bare {text: $text})", text=record["text"]).consume())

        def relay(record: Json) -> None:
            send(record, bare)
            assert consumer.poll(30)

        parts = [records[start : start + ROUND] for start in range(STORED, len(records), ROUND)]
        settings = environment(replace(run, model_url=url), "neo4j", ours)
        with subprocess.Popen([run.beliefd, "worker"], env=settings) as worker:
            try:
                rounds = [
                    (one_by_one(write, part[::2]), one_by_one(relay, part[::2]), live(send, replies, session, part))
                    for part in parts
                ]
            finally:
                worker.terminate()
                producer.flush(30)
                consumer.close()
        check(run, "neo4j", records)
    names, p95 = ["a bare Neo4j write", "Kafka, produce to consume", "produce to readable, less the model"], []
    # The first round only warms the servers up.
    for name, samples in zip(names, zip(*rounds[1:], strict=True), strict=True):
        p95.append(1000 * median(quantiles(times, n=20)[-1] for times in samples))
        report.row(name, 1000 * median(map(median, samples)), p95[-1])
    report.at_most("produce to readable / (five writes + Kafka), p95", p95[2] / (5 * p95[0] + p95[1]), 1)
    return report
