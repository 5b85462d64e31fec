"""SEOCHO's own client against a running server: memories, documents, graphs and health."""

import base64
import json
import uuid

import pytest
from seocho import Seocho
from seocho.semantic import KnownEntity, SemanticPromptContext
from serving import eventually, refusal, token_settings

HOME = "Where do I live?"


@pytest.fixture
def seocho(server):
    return Seocho(base_url=server.url)


def contents(results):
    return sorted(result.content for result in results)


def encoded(data):
    return {"content": base64.encodebytes(data).decode(), "content_encoding": "base64"}


def classes(*names):
    return {"ontology_candidate": {"classes": [{"name": name} for name in names]}}


def test_a_memory_is_added_found_fetched_and_deleted(serve, store):
    server, workspace = serve(**store), f"w{uuid.uuid4().hex}"
    seocho = Seocho(base_url=server.url, workspace_id=workspace, user_id="u/1", agent_id="planner", session_id="s1")
    added = seocho.add_with_details("I live in Porto. I work at Veltrix.", metadata={"category": 7}, category="bio")
    porto, summary = added.memory, added.ingest_summary
    assert (porto.status, porto.workspace_id, porto.database) == ("stored", workspace, "default")
    assert (porto.user_id, porto.agent_id, porto.session_id) == ("u/1", "planner", "s1")
    assert (porto.metadata, porto.category, porto.source_type) == ({"category": 7}, "bio", "text")
    assert porto.entities == [{"name": "Porto", "labels": ["Place"]}, {"name": "Veltrix", "labels": ["Organization"]}]
    assert (summary["outcome"], summary["relations_detected"], summary["warnings"]) == ("stored", 2, [])
    assert seocho.get(porto.memory_id).to_dict() == porto.to_dict() | {"status": "active"}

    graz = seocho.add("I live in Graz.")
    now, before = seocho.search(HOME)
    assert (now.memory_id, now.content, now.status) == (graz.memory_id, "I live in Graz.", "active")
    assert [triple["target"] for triple in now.evidence_bundle["selected_triples"]] == ["Graz"]
    assert (before.memory_id, before.status, before.metadata) == (porto.memory_id, "superseded", {"category": 7})
    assert before.content.startswith("[superseded") and before.score < now.score
    assert len(seocho.search(HOME, limit=1)) == 1
    assert seocho.search_with_context("Veltrix").semantic_context["entities"] == ["Veltrix"]

    deleted = seocho.delete(graz.memory_id)
    assert (deleted.memory_id, deleted.status, deleted.archived_nodes) == (graz.memory_id, "archived", 1)
    assert [(result.content, result.status) for result in seocho.search(HOME)] == [(porto.content, "active")]
    assert refusal(seocho.get, graz.memory_id)[0] == refusal(seocho.delete, graz.memory_id)[0] == 404

    result = seocho.raw_ingest([{"id": "d1", "content": "The orchard opens in May."}], target_database="farm")
    assert (result.ok, result.status, result.records_processed) == (True, "success", 1)
    assert [(found.memory_id, found.database) for found in seocho.search("orchard")] == [("d1", "farm")]
    assert seocho.get("d1").content == "The orchard opens in May." and seocho.delete("d1").database == "farm"
    assert [(graph.graph_id, graph.database) for graph in seocho.graphs()] == [("default",) * 2, ("farm",) * 2]
    assert seocho.health()["status"] == seocho.health(scope="batch")["status"] == "ready"


def test_nothing_crosses_a_user_a_session_an_agent_or_a_database(server, seocho):
    seocho.add("note for all")
    seocho.add("note by default", user_id="user_default")
    seocho.add("note of a shared session", session_id="s3")
    seocho.add("note of ann in s1", user_id="ann", session_id="s1", agent_id="a1")
    seocho.add("note of ann in s2", user_id="ann", session_id="s2")
    bobs = seocho.add("note of bob", user_id="bob", database="crm")
    seocho.raw_ingest([{"content": "note of eve", "metadata": {"user_id": "eve"}}], target_database="crm")
    for scope, own in [
        ({}, ["a shared session"]),
        ({"user_id": "user_default"}, ["a shared session"]),
        ({"user_id": "ann"}, ["a shared session", "ann in s1", "ann in s2"]),
        ({"user_id": "ann", "session_id": "s2"}, ["ann in s2"]),
        ({"user_id": "ann", "agent_id": "a1"}, ["ann in s1"]),
        ({"user_id": "bob", "session_id": "s1"}, []),
        ({"user_id": "bob", "graph_ids": ["default"]}, ["a shared session"]),
        ({"user_id": "eve"}, ["a shared session", "eve"]),
    ]:
        expected = ["note by default", "note for all", *(f"note of {whose}" for whose in own)]
        assert contents(seocho.search("note", limit=20, **scope)) == expected, scope
    assert contents(seocho.search("note", user_id="bob", databases=["crm", "unknown"])) == ["note of bob"]
    assert len(server.get("/v1/recall", query="note")["memories"]) == 3
    assert seocho.get(bobs.memory_id, database="crm").user_id == "bob"
    assert refusal(seocho.delete, bobs.memory_id, database="default")[0] == 404


