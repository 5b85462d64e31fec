"""Four workers in one group beside one, each with a model of its own."""

import subprocess
import time
from contextlib import ExitStack
from statistics import median

import workload
from contenders import environment, produce
from measure import empty_neo4j, workbench
from report import Report
from stores import check


def rate(workers: int, evenly: bool) -> float:
    records = list(workload.records(20_000 * workers, 200 * workers))
    with ExitStack() as stack:
        benches = [stack.enter_context(workbench(records, slow=True)) for _ in range(workers)]
        run = benches[0]
        empty_neo4j(run)
        topic, start = produce(run.brokers, records, evenly), time.perf_counter()
        command = [run.beliefd, "worker", "--exit-at-end"]
        for worker in [subprocess.Popen(command, env=environment(own, "neo4j", topic)) for own in benches]:
            assert worker.wait() == 0
        took = time.perf_counter() - start
        check(run, "neo4j", records)
    return len(records) / took


def fleet(runs: int) -> Report:
    report = Report(runs, ["Workers", "Subjects go to partitions", "Records", "Records/s", "Times one worker's"])
    rates = {case: median(rate(*case) for _ in range(runs)) for case in [(1, True), (4, True), (4, False)]}
    for (workers, evenly), measured in rates.items():
        report.row(workers, "evenly" if evenly else "by hash", 20_000 * workers, measured, measured / rates[1, True])
    report.at_least("four workers / one, evenly loaded", rates[4, True] / rates[1, True], 3.5)
    return report
