"""SEOCHO's own client against a running server: questions, runs and artifacts."""

import uuid
from pathlib import Path

import pytest
from scripted import ALEX, BUSAN, EMPLOYER, HOME, MINA, WHO
from seocho import Seocho
from seocho.evaluation import ManualGoldCase, SemanticEvaluationHarness
from seocho.ontology import Ontology
from serving import refusal, token_settings

PARAPHRASE = "Who is the steward of the Seoul retail account?"
TO_THE_MANAGER = {"start": 0, "hops": [{"key": "manages", "backward": True}]}
RETAIL = {
    "graph_type": "retail",
    "nodes": {"Person": {}, "Account": {"description": "a customer's contract"}},
    "relationships": {"MANAGES": {"source": "Person", "target": "Account", "aliases": ["shepherds"]}},
}


@pytest.fixture
def server(serve, scripted):
    return serve(**scripted.settings)


@pytest.fixture
def seocho(server):
    return Seocho(base_url=server.url)


def cited(evidence):
    return [source["memory_id"] for source in evidence["provenance"]]


def has_null(value):
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return value is None or any(map(has_null, items))


def test_an_added_sentence_answers_a_question_and_is_cited(serve, scripted, store):
    seocho = Seocho(base_url=serve(**scripted.settings, **store).url, workspace_id=f"w{uuid.uuid4().hex}")
    memory = seocho.add(ALEX)
    seocho.add(EMPLOYER)
    result = seocho.semantic(WHO)
    assert (result.response, result.route, result.support.status) == ("Alex", "lpg", "supported")
    assert cited(result.evidence.to_dict()) == [memory.memory_id]
    assert result.evidence.slot_fills["owner_or_operator"] == "Alex"
    assert [triple["relation"] for triple in result.evidence.selected_triples] == ["MANAGES"]
    assert result.semantic_context["intent"]["intent_id"] == "responsibility_lookup"
    assert result.semantic_context["reasoning"]["attempt_count"] == 1
    assert result.ontology_context_mismatch["mismatch"] is False
    assert list(scripted.prompts) == ["claims"]

    unknown = seocho.semantic("Who manages the Tokyo retail account?")
    assert (unknown.support.status, unknown.strategy.next_mode_hint) == ("unsupported", "reasoning_mode")
    assert "Alex" not in unknown.response and "owner_or_operator" in unknown.support.missing_slots

    latest, first = seocho.semantic_runs()
    assert (first.run_id, first.query_preview, first.response_preview) == (result.run_record.run_id, WHO, "Alex")
    assert seocho.semantic_run(first.run_id) == first and first.support.supported and first.lpg_record_count == 1
    assert seocho.semantic_runs(limit=1, route="lpg", intent_id="responsibility_lookup") == [latest]
    assert seocho.semantic_runs(route="rdf") == seocho.semantic_runs(intent_id="entity_summary") == []


def test_repair_and_overrides_reach_what_the_first_plan_misses(seocho, scripted):
    seocho.add(ALEX)
    assert not seocho.semantic(PARAPHRASE).support.supported
    scripted.replies["plan"] = [TO_THE_MANAGER]
    repaired = seocho.plan(PARAPHRASE).on_graph("default").with_repair_budget(2).run()
    assert (repaired.response, repaired.strategy.executed_mode) == ("Alex", "semantic_repair")
    assert repaired.semantic_context["reasoning"]["repair_trace"][-1]["strategy"] == "model_plan"

    override = {"question_entity": "SRA", "database": "default", "node_id": "Seoul retail account"}
    assert seocho.semantic("Who manages SRA?", entity_overrides=[override]).response == "Alex"
    assert seocho.semantic(WHO, cot_mode=True, reasoning_cycle={"enabled": True}).query_mode == "graph_cot"
    assert seocho.ask(WHO, database="default") == "Alex"
    assert refusal(seocho.semantic, WHO, repair_budget=6) == (422, "repair_budget must be from 0 to 5")


