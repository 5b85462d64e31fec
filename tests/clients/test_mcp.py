"""The official MCP client, on both transports."""

import asyncio
import os

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from serving import token_settings

WRITER, READER, STRANGER = "w" * 16, "r" * 16, "s" * 16
TOKENS = token_settings({WRITER: ("acme", "write"), READER: ("acme", "read"), STRANGER: ("other", "write")})


def over_http(server, token, query="", mode="auto"):
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, verify=False)
    return Client(streamable_http_client(f"{server.url}/mcp{query}", http_client=http), mode=mode)


def talk(client, *calls):
    """The tools on offer, and the result of each call."""

    async def run():
        async with client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            return tools, [await client.call_tool(name, arguments) for name, arguments in calls]

    return asyncio.run(run())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_each_tool_does_its_work(transport, mode, serve, model, tmp_path):
    if transport == "http":
        client = over_http(serve(**TOKENS), WRITER, mode=mode)
    else:
        llm = {"BELIEFD_LLM__BASE_URL": model.url, "BELIEFD_LLM__MODEL": "mock"}
        command = StdioServerParameters(command=os.environ["BELIEFD"], args=["serve", "--stdio"], env=llm, cwd=tmp_path)
        client = Client(command, mode=mode)
    u1 = {"subject": "u1"}
    tools, (_, moved, recalled, briefing, why, vague, erased, after, wiped) = talk(
        client,
        ("remember", u1 | {"text": "I live in Porto.", "time": "2021-03-01T10:00:00Z"}),
        ("remember", u1 | {"text": "I live in Graz.", "id": "m2"}),
        ("recall", u1 | {"query": "Where do they live?"}),
        ("passport", u1),
        ("why", u1 | {"key": "lives_in"}),
        ("forget", u1),
        ("forget", u1 | {"record": "m2"}),
        ("passport", u1),
        ("forget", u1 | {"everything": True}),
    )
    assert list(tools) == ["remember", "recall", "passport", "why", "forget"]
    assert tools["forget"].annotations.destructive_hint and tools["recall"].annotations.read_only_hint
    changes = moved.structured_content["changes"]
    assert (changes["added"][0]["value"], changes["replaced"][0]["value"]) == ("Graz", "Porto")
    assert "Graz" in recalled.structured_content["memories"][0]["text"] and "Graz" in recalled.content[0].text
    assert "Graz" in briefing.content[0].text
    verdicts = [(claim["value"], claim["verdict"]) for claim in why.structured_content["claims"]]
    assert verdicts == [("Porto", "outranked"), ("Graz", "believed")]
    assert vague.is_error and "everything" in vague.content[0].text
    assert erased.structured_content == wiped.structured_content == {"erased": 1}
    assert "Porto" in after.content[0].text and "Graz" not in after.content[0].text


def test_tools_keep_to_the_tokens_workspace_and_rights(serve):
    server, u1 = serve(**TOKENS), {"subject": "u1"}
    talk(over_http(server, WRITER), ("remember", u1 | {"text": "I live in Graz."}))
    reads = [("recall", u1 | {"query": "live"}), ("passport", u1), ("why", u1 | {"key": "lives_in"})]
    writes = [("forget", u1 | {"everything": True}), ("remember", u1 | {"text": "I live in Oslo."})]

    _, results = talk(over_http(server, STRANGER), *reads, *writes)
    assert not any(result.is_error or "Graz" in result.content[0].text for result in results)
    tools, results = talk(over_http(server, READER), *writes, *reads)
    assert list(tools) == ["recall", "passport", "why"]
    assert all(result.is_error and "only read" in result.content[0].text for result in results[:2])
    assert all("Graz" in result.content[0].text and "Oslo" not in result.content[0].text for result in results[2:])
    assert server.http.post("/mcp", json={}).status_code == 401
    assert server.client(STRANGER).post("/mcp?workspace=acme", json={}).status_code == 403


def test_tools_that_are_tied_to_a_subject_reach_no_other(serve):
    server = serve(**TOKENS)
    calls = ("remember", {"text": "I live in Graz."}), ("passport", {"subject": "u2"}), ("remember", {"text": " "})
    tools, (stored, other, empty) = talk(over_http(server, WRITER, "?subject=u1"), *calls)
    assert not any("subject" in tool.input_schema["properties"] for tool in tools.values())
    assert stored.structured_content["changes"]["added"][0]["subject"] == "u1"
    assert other.is_error and empty.is_error
