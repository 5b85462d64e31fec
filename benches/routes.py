"""One request to each route of the OpenAPI document, and to each MCP tool."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any
from urllib.parse import quote

import workload
from server import Server

SUBJECT, QUESTION, STATEMENT = workload.name(0), "Where do I live?", "I live in Graz."
#: They page through the subjects, or list the store's graphs.
OF_EVERYTHING = {"GET /v1/subjects", "GET /v1/failed", "GET /v1/workspace", "GET /graphs"}
#: Takes a route, its query string, its body, and the values for the fields of its path.
Send = Callable[..., Any]


def new_name() -> str:
    return f"n{os.urandom(6).hex()}"


def native(send: Send) -> None:
    new, subject = new_name(), f"subject={SUBJECT}"
    send("POST /v1/records", "wait=10", [{"id": id, "subject": new, "text": STATEMENT} for id in ("a", "b")])
    send("GET /v1/records/{id}", subject, id="r1-0")
    send("DELETE /v1/records/{id}", f"subject={new}", id="a")
    send("DELETE /v1/subjects/{subject}", subject=new)
    for route in "passport", "beliefs", "entities":
        send(f"GET /v1/{route}", subject)
    for route, field in ("briefing", "query"), ("recall", "query"), ("ask", "question"):
        send(f"GET /v1/{route}", f"{subject}&{field}={quote(QUESTION)}")
    send("GET /v1/why", f"{subject}&key=lives_in")
    for route in "subjects", "failed", "workspace":
        send(f"GET /v1/{route}")


def mcp(send: Send) -> None:
    new = new_name()
    calls = {
        "remember": {"subject": new, "text": STATEMENT},
        "recall": {"subject": SUBJECT, "query": QUESTION},
        "passport": {"subject": SUBJECT},
        "why": {"subject": SUBJECT, "key": "lives_in"},
        "forget": {"subject": new, "everything": True},
    }
    for name, arguments in calls.items():
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        result = send(f"POST /mcp {name}", "", call)["result"]
        assert not result.get("isError"), result


def seam(send: Send) -> None:
    send("GET /v1/health")
    send("POST /v1/memories", "", {"namespace": new_name(), "text": STATEMENT})
    for route in "memories/recall", "context":
        send(f"POST /v1/{route}", "", {"namespace": SUBJECT, "query": QUESTION})


def seocho(send: Send) -> None:
    query, place = "workspace_id=default", {"workspace_id": "default"}
    memory = send("POST /api/memories", "", place | {"content": STATEMENT, "user_id": new_name()})["memory"]
    for method in "GET", "DELETE":
        send(f"{method} /api/memories/{{memory_id}}", query, memory_id=memory["memory_id"])
    records = [{"content": STATEMENT, "metadata": {"user_id": new_name()}}]
    send("POST /platform/ingest/raw", "", place | {"target_database": "default", "records": records})
    asked = place | {"user_id": SUBJECT, "graph_ids": ["default"]}
    send("POST /api/chat", "", asked | {"message": QUESTION})
    for route in "api/memories/search", "run_agent_semantic", "run_agent", "run_debate":
        send(f"POST /{route}", "", asked | {"query": QUESTION})
    for route in "graphs", "health/runtime", "health/batch":
        send(f"GET /{route}", query)
    runs = send("GET /semantic/runs", f"{query}&user_id={SUBJECT}")["runs"]
    send("GET /semantic/runs/{run_id}", query, run_id=runs[0]["run_id"])


def artifacts(send: Send) -> None:
    """In a workspace of their own, since approving one rebuilds its graph as `rebuild` does."""
    place = {"workspace_id": (workspace := new_name())}
    candidates = {"ontology_candidate": {"classes": [{"name": "Plot"}]}, "shacl_candidate": {"shapes": []}}
    artifact = {"artifact_id": send("POST /semantic/artifacts/drafts", "", place | candidates)["artifact_id"]}
    send("GET /semantic/artifacts", f"workspace_id={workspace}")
    send("GET /semantic/artifacts/{artifact_id}", f"workspace_id={workspace}", **artifact)
    for step in "approve", "deprecate":
        send(f"POST /semantic/artifacts/{{artifact_id}}/{step}", "", place | {f"{step}d_by": "bench"}, **artifact)


def timings(server: Server, runs: int) -> Iterator[tuple[str, bool, float]]:
    """Each route, whether it reads everything, and its median seconds."""
    times = defaultdict(list)

    def send(route: str, query: str = "", body: Any = None, **fields: str) -> Any:
        method, path, *_ = route.split()
        start = time.perf_counter()
        reply = server.send(method, f"{path.format(**fields)}?{query}", body)
        times[route].append(time.perf_counter() - start)
        return reply

    for _ in range(10 * runs):
        for adapter in native, mcp, seam, seocho, artifacts:
            adapter(send)
    paths = server.send("GET", "/openapi.json")["paths"]
    if untimed := {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods} - set(times):
        raise AssertionError(f"not timed: {sorted(untimed)}")
    return ((route, route in OF_EVERYTHING, median(taken)) for route, taken in times.items())