def test_a_token_in_the_url_reaches_only_its_workspace(serve):
    owner, reader, stranger = "o" * 16, "r" * 16, "s" * 16
    server = serve(**token_settings({owner: ("acme", "write"), reader: ("acme", "read"), stranger: ("zeta", "write")}))

    def client(credentials, workspace):
        return Seocho(base_url=server.url.replace("//", f"//{credentials}"), workspace_id=workspace, user_id="ann")

    own, read_only, other = (
        client(f"x:{owner}@", "acme"),
        client(f"{reader}:@", "acme"),
        client(f"x:{stranger}@", "zeta"),
    )
    own.raw_ingest([{"id": "d1", "content": "Many live in Oslo."}], target_database="kept")
    for memory_id in own.add("I live in Graz.").memory_id, "d1":
        assert refusal(other.get, memory_id) == refusal(other.delete, memory_id) == refusal(other.get, "unknown")
        assert refusal(client(f"x:{stranger}@", "acme").get, memory_id)[0] == 403
        assert refusal(read_only.delete, memory_id)[0] == refusal(read_only.add, "Hello.")[0] == 403
        assert " live in " in read_only.get(memory_id).content
    assert other.search(HOME) == other.search(HOME, databases=["kept"]) == [] and len(read_only.search(HOME)) == 2
    assert [(graph.graph_id, graph.workspace_scope) for graph in other.graphs()] == [("default", "zeta")]
    assert refusal(client("", "acme").search, HOME)[0] == refusal(client("x:wrong@", "acme").health)[0] == 401


