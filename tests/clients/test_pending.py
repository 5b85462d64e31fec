"""A write is durable before the model has read it, and its reading finishes by itself."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import eventually

GRAZ = {"id": "m1", "subject": "u1", "text": "I live in Graz."}


def believed(server, subject="u1"):
    return [belief["value"] for belief in server.get("/v1/beliefs", subject=subject)["beliefs"]]


def test_a_killed_servers_records_are_read_once_by_the_others(serve, model, store):
    model.control(status=503)
    workspace = f"--workspace={uuid.uuid4()}"
    doomed, *others = [serve(workspace, serve__takeover_seconds=1, **store) for _ in range(3)]
    records = [GRAZ | {"subject": f"u{number}"} for number in range(20)]
    reply = doomed.http.post("/v1/records?wait=0.05", json=records)
    assert reply.status_code == 202 and {record["outcome"] for record in reply.json()["records"]} == {"pending"}
    doomed.kill()

    assert others[0].get("/v1/recall", subject="u7", query="Graz")["memories"][0]["text"] == GRAZ["text"]
    assert others[1].http.get("/readyz").status_code == 200 and believed(others[1]) == []
    model.control(status=200)
    found = others[1].get("/v1/records/m1", subject="u7", wait=30)
    assert (found["records"][0]["outcome"], found["changes"]["added"][0]["value"]) == ("stored", "Graz")
    eventually(lambda: all(believed(others[0], record["subject"]) == ["Graz"] for record in records))
    assert model.control()["records_read"] == len(records)


def test_a_pending_record_shows_as_such_and_survives_export_and_reextract(serve, model, tmp_path):
    model.control(status=503)
    server = serve()
    assert [record["outcome"] for record in server.submit([GRAZ, GRAZ])["records"]] == ["pending", "duplicate"]
    server.process.terminate()
    assert server.process.wait(30) == 0
    (status,) = server.command("status")
    assert (status["pending"], status["stored"], status["failed"]) == (1, 0, 0)
    export = server.command("export")
    assert export[-1]["outcome"] == "pending"

    model.control(status=200)
    (tmp_path / "backup.jsonl").write_text("\n".join(map(json.dumps, export)))
    server.command("ingest", "backup.jsonl", "--store=copy.db")
    copy = serve("--store=copy.db", serve__takeover_seconds=1)
    assert server.command("reextract")[0]["stored"] == 1
    assert server.command("beliefs")[0]["value"] == "Graz" and "pending" not in server.command("status")[0]
    eventually(lambda: believed(copy) == ["Graz"])


@pytest.mark.parametrize("erasure", [["--subject=u1"], ["--subject=u1", "--record=m1"]])
def test_forget_beats_a_model_call_in_flight(server, model, erasure):
    model.control(latency=0.7)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.submit, GRAZ, wait=30)
        eventually(lambda: model.control().get("calls"))
        assert server.command("forget", *erasure) == [{"erased": 1}]
        assert waiting.result()["records"][0]["outcome"] == "erased"
    assert believed(server) == [] and "Graz" not in json.dumps(server.command("export"))


def test_what_is_forgotten_in_an_outage_never_reaches_the_model_again(server, model):
    model.control(status=503)
    server.submit([GRAZ, GRAZ | {"id": "m2", "text": "I work at Quorra."}])
    eventually(lambda: 'beliefd_stalled{component="model"} 1' in server.http.get("/metrics").text)
    assert server.http.delete("/v1/records/m1?subject=u1").json() == {"erased": 1}
    eventually(lambda: 'beliefd_in_flight{what="records"} 1' in server.http.get("/metrics").text)
    model.control(status=200)
    eventually(lambda: believed(server) == ["Quorra"])
    assert 'beliefd_records_total{outcome="erased"} 0' in server.http.get("/metrics").text


def test_a_shutdown_answers_the_caller_and_keeps_the_call_that_is_paid_for(server, model):
    model.control(latency=0.3)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.submit, GRAZ, wait=30)
        eventually(lambda: model.control().get("calls"))
        server.process.terminate()
        assert waiting.result()["changes"]["added"][0]["value"] == "Graz"
    assert server.process.wait(30) == 0
