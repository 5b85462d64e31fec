"""Seeded chat records whose right claims are known.

    workload.py 10000 --subjects 200 > text.jsonl             for the model to read
    workload.py 10000 --subjects 200 --claims > gold.jsonl    the same, with their claims

Subjects are interleaved and each speaks about once a minute, in sittings days apart.
"""

import argparse
import json
import random
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

Json = dict[str, Any]
VERBS = {"live in": "lives_in", "work at": "works_at", "like": "likes"}
STATEMENT = re.compile(rf"\bI ({'|'.join(VERBS)}) ([A-Z][a-z]+)\.")
SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
CHATTER = [
    "the weather has been strange all week",
    "that took a good deal longer than expected",
    "could you make the next answer a little shorter",
    "there was a long queue at the station again",
    "the second option sounds more sensible to me",
    "let us come back to that question afterwards",
    "it is hard to say without seeing the numbers",
    "someone mentioned the same thing the other day",
]


def statements(text: str) -> list[tuple[str, str]]:
    """The (verb, value) pairs that a perfect reader finds in a text."""
    return STATEMENT.findall(text)


def claims(text: str) -> list[Json]:
    return [{"key": VERBS[verb], "value": value} for verb, value in statements(text)]


def name(number: int) -> str:
    digits = (number * 7919 + 104729) % len(SYLLABLES) ** 4
    return "".join(SYLLABLES[digits // len(SYLLABLES) ** i % len(SYLLABLES)] for i in range(4)).title()


def records(count: int, subjects: int, seed: int = 1, year: int = 2020) -> Iterator[Json]:
    rng = random.Random(seed)
    start = datetime(year, 1, 1, tzinfo=UTC)
    turns_each = -(-count // subjects)
    # A workload must end before today, and one that starts in 2020 before one that starts in 2026.
    span = timedelta(days=2000 if year == 2020 else 300)
    sitting_gap = max(timedelta(minutes=20), min(timedelta(days=3), span * 20 / turns_each))
    for i in range(count):
        turn, subject = divmod(i, subjects)
        sitting, minute = divmod(turn, 20)
        sentences = [f"{phrase.capitalize()}." for phrase in rng.sample(CHATTER, 2)]
        for verb in rng.sample(list(VERBS), rng.choice([0, 1, 1, 2])):
            choices = 2000 if verb == "like" else 12
            value = name(1_000_000 * (1 + list(VERBS).index(verb)) + rng.randrange(choices))
            sentences.insert(rng.randrange(len(sentences) + 1), f"I {verb} {value}.")
        time = start + sitting * sitting_gap + timedelta(minutes=minute, seconds=rng.randrange(60))
        yield {
            "id": f"r{seed}-{i}",
            "subject": name(subject),
            "session": f"s{sitting}",
            "time": time.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "speaker": "user",
            "text": " ".join(sentences),
        }


def conversations(folder: Path) -> Iterator[Json]:
    """The turns of LoCoMo's files, each file being a subject."""
    for path in sorted(folder.glob("*.json")):
        parts = json.loads(path.read_text())
        for session in filter(re.compile(r"session_\d+").fullmatch, parts):
            time = datetime.strptime(f"{parts[f'{session}_date_time']} +0000", "%I:%M %p on %d %B, %Y %z").isoformat()
            place = {"subject": path.stem, "session": session, "time": time}
            yield from (place | {"id": t["dia_id"], "speaker": t["speaker"], "text": t["text"]} for t in parts[session])


def with_claims(workload: Iterable[Json]) -> Iterator[Json]:
    """The same records, each bringing its claims, so that none needs a model."""
    return (record | {"claims": claims(record["text"])} for record in workload)


def current(workload: Iterable[Json]) -> set[tuple[str, str, str]]:
    """The right current (subject, key, value) rows of these records."""
    latest = {}
    for record in sorted(workload, key=lambda r: r["time"]):
        for claim in claims(record["text"]):
            row = record["subject"], claim["key"], claim["value"]
            latest[row if claim["key"] == "likes" else row[:2]] = row
    return set(latest.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--subjects", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--claims", action="store_true")
    args = parser.parse_args()
    made = records(args.count, args.subjects, args.seed)
    for record in with_claims(made) if args.claims else made:
        print(json.dumps(record))