def test_chat_and_react_word_their_answers_from_memory(seocho, scripted):
    memory = seocho.add(ALEX)
    seocho.add(EMPLOYER)
    scripted.replies["prose"] = ["That is Alex.", "Alex does."]
    chat = seocho.chat(WHO, limit=1)
    assert chat.assistant_message == "That is Alex." and "Alex manages" in scripted.prompts["prose"][0]
    assert [hit["memory_id"] for hit in chat.memory_hits] == cited(chat.evidence_bundle) == [memory.memory_id]
    assert [result.content for result in chat.search_results] == [ALEX]
    assert seocho.ask(WHO) == "Alex does."

    look_up = {"tool": "ask", "input": "Where does Alex work?"}
    scripted.replies["step"] = [look_up, {"tool": "answer", "input": "Alex, of Quorra."}, look_up, look_up]
    react = seocho.react(WHO)
    assert react.response == "Alex, of Quorra." and "Quorra" in scripted.prompts["step"][1]
    assert [step["type"] for step in react.trace_steps] == ["plan", "plan", "model"]
    limited = seocho.plan(WHO).react(tool_budget=1).run()
    assert (limited.response, limited.trace_steps[-1]["content"]) == ("Alex", "tool_budget")


def test_a_debate_says_where_graphs_agree_and_differ(seocho):
    for database, sentence in {"north": ALEX, "south": ALEX, "west": MINA}.items():
        seocho.add(sentence, database=database)
    debate = seocho.advanced(WHO)
    assert {it["graph"]: it["response"] for it in debate.debate_results} == {
        "north": "Alex",
        "south": "Alex",
        "west": "Mina",
    }
    assert debate.response.endswith("The graphs differ: Alex (north, south); Mina (west).")
    assert (debate.debate_state, {it["status"] for it in debate.agent_statuses}) == ("ready", {"ready"})
    assert seocho.debate(WHO, graph_ids=["north", "south"]).response.endswith("The graphs agree: Alex.")
    assert "Mina (west)" in seocho.plan(WHO).on_graphs("north", "west").advanced().run().response


def test_no_reply_holds_a_null(server, seocho):
    seocho.add(ALEX)
    for question in WHO, "Who is Zed?":
        for path in "/api/chat", "/run_agent_semantic", "/run_agent", "/run_debate", "/semantic/artifacts/drafts":
            body = {"query": question, "message": question, "repair_budget": 2, "name": None}
            assert not has_null(server.http.post(path, json=body).raise_for_status().json()), path
    assert not has_null([server.get("/semantic/runs"), server.get("/semantic/artifacts")])


def test_its_evaluation_harness_tells_the_modes_apart(seocho, scripted):
    seocho.add(ALEX)
    seocho.add(EMPLOYER)
    scripted.replies["plan"] = [TO_THE_MANAGER]
    manager = {"owner_or_operator": "Alex", "target_entity": "Seoul retail account"}
    cases = [
        ("plain", WHO, "responsibility_lookup", manager, "MANAGES"),
        ("link", "How is Alex related to Quorra?", "relationship_lookup", {"target_entity": "Quorra"}, "WORKS_AT"),
        ("summary", "What do we know about Quorra?", "entity_summary", {"supporting_fact": "Alex"}, "WORKS_AT"),
        ("paraphrase", PARAPHRASE, "entity_summary", {"supporting_fact": "Alex"}, "MANAGES"),
    ]
    gold = [
        ManualGoldCase(name, question, expected_intent_id=intent, required_slots=slots, preferred_relations=[relation])
        for name, question, intent, slots, relation in cases
    ]
    scores = SemanticEvaluationHarness(seocho).run_matrix(gold, include_advanced=True).aggregate_metrics
    assert set(scores["semantic_repair"].values()) == {1.0}
    assert list(scores["semantic_direct"].values()) == [1.0, 0.75, 0.75, 0.75]
    assert scores["reference_only_baseline"]["preferred_evidence_hit_rate"] > 0
    assert scores["advanced_debate"]["intent_match_rate"] == 1.0


