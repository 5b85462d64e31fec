"""What agent designs, policies and bundles change for SEOCHO's client."""

import json
import os
import uuid

import pytest
from scripted import ALEX, WHO
from seocho import AgentConfig, Seocho
from seocho.agent_design import load_agent_design_spec
from seocho.ontology import Ontology
from seocho.runtime_bundle import (
    RuntimeBundle,
    assert_bundle_hash_stable,
    create_client_from_runtime_bundle,
)
from seocho.store.graph import Neo4jGraphStore
from seocho.store.llm import OpenAIBackend
from serving import refusal, token_settings

UNANSWERABLE = "Who audits the Seoul retail account?"
DOMAIN_ONLY = "only what belongs to the domain"


def ontology(name, description):
    nodes = {"Person": {}, "Account": {"description": description}}
    relationships = {"MANAGES": {"source": "Person", "target": "Account"}}
    return Ontology.from_dict({"graph_type": name, "nodes": nodes, "relationships": relationships})


@pytest.fixture
def design(tmp_path):
    def write(pattern, more=""):
        path = tmp_path / "design.yaml"
        path.write_text(f"name: desk\npattern: {pattern}\nontology: {{profile: desk}}\ntools: [filings]\n{more}")
        assert load_agent_design_spec(path).pattern == pattern
        return f"--agent-design={path}"

    return write


def effects(server, scripted):
    """The repairs that a question gets, whether evidence is shown, what chat asks of the model, and the prompt."""
    seocho = Seocho(base_url=server.url)
    seocho.add(ALEX)
    attempts = seocho.semantic(UNANSWERABLE).semantic_context["reasoning"]["repair_budget"]
    shows_evidence = "Alex manages Seoul retail account" in seocho.semantic(WHO).response
    assert seocho.ask(WHO).startswith("Alex")
    [chat] = {"prose", "step"} & set(scripted.prompts)
    assert ("plan" in scripted.prompts) == (attempts > 1)
    return attempts, shows_evidence, chat, DOMAIN_ONLY in scripted.prompts["claims"][0]


@pytest.mark.parametrize(
    ("pattern", "more", "expected"),
    [
        ("planning_multi_agent", "agent: {routing_policy: thorough}", (3, True, "prose", True)),
        ("reflection_chain", "agent: {repair_budget: 4}", (4, True, "step", True)),
        ("memory_tool_use", "", (2, False, "step", False)),
    ],
)
def test_each_pattern_changes_a_budget_a_route_and_a_prompt(serve, scripted, design, pattern, more, expected):
    server = serve(design(pattern, more), **scripted.settings)
    assert effects(server, scripted) == expected
    assert "no meaning here: ontology.profile, tools" in server.log.read_text()


@pytest.mark.parametrize(
    ("policy", "usual", "asked_for"), [(None, 0, 2), ("fast", 0, 0), ("balanced", 0, 1), ("thorough", 3, 3)]
)
def test_a_policy_sets_the_effort(serve, scripted, policy, usual, asked_for):
    server = serve(*(["--policy", policy] if policy else []), **scripted.settings)
    assert effects(server, scripted) == (usual, policy == "thorough", "prose", False)
    assert Seocho(base_url=server.url).semantic(WHO, reasoning_mode=True).strategy.repair_budget == asked_for


def test_a_supervisor_stores_statements_and_answers_questions(serve, scripted, design):
    writer, reader = "w" * 16, "r" * 16
    tokens = token_settings({writer: ("default", "write"), reader: ("default", "read")})
    server = serve(design("planning_multi_agent"), agent__answer_style="concise", **scripted.settings, **tokens)
    own, read_only = (Seocho(base_url=server.url.replace("//", f"//x:{it}@"), user_id="ann") for it in (writer, reader))
    assert refusal(read_only.chat, ALEX)[0] == 403
    assert refusal(own.chat, ALEX, databases=["one", "two"])[0] == 422
    told = own.chat(ALEX)
    stored = own.get(told.memory_hits[0]["memory_id"])
    assert (told.semantic_context["route"], stored.content, stored.user_id) == ("ingest", ALEX, "ann")
    asked = read_only.chat(WHO)
    assert (asked.semantic_context["route"], asked.assistant_message) == ("answer", "Alex")
    assert server.command("status")[0]["stored"] == 1

    both = f"{ALEX} {WHO}"
    unstored = read_only.chat(both, user_id="bea")
    assert unstored.assistant_message.startswith("Nothing was stored: this token may only read.\nI don't know")
    mixed = own.chat(both, user_id="bea")
    assert (mixed.semantic_context["route"], mixed.assistant_message) == ("ingest_and_answer", "Noted.\nAlex")
    assert own.get(mixed.memory_hits[0]["memory_id"]).content == both
    assert server.command("status")[0]["stored"] == 2


def test_a_bundle_from_seocho_is_served_and_seocho_runs_ours(serve, scripted, tmp_path, monkeypatch):
    url, user, password = (os.environ[f"NEO4J_{name}"] for name in ("URL", "USER", "PASSWORD"))
    workspace, theirs, ours = f"w{uuid.uuid4().hex}", tmp_path / "theirs.json", tmp_path / "ours.json"
    local = Seocho(
        ontology=ontology("retail", "a shop's contract"),
        graph_store=Neo4jGraphStore(url, user, password),
        llm=OpenAIBackend(model="scripted", api_key="sk-hunter2", base_url=scripted.url),
        workspace_id=workspace,
        agent_config=AgentConfig(answer_style="table", extraction_strategy="domain"),
    )
    local.register_ontology("banks", ontology("banking", "a bank's ledger"))
    local.export_runtime_bundle(str(theirs))
    local.close()

    secrets = {"NEO4J_PASSWORD": password, "OPENAI_API_KEY": "sk-hunter2"}
    server = serve("--bundle", str(theirs), rules=True, store__label_prefix="ServeTest", variables=secrets)
    seocho = Seocho(base_url=server.url, workspace_id=workspace)
    assert [seocho.add(ALEX, database=name).database for name in (None, "banks")] == ["neo4j", "banks"]
    retail, banking = scripted.prompts["claims"]
    assert "a shop's contract" in retail and "a bank's ledger" in banking and DOMAIN_ONLY in retail
    assert [(graph.graph_id, graph.ontology_id) for graph in seocho.graphs()] == [
        ("banks", "banking"),
        ("neo4j", "retail"),
    ]
    assert "| Alex | manages | Seoul retail account |" in seocho.semantic(WHO, databases=["neo4j"]).response

    ours.write_text(json.dumps(server.command("bundle", "export", "--bundle", str(theirs))[0]))
    assert "hunter2" not in ours.read_text() and f'"{password}"' not in ours.read_text().replace(f'"{user}"', "")
    assert_bundle_hash_stable(RuntimeBundle.load(ours))
    monkeypatch.setenv("NEO4J_PASSWORD", password)
    again = create_client_from_runtime_bundle(ours)
    assert (again.workspace_id, again.agent_config.answer_style, again.llm.model) == (workspace, "table", "scripted")
    assert again.ontology.to_dict() == local.ontology.to_dict() and again.get_ontology("banks").name == "banking"
    again.close()
