"""The ontology commands agree with seocho, and pySHACL understands the Turtle.

BELIEFD is the binary's path.
"""

import itertools
import json
import os
import subprocess
from pathlib import Path
from typing import Any

import pyshacl
import pytest
import yaml
from seocho.ontology import Ontology
from seocho.ontology.governance import check_ontology, diff_ontologies

EXAMPLES = Path(__file__).parents[2] / "docs" / "ontologies"
FILES = sorted(EXAMPLES.iterdir())

each_file = pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
each_pair = pytest.mark.parametrize(
    ("left", "right"), list(itertools.product(FILES, FILES)), ids=lambda file: file.name
)


def run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = [os.environ["BELIEFD"], "ontology", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60, check=False)


def output(*arguments: str | Path) -> str:
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def counted(report: dict[str, Any], *lists: str) -> dict[str, Any]:
    """Each tool words its findings in its own way."""
    return {name: len(value) if name in lists else value for name, value in report.items()}


def merged_core(ontology: Ontology) -> dict[str, Any]:
    """Without what seocho's union loses: the order of pooled lists, value limits and query hints."""
    document: dict[str, Any] = ontology.to_dict()
    types = [*document["nodes"].values(), *document["relationships"].values()]
    properties = [found for owner in types for found in owner.get("properties", {}).values()]
    lost = ["enum", "range", "cross_source_unique", "degreeHint"]
    lost += [end + hint for end in ("source", "target") for hint in ("Role", "Phrases")]
    for definition in types + properties:
        for name in lost:
            definition.pop(name, None)
        for name in ("aliases", "broader"):
            definition[name] = sorted(definition.get(name, []))
    return document


@each_file
def test_check_agrees(file: Path) -> None:
    ours = json.loads(run("check", file, "--json").stdout)
    theirs = check_ontology(Ontology.load(file)).to_dict()
    del ours["ignored"], theirs["stats"]["hygiene_error_count"], theirs["stats"]["hygiene_warning_count"]
    assert counted(ours, "errors", "warnings") == counted(theirs, "errors", "warnings")


@pytest.mark.parametrize(
    "text",
    [
        "nodes: {}",
        "{graph_model: tree, nodes: {A: {}}}",
        "{nodes: {A: {}}, relationships: {R: {source: B, target: C}}}",
        "{nodes: {A: {}, B: {}}, relationships: {R: {source: A|B}}}",
        "nodes: {A: {broader: [B]}}",
        "nodes: {A: {broader: [A]}}",
        "nodes: {Bank Account: {}}",
    ],
)
def test_check_finds_the_same_errors(text: str, tmp_path: Path) -> None:
    file = tmp_path / "broken.yaml"
    file.write_text(text)
    result = run("check", file, "--json")
    assert result.returncode == 1
    assert len(json.loads(result.stdout)["errors"]) == len(check_ontology(Ontology.load(file)).errors)


@each_file
def test_seocho_reads_the_yaml_export_as_the_original(file: Path) -> None:
    exported = Ontology.from_dict(yaml.safe_load(output("export", file, "--format", "yaml")))
    assert exported.to_dict() == Ontology.load(file).to_dict()


@each_file
def test_seocho_reads_the_jsonld_export_as_its_own(file: Path) -> None:
    exported = Ontology.from_jsonld_dict(json.loads(output("export", file, "--format", "jsonld")))
    assert exported.to_jsonld() == Ontology.load(file).to_jsonld()


@each_file
def test_shacl_agrees(file: Path) -> None:
    assert json.loads(output("export", file, "--format", "shacl")) == Ontology.load(file).to_shacl()


@each_pair
def test_diff_agrees(left: Path, right: Path) -> None:
    ours = json.loads(output("diff", left, right, "--json"))
    metadata = ours["changes"]["metadata"]
    metadata["changed"] = [name for name in metadata["changed"] if name not in ("validation", "instructions")]
    theirs = diff_ontologies(Ontology.load(left), Ontology.load(right)).to_dict()
    assert counted(ours, "migration_warnings") == counted(theirs, "migration_warnings")


@each_pair
@pytest.mark.parametrize("strategy", ["union", "left_wins", "right_wins", "strict"])
def test_merge_agrees(left: Path, right: Path, strategy: str) -> None:
    arguments = ("merge", left, right, "--strategy", strategy, "--format", "yaml")
    try:
        theirs = Ontology.load(left).merge(Ontology.load(right), strategy=strategy)
    except ValueError:
        result = run(*arguments)
        assert result.returncode != 0
        assert "on the left" in result.stderr
    else:
        assert merged_core(Ontology.from_dict(yaml.safe_load(output(*arguments)))) == merged_core(theirs)


def conforms(file: Path, triples: str) -> bool:
    shapes = output("export", file, "--format", "turtle")
    data = f"@prefix : <https://seocho.dev/ontology/> .\n{triples} .\n"
    verdict, _, _ = pyshacl.validate(
        data, shacl_graph=shapes, data_graph_format="turtle", shacl_graph_format="turtle", meta_shacl=True
    )
    return bool(verdict)


@each_file
def test_the_turtle_is_valid_shacl_that_misses_a_unique_property(file: Path) -> None:
    label = next(label for label, node in Ontology.load(file).nodes.items() if node.unique_properties)
    assert conforms(file, ":x a :Unrelated")
    assert not conforms(file, f":x a :{label}")


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        (':plan "team" ; :seats 12 ; :MANAGED_BY :a', True),
        (':plan "gold"', False),
        (":seats 0", False),
        (':seats "12"', False),
        (":MANAGED_BY :a, :b", False),
    ],
)
def test_pyshacl_enforces_each_constraint(statements: str, expected: bool) -> None:
    assert conforms(EXAMPLES / "support.yaml", f':x a :Customer ; :name "Quorra" ; {statements}') == expected
