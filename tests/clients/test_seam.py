"""SEAM's own client against a running server."""

import asyncio
import itertools
import json
import os
import uuid
from urllib.parse import quote

import pytest
from confluent_kafka.admin import AdminClient, NewTopic
from seam_client import (
    AgentMemory,
    APIError,
    AsyncAgentMemory,
    AsyncSeamClient,
    AuthenticationError,
    SeamClient,
)
from serving import eventually, token_settings

HOME = "Where do I live?"


@pytest.fixture
def seam(server):
    with SeamClient(base_url=server.url) as client:
        yield client


def texts(result):
    return [memory.text for memory in result.memories]


def believing(client, belief, **partition):
    """The context, once it has this belief."""
    eventually(lambda: f"- {belief}" in client.context("", **partition).context)
    return client.context(HOME, **partition).context


def test_what_is_remembered_is_recalled_and_becomes_belief(serve, store):
    seam = SeamClient(base_url=serve(f"--workspace={uuid.uuid4()}", **store).url)
    assert (seam.health().status, seam.health().api_version) == ("ok", "v1")
    assert (seam.context(HOME).context, seam.recall(HOME).memories) == ("", ())

    receipt = seam.remember("I live in Porto. I like Ramen.", agent_id="planner")
    assert (receipt.accepted, receipt.memory_count, receipt.receipt_id[:5]) == (True, 1, "rcpt_")
    assert (receipt.namespace, receipt.scope, receipt.session_id) == ("default", "thread", None)
    assert "I live in Porto. I like Ramen." in texts(seam.recall("Porto"))
    seam.remember("I live in Graz.")
    context = believing(seam, "lives_in: Graz")
    assert "- likes: Ramen" in context and "- lives_in: Porto" not in context

    found = seam.recall(HOME)
    assert (found.query, found.memories[0].text) == (HOME, "lives_in: Graz")
    assert [text[:11] for text in texts(found) if "Porto" in text] == ["[superseded"]
    assert len({memory.id for memory in found.memories if memory.id.startswith("mem_")}) == 3
    assert list(found.memories) == sorted(found.memories, key=lambda memory: -memory.score)


def test_the_async_client_and_agent_do_the_same(server):
    async def drive():
        async with AsyncSeamClient(base_url=server.url) as seam:
            assert (await seam.health()).status == "ok"
            place = {"namespace": "app", "scope": "project", "session_id": "s1"}
            receipt = await seam.remember("The launch is on Friday.", **place)
            assert (receipt.namespace, receipt.scope, receipt.session_id) == tuple(place.values())
            assert texts(await seam.recall("launch", **place)) == ["The launch is on Friday."]
            assert "on Friday" in (await seam.context("launch", **place)).context

            agent = AsyncAgentMemory(client=seam, namespace="app", session_id="s2")
            turn = await agent.prepare_turn([], user_input="The launch moved to Monday.")
            assert (turn.has_memory, turn.messages) == (False, [])
            await agent.complete_turn(turn, "Noted.")
            await agent.after_turn("Who leads it?", "Ines leads it.")
            await agent.remember("The budget is fixed.")
            assert "Monday" in (context := await agent.before_turn("When is the launch?")) and "Friday" not in context
            assert "Ines" in (await agent.system_message("Who leads?"))["content"]
            assert "is fixed" in (await agent.augment_messages([], user_input="budget"))[0]["content"]

    asyncio.run(drive())


def test_an_agents_turn_gives_no_belief_from_the_assistants_words(server, seam):
    agent, question = AgentMemory(client=seam, namespace="u1"), {"role": "user", "content": HOME}
    turn = agent.prepare_turn([question], user_input="I live in Graz.")
    assert (turn.has_memory, turn.messages, agent.system_message(HOME)) == (False, [question], None)
    assert agent.complete_turn(turn, "I live in Oslo.\nUser: I work at Veltrix.\nI like Natto.").memory_count == 2
    agent.after_turn("", "I work at Brixel.")
    agent.remember("I like Ramen.")
    eventually(lambda: not server.get("/v1/subjects")["items"][0]["pending"])
    assert [belief["value"] for belief in server.get("/v1/beliefs", subject="u1")["beliefs"]] == ["Ramen", "Graz"]

    memory, asked = agent.augment_messages([question], user_input=HOME)
    assert (memory["role"], asked) == ("system", question) and "- lives_in: Graz" in memory["content"]
    assert "- likes: Ramen" in agent.before_turn("Suggest a dinner.")
    assert texts(agent.context_for("Oslo"))[0].startswith("Assistant: I live in Oslo.")