def test_answers_and_runs_cross_no_user_session_or_workspace(serve, scripted):
    owner, reader, stranger = "o" * 16, "r" * 16, "s" * 16
    tokens = {owner: ("acme", "write"), reader: ("acme", "read"), stranger: ("zeta", "write")}
    server = serve(**scripted.settings, **token_settings(tokens))

    def client(token, **scope):
        return Seocho(base_url=server.url.replace("//", f"//x:{token}@"), workspace_id=tokens[token][0], **scope)

    ann, where = client(owner, user_id="ann", session_id="s1"), "Where do I live?"
    memory = ann.add(HOME)
    client(owner).add(ALEX)
    own = client(reader, user_id="ann").semantic(where)
    assert (own.response, cited(own.evidence.to_dict())) == ("Graz", [memory.memory_id])
    assert (ann.ask(where), ann.ask(WHO)) == ("Graz", "Alex")
    assert "Graz" not in str(ann.chat(where, session_id="s2"))
    for other in client(owner, user_id="bob"), client(owner), client(stranger, user_id="ann"):
        replies = [call(where) for call in (other.semantic, other.chat, other.react, other.debate)]
        assert "Graz" not in str([replies, other.semantic_runs(limit=100)])

    run_id = own.run_record.run_id
    assert ann.semantic_run(run_id).response_preview == "Graz"
    assert refusal(client(stranger).semantic_run, run_id)[0] == 404
    listed = server.client(reader).get("/semantic/runs", params={"user_id": "ann"}).json()["runs"]
    assert listed[-1]["run_id"] == run_id
    ann.delete(memory.memory_id)
    assert refusal(ann.semantic_run, run_id)[0] == 404

    artifact_id = ann.create_artifact_draft({"name": "ours"}).artifact_id
    assert client(reader).get_artifact(artifact_id).name == "ours" and client(stranger).list_artifacts() == []
    for token, status in (reader, 403), (stranger, 404):
        assert refusal(client(token).approve_artifact, artifact_id, approved_by="x")[0] == status
        assert refusal(client(token).deprecate_artifact, artifact_id, deprecated_by="x")[0] == status


def test_an_approved_artifact_governs_until_it_is_deprecated(seocho, scripted):
    def managed():
        return sorted(seocho.semantic("What does Alex manage?").response.split(", "))

    def is_prompted():
        seocho.add(f"Nothing happened on day {len(scripted.prompts['claims'])}.")
        return "a customer's contract" in scripted.prompts["claims"][-1]

    seocho.add(ALEX)
    seocho.add(BUSAN)
    sent = Ontology.from_dict(RETAIL).to_semantic_artifact_draft(name="retail")
    draft = seocho.create_artifact_draft(sent)
    assert (draft.status, draft.approved_at, draft.source_summary) == ("draft", None, sent.source_summary)
    assert seocho.get_artifact(draft.artifact_id) == draft and draft.ontology_candidate == sent.ontology_candidate
    assert managed() == ["Busan outlet"] and not is_prompted()

    approved = seocho.approve_artifact(draft.artifact_id, approved_by="ops", approval_note="fine")
    assert (approved.status, approved.approved_by, approved.approval_note) == ("approved", "ops", "fine")
    assert managed() == ["Busan outlet", "Seoul retail account"] and is_prompted()
    by_alias = seocho.semantic("Who shepherds the Busan outlet?")
    assert by_alias.response == "Alex" and by_alias.ontology_context_mismatch["mismatch"]
    assert [it.name for it in seocho.list_artifacts(status="approved")] == ["retail"]
    assert seocho.list_artifacts(status="draft") == []

    deprecated = seocho.deprecate_artifact(draft.artifact_id, deprecated_by="ops", deprecation_note="over")
    assert (deprecated.status, deprecated.deprecation_note) == ("deprecated", "over")
    assert deprecated.source_summary["beliefd_notes"] == ["manages is no longer declared"]
    assert managed() == ["Busan outlet"] and not is_prompted()
    assert refusal(seocho.approve_artifact, draft.artifact_id, approved_by="ops")[0] == 409


def test_an_unfit_artifact_stays_a_draft_and_a_file_gives_seochos_candidates(server, seocho):
    circular = {"classes": [{"name": "A", "broader": ["B"]}, {"name": "B", "broader": ["A"]}]}
    unfit = seocho.create_artifact_draft({"ontology_candidate": circular, "database": "other"}).artifact_id
    status, detail = refusal(seocho.approve_artifact, unfit, approved_by="ops")
    assert status == 422 and "does not fit default/other" in detail and seocho.get_artifact(unfit).status == "draft"
    assert (
        "classes[0].name"
        in refusal(seocho.create_artifact_draft, {"ontology_candidate": {"classes": [{"name": 1}]}})[1]
    )

    path = Path(__file__).parents[2] / "docs" / "ontologies" / "support.yaml"
    ours = seocho.get_artifact(server.command("artifact", "draft", str(path))[0]["id"])
    theirs = Ontology.load(path).to_semantic_artifact_draft()
    for part in "ontology_candidate", "shacl_candidate", "vocabulary_candidate":
        assert getattr(ours, part) == getattr(theirs, part)
