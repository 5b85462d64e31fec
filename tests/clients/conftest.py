"""Runs the binary that BELIEFD names, as scripts/test sets it."""

import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from scripted import RETAIL, ScriptedModel
from serving import Model, Server


def pytest_configure() -> None:
    binary = Path(os.environ.get("BELIEFD", ""))
    if not binary.is_file():
        raise pytest.UsageError("BELIEFD must name the built binary; scripts/test sets it")
    os.environ["BELIEFD"] = str(binary.resolve())


@pytest.fixture
def beliefd(tmp_path: Path) -> Callable[..., str]:
    """Gives a command's output. It runs in an empty folder, with no setting from the environment."""

    def run(*arguments: str, stdin: str = "") -> str:
        command = [os.environ["BELIEFD"], *arguments]
        result = subprocess.run(
            command, input=stdin, cwd=tmp_path, env={}, capture_output=True, encoding="utf-8", timeout=60, check=False
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture(scope="session")
def running_model() -> Iterator[Model]:
    model = Model()
    yield model
    model.process.kill()
    model.process.wait()


@pytest.fixture
def model(running_model: Model) -> Model:
    running_model.control(reset=True, status=200, latency=0, fail_on=None, watch=[])
    return running_model


@pytest.fixture
def scripted() -> Iterator[ScriptedModel]:
    model = ScriptedModel(RETAIL)
    yield model
    model.close()


@pytest.fixture
def serve(tmp_path: Path, model: Model) -> Iterator[Callable[..., Server]]:
    """Starts `beliefd serve` with these flags and settings. With `rules=True` it has no model."""
    servers: list[Server] = []

    def start(*arguments: str, rules: bool = False, **settings: Any) -> Server:
        llm = {} if rules else {"llm__base_url": model.url, "llm__model": "mock"}
        servers.append(Server(tmp_path, tmp_path / f"serve-{len(servers)}.log", arguments, llm | settings))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
    for server in servers:
        assert "panicked" not in server.log.read_text()


@pytest.fixture
def server(serve: Callable[..., Server]) -> Server:
    """With the scripted model, and no tokens."""
    return serve()


@pytest.fixture(params=["sqlite", "neo4j"])
def store(request: pytest.FixtureRequest) -> dict[str, str]:
    """Its settings. A label prefix keeps a test's pending records from other tests' servers."""
    if request.param == "sqlite":
        return {}
    login = {f"store__{name}": os.environ[f"NEO4J_{name.upper()}"] for name in ("url", "user", "password")}
    return login | {"store__label_prefix": "ServeTest"}