def test_each_raw_record_is_read_or_told_why_not(server, seocho, model):
    table = 'name;password;remark\r\nAda;hunter2;"grows\npears"\r\nBo;swordfish;grows plums\r\n'
    readable = {
        "plain": ({"content": "Grüße from the orchard."}, "Grüße from the orchard."),
        "utf8": (encoded("Grüße again. ".encode() * 9), ("Grüße again. " * 9).strip()),
        "utf16": (encoded("Grüße once more.".encode("utf-16")), "Grüße once more."),
        "table": (
            encoded(table.encode("utf-8-sig")) | {"source_type": "csv"},
            "name = Ada; remark = grows pears\nname = Bo; remark = grows plums",
        ),
    }
    unreadable = {
        "pdf": (encoded(b"%PDF-1.7\n\xff\x00") | {"source_type": "pdf"}, "PDF"),
        "image": (encoded(b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"), "binary"),
        "garbled": ({"content": "no base64!", "content_encoding": "base64"}, "base64"),
        "zipped": ({"content": "x", "content_encoding": "gzip"}, "content_encoding"),
        "ragged": ({"content": "a,b\n1,2\n1,2,3", "source_type": "csv"}, "line 3"),
        "blank": ({"content": " "}, "empty"),
        "textless": ({"text": "Hello."}, "content"),
        "huge": ({"content": "x" * 2_000_001}, "2000000"),
        "misguided": (
            {"content": "Hello.", "metadata": {"semantic_prompt_context": {"instructions": 1}}},
            "instructions",
        ),
        "poison": ({"content": "This trips the model."}, "stored and searchable"),
    }
    model.control(fail_on="trips the model")
    records = [record | {"id": name} for name, (record, _) in (readable | unreadable).items()]
    result = seocho.raw_ingest([*records, {"content": None}], target_database="farm")
    assert (result.ok, result.status, result.records_received) == (True, "partial_success", 15)
    assert (result.records_processed, result.records_failed) == (4, 11)
    errors = {error.record_id: error.message for error in result.errors}
    assert "content" in errors["raw_14"] and all(cause in errors[name] for name, (_, cause) in unreadable.items())
    assert all(seocho.get(name, database="farm").content == text for name, (_, text) in readable.items())
    assert seocho.search("plums")[0].memory_id == "table"
    assert "hunter2" not in json.dumps(server.command("export", "--graph=farm"))
    nothing = seocho.raw_ingest([{"content": ""}], target_database="farm")
    assert (nothing.ok, nothing.status) == (False, "failed")


def test_a_raw_records_id_names_it(seocho):
    record = {"id": "d1", "content": "I work at Veltrix.", "metadata": {"user_id": "ann"}}
    for _ in range(2):
        result = seocho.raw_ingest([record, {"id": "a/b?c", "content": "Veltrix makes gears."}], target_database="one")
        assert (result.records_processed, result.total_nodes, result.total_relationships) == (2, 1, 1)
    found = seocho.search("Veltrix", user_id="ann")
    assert contents(seocho.get(result.memory_id) for result in found) == ["I work at Veltrix.", "Veltrix makes gears."]

    for database in "one", "two":
        seocho.raw_ingest([{"id": 7, "content": f"Kept in {database}."}], target_database=database)
    assert refusal(seocho.delete, "7")[0] == 409 and seocho.delete("7", database="one").archived_nodes == 1
    assert seocho.get("7").content == "Kept in two."
    assert (
        seocho.raw_ingest([{"id": 7, "content": "Kept in one."}], target_database="one").errors[0].error_type
        == "erased"
    )


def test_a_bad_call_is_told_its_cause(seocho):
    hello, deep = [{"content": "Hello."}], json.loads('{"a":' * 100 + "1" + "}" * 100)
    for (status, detail), expected, cause in [
        (refusal(seocho.add, ""), 422, "empty"),
        (refusal(seocho.add, "Hello.", metadata=deep), 422, "nested"),
        (refusal(seocho.add, "Hello.", prompt_context={"instructions": ["x" * 70_000]}), 413, "64 KiB"),
        (refusal(seocho.add, "Hello.", approved_artifacts=classes("")), 422, "candidates"),
        (refusal(seocho.apply_artifact, "unknown", "Hello."), 404, "artifact"),
        (refusal(seocho.search, "x" * 2001), 422, "2000"),
        (refusal(seocho.search, HOME, limit=21), 422, "limit"),
        (refusal(seocho.search, HOME, databases=[f"d{number}" for number in range(101)]), 422, "100 graphs"),
        (refusal(seocho.raw_ingest, hello * 101, target_database="farm"), 422, "100 records"),
        (refusal(seocho.raw_ingest, hello, target_database="farm", create_database_if_missing=False), 404, "database"),
    ]:
        assert status == expected and cause in detail, detail
    assert seocho.search("Hello") == []


def test_a_calls_guidance_governs_that_call_alone_and_outlasts_a_restart(serve, model, tmp_path):
    server = serve(serve__seocho_wait_seconds=0, serve__takeover_seconds=1)
    seocho = Seocho(base_url=server.url, user_id="ann")
    (tmp_path / "vines.yaml").write_text("name: vines\nnodes: {Trellis: {}}")
    artifact = server.command("artifact", "draft", "vines.yaml")[0]["id"]
    assert "draft" in refusal(seocho.apply_artifact, artifact, "Hello.")[1]
    server.command("artifact", "approve", artifact)

    told = ["Mind the harvest.", "Wenlow", "Cellar", "Press", "Trellis"]
    model.control(status=503, watch=told)
    context = SemanticPromptContext(instructions=[told[0]], known_entities=[KnownEntity(name="Wenlow", label="Place")])
    added = seocho.add_with_details(
        "I live in Graz.", prompt_context=context.to_dict() | classes("Cellar"), database="farm"
    )
    assert (added.memory.status, added.memory.metadata, added.ingest_summary["outcome"]) == ("stored", {}, "pending")
    assert "not read yet" in added.ingest_summary["warnings"][0]
    seocho.apply_artifact(artifact, "I work at Quorra.", database="farm")
    seocho.add("I like Ramen.", database="farm")
    record = {"content": "I like Natto.", "metadata": {"user_id": "ann"}}
    result = seocho.raw_ingest([record], target_database="farm", approved_artifacts=classes("Press"))
    assert (result.status, [warning.warning_type for warning in result.warnings]) == ("success", ["extraction_pending"])
    assert seocho.search(HOME)[0].memory_id == added.memory.memory_id
    eventually(lambda: seocho.health()["status"] == "degraded")

    server.kill()
    model.control(status=200)
    server = serve(serve__takeover_seconds=1)
    eventually(lambda: server.get("/v1/beliefs", subject="ann", graph="farm")["total"] == 4)
    counts = model.control()
    assert [counts[f"prompts with {text}"] for text in told] == [1] * len(told) and counts["calls"] == 4


def test_a_write_waits_for_a_slow_model(seocho, model):
    model.control(latency=0.4)
    assert seocho.add("I live in Graz.", user_id="ann").entities == [{"name": "Graz", "labels": ["Place"]}]


def test_a_user_named_in_metadata_is_never_taken_for_the_shared_space(seocho):
    assert seocho.add("note of eve", user_id="user_default", metadata={"user_id": "eve"}).user_id == "eve"
    status, reason = refusal(seocho.add, "note of ann", metadata={"user_id": ["ann"]})
    assert status == 422 and "user_id" in reason
    assert seocho.search("note", user_id="bob") == []