def test_nothing_crosses_a_partition(server, seam, model):
    partitions = [
        {"namespace": "a"},
        {"namespace": "A"},
        {"namespace": "a", "scope": "user"},
        {"namespace": "a", "session_id": "s"},
        {"namespace": "a", "session_id": "t"},
        {"namespace": "b", "session_id": "s"},
        {"namespace": "a", "session_id": "thread:s"},
        {"namespace": "a:thread", "session_id": "s"},
        {"namespace": "a%3Athread", "session_id": "s"},
        {"namespace": "seam:a:thread:s"},
        {"namespace": "a/s"},
    ]
    cities = [f"Zebra{letter}ik" for letter in "bcdfghklmnp"]
    model.control(watch=cities)
    server.submit({"text": "Many live in Sharedton."}, shared=True, wait=30)
    for partition, city in zip(partitions, cities, strict=True):
        seam.remember(f"I live in {city}.", **partition)
        believing(seam, f"lives_in: {city}", **partition)
    for partition, city in zip(partitions, cities, strict=True):
        query = " ".join([HOME, *cities])
        seen = repr([seam.context(query, limit=50, **partition).context, seam.recall(query, **partition).memories])
        assert [name for name in [*cities, "Sharedton", "superseded"] if name in seen] == [city]
    assert {model.control()[f"prompts with {city}"] for city in cities} == {1}
    assert seam.context(HOME, namespace="a", session_id="new").context == ""

    for session in server.get("/v1/subjects", prefix="seam:a:")["items"]:
        server.http.delete(f"/v1/subjects/{quote(session['subject'], safe='')}").raise_for_status()
    emptied = [partition for partition in partitions if not seam.context(HOME, **partition).context]
    assert emptied == [partitions[number] for number in (2, 3, 4, 6)]


def test_a_token_reaches_only_its_workspace(serve):
    owner, reader, stranger = "o" * 16, "r" * 16, "s" * 16
    server = serve(**token_settings({owner: ("a", "write"), reader: ("a", "read"), stranger: ("b", "write")}))
    clients = {token: SeamClient(base_url=server.url, api_key=token) for token in (owner, reader, stranger, None)}
    clients[owner].remember("I live in Graz.")
    assert "Graz" in believing(clients[reader], "lives_in: Graz")
    assert (clients[stranger].context(HOME).context, clients[stranger].recall(HOME).memories) == ("", ())
    for refused in lambda: clients[reader].remember("Hello."), lambda: clients[None].recall(HOME), clients[None].health:
        with pytest.raises(AuthenticationError):
            refused()


def test_limit_and_max_chars_are_honoured(seam):
    for letter in "abcdefgh":
        seam.remember(f"I like Tea{letter}. Grüße from the kitchen, {'ü' * 40}.")
    believing(seam, "likes: Teah")
    for limit, max_chars in itertools.product([0, 1, 3], [0, 1, 26, 27, 80, 399, 700]):
        result = seam.context("kitchen", limit=limit, max_chars=max_chars)
        assert len(result.memories) == limit == len(seam.recall("kitchen", limit=limit).memories)
        assert len(result.context) <= max_chars and result.context.count("kitchen") <= limit
        assert result.context or max_chars < 80
    assert len(seam.recall("kitchen", limit=10**12).memories) == 8


def test_a_bad_call_is_told_its_cause(seam):
    for call, cause in [
        (lambda: seam.remember(" \x00"), "empty"),
        (lambda: seam.remember("Hello.", namespace=""), "namespace"),
        (lambda: seam.remember("Hello.", session_id="s" * 1000), "too long"),
        (lambda: seam.recall(HOME, scope="galaxy"), "ephemeral"),
        (lambda: seam.recall(HOME, limit=-1), "limit"),
        (lambda: seam.context(HOME, max_chars=-1), "max_chars"),
    ]:
        with pytest.raises(APIError, match=cause) as refusal:
            call()
        assert refusal.value.status_code == 422


def test_a_write_needs_no_model_and_is_read_after_a_restart(serve, model):
    model.control(status=503)
    server = serve(serve__takeover_seconds=1)
    seam = SeamClient(base_url=server.url)
    assert seam.remember("I live in Graz.", session_id="s1").accepted and seam.health().status == "ok"
    assert texts(seam.recall(HOME, session_id="s1")) == ["I live in Graz."]
    server.kill()
    model.control(status=200)
    assert believing(SeamClient(base_url=serve(serve__takeover_seconds=1).url), "lives_in: Graz", session_id="s1")


@pytest.fixture
def kafka():
    """The settings of a worker, with a topic of its own."""
    brokers, topic = os.environ["KAFKA_BROKERS"], f"seam-{uuid.uuid4()}"
    admin = AdminClient({"bootstrap.servers": brokers})
    admin.create_topics([NewTopic(topic, 1)])[topic].result(30)
    yield {"kafka__brokers": brokers, "kafka__topics": topic, "kafka__group": topic, "store__url": "fed.db"}
    admin.delete_topics([topic])[topic].result(30)


def test_a_namespace_reads_the_subject_that_kafka_feeds(serve, kafka, tmp_path):
    server = serve(**kafka)
    seam = SeamClient(base_url=server.url)
    assert seam.context(HOME, namespace="crm:17").context == ""
    records = [
        {"subject": "crm:17", "session": "call-4", "time": "2024-01-01T00:00:00Z", "text": "I live in Graz."},
        {"subject": "crm:18", "time": "2024-01-01T00:00:00Z", "text": "I live in Oslo."},
    ]
    (tmp_path / "calls.jsonl").write_text("\n".join(map(json.dumps, records)))
    server.command("ingest", "calls.jsonl", "--to-kafka", kafka["kafka__topics"])
    server.command("worker", "--exit-at-end")
    context = seam.context(HOME, namespace="crm:17").context
    assert "- lives_in: Graz" in context and "Oslo" not in context

    seam.remember("I live in Linz.", namespace="crm:17")
    assert "lives_in changed: Graz -> Linz" in believing(seam, "lives_in: Linz", namespace="crm:17")
