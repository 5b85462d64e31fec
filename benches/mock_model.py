"""An OpenAI-compatible server on loopback that reads workload.py's sentences perfectly.

It answers beliefd's prompts and the peers'. Like a real model it has a limited number
of slots, takes longer for a longer reply, and writes out every field that the schema requires.

    GET  /stats      calls, characters in and out, peak calls in flight, slot-seconds used
    POST /control    any option below as JSON, {"status": 503} for example; {"reset": true} zeroes the stats
"""

import argparse
import asyncio
import json
import re
import time
import zlib
from collections import Counter
from contextlib import suppress
from typing import Any

import peer_replies
import workload

Json = dict[str, Any]
CHARS_PER_TOKEN = 4
DIMENSIONS = 384


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def numbered_records(prompt: str) -> list[Json]:
    found = []
    for line in prompt.split("\n"):
        with suppress(ValueError):
            record = json.loads(line)
            if isinstance(record, dict) and isinstance(record.get("n"), int) and "text" in record:
                found.append(record)
    return found


def conform(value: Any, schema: Json, root: Json) -> Any:
    """The shortest form of `value` that the schema allows: required fields get their emptiest value."""
    if "$ref" in schema:
        target = root
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        return conform(value, target, root)
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        forms = [conform(value, b, root) for b in branches if value is None or b.get("type") != "null"]
        return min(forms, key=lambda form: (form is not None, len(compact(form))))
    types = schema.get("type", "null")
    if value is None:
        if "null" in types:
            return None
        empty = {"object": {}, "array": [], "string": "", "boolean": False, "number": 1, "integer": 0}
        value = schema["enum"][0] if "enum" in schema else empty[types if isinstance(types, str) else types[0]]
    if isinstance(value, list):
        return [conform(item, schema.get("items", {}), root) for item in value]
    if isinstance(value, dict):
        fields = dict.fromkeys([*value, *schema.get("required", [])])
        return {f: conform(value.get(f), schema.get("properties", {}).get(f, {}), root) for f in fields}
    return value


def embedding(text: str) -> list[float]:
    words = {zlib.crc32(word.encode()) for word in re.findall(r"\w+", text.lower())} or {0}
    places = {(word >> shift) % DIMENSIONS for word in words for shift in (0, 9, 18)}
    return [len(places) ** -0.5 if i in places else 0.0 for i in range(DIMENSIONS)]


class Model:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.slots = asyncio.Semaphore(options.slots)
        self.in_flight = 0
        self.stats: dict[str, float] = Counter()  # type: ignore[assignment]

    def reply(self, request: Json) -> str:
        prompt = text_of([m for m in request["messages"] if m["role"] == "user"][-1])
        wanted = request.get("response_format") or {}
        declared = wanted.get("json_schema", {})
        if records := numbered_records(prompt):
            self.stats["records_read"] += len(records)
            answer: Json = {"claims": [{"n": r["n"], **c} for r in records for c in workload.claims(r["text"])]}
        elif wanted:
            answer = peer_replies.answer(declared.get("name", ""), prompt) or {"claims": []}
        else:
            return prompt[-500:]
        schema = declared.get("schema", {})
        return compact(conform(answer, schema, schema))

    async def chat(self, request: Json) -> tuple[int, Json]:
        options, start = self.options, time.perf_counter()
        prompt = "".join(map(text_of, request["messages"]))
        status = 400 if options.fail_on and options.fail_on in prompt else options.status
        if options.throttle and self.slots.locked():
            status = 429
        if status != 200:
            self.stats["refused"] += 1
            return status, {"error": {"message": f"scripted {status}", "type": "mock", "code": None}}

        for text in options.watch:
            self.stats[f"prompts with {text}"] += text in prompt
        content = self.reply(request)
        sent = len(prompt) + len(compact(request.get("response_format") or ""))
        tokens = {"prompt_tokens": sent // CHARS_PER_TOKEN, "completion_tokens": len(content) // CHARS_PER_TOKEN}
        seconds = options.latency + tokens["completion_tokens"] * options.token_latency
        for name, amount in ("calls", 1), ("input_chars", sent), ("output_chars", len(content)):
            self.stats[name] += amount
        async with self.slots:
            self.in_flight += 1
            self.stats["peak_in_flight"] = max(self.stats["peak_in_flight"], self.in_flight)
            await asyncio.sleep(seconds)
            self.stats["slot_seconds"] += seconds
            self.in_flight -= 1
        if options.announce:
            texts = [record["text"] for record in numbered_records(text_of(request["messages"][-1]))]
            print(compact({"texts": texts, "seconds": time.perf_counter() - start}) + "\n", end="", flush=True)
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": content}}
        usage = tokens | {"total_tokens": sum(tokens.values())}
        return 200, {"id": "mock", "object": "chat.completion", "model": "mock", "choices": [choice], "usage": usage}

    async def route(self, path: str, request: Json) -> tuple[int, Json]:
        if path.endswith("/chat/completions"):
            return await self.chat(request)
        if path.endswith("/embeddings"):
            self.stats["embedding_calls"] += 1
            texts = [request["input"]] if isinstance(request["input"], str) else request["input"]
            data = [{"object": "embedding", "index": i, "embedding": embedding(t)} for i, t in enumerate(texts)]
            return 200, {"object": "list", "model": "mock", "data": data}
        if path.endswith("/models"):
            return 200, {"object": "list", "data": [{"id": "mock", "object": "model"}]}
        if path == "/control":
            if request.pop("reset", False):
                self.stats.clear()
            if "slots" in request:
                self.slots = asyncio.Semaphore(request["slots"])
            vars(self.options).update(request)
        return (200, self.stats) if path in ("/control", "/stats") else (404, {"error": {"message": path}})

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
                length = re.search(r"^content-length: *(\d+)", head, re.IGNORECASE | re.MULTILINE)
                body = await reader.readexactly(int(length[1])) if length else b""
                status, answer = await self.route(head.split()[1].split("?")[0], json.loads(body or "{}"))
                data = compact(answer).encode()
                wait = "retry-after: 1\r\n" if status == 429 else ""
                head = f"HTTP/1.1 {status} -\r\ncontent-type: application/json\r\ncontent-length: {len(data)}\r\n"
                writer.write(f"{head}{wait}\r\n".encode() + data)
                await writer.drain()
        writer.close()


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, default=0, help="any free one by default; the base URL is printed")
    parser.add_argument("--latency", type=float, default=0, help="seconds a call")
    parser.add_argument("--token-latency", type=float, default=0, help="further seconds an output token")
    parser.add_argument("--slots", type=int, default=4096, help="calls served at once; the rest wait")
    parser.add_argument("--throttle", action="store_true", help="answer 429 instead of waiting for a slot")
    parser.add_argument("--status", type=int, default=200, help="answer every call with this status")
    parser.add_argument("--fail-on", help="answer 400 to any prompt that holds this text")
    parser.add_argument("--watch", nargs="*", default=[], help="count the answered prompts that hold each text")
    parser.add_argument("--announce", action="store_true", help="print each answered call's records and seconds")
    options = parser.parse_args()
    server = await asyncio.start_server(Model(options).serve, "127.0.0.1", options.port, backlog=4096)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
