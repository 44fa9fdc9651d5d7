#!/usr/bin/env python3
"""Hold the JSON Schemas to a validator, to the example files and to what rackwise reads and writes.

usage: schemas.py RACKWISE_BINARY      (needs the `jsonschema` package)
"""
import json
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jsonschema import Draft7Validator

ROOT = Path(__file__).resolve().parent.parent
Schema = dict[str, Any]
Finding = tuple[str, list[str]]


def every_key(schema: Schema) -> Any:
    """A value with every key of the schema, each at its default or its example."""
    if "default" in schema:
        return schema["default"]
    if choices := schema.get("examples") or schema.get("enum"):
        return choices[0]
    if "anyOf" in schema:
        return every_key(schema["anyOf"][0])
    if "oneOf" in schema:
        return {key: "rack.map" for key in schema["oneOf"][0]["required"]}
    if "properties" in schema:
        keys = schema["properties"].items()
        return {key: every_key(inner) for key, inner in keys if "favored" not in key}
    if schema["type"] == "object":
        return {"6700": every_key(schema["additionalProperties"])}
    if schema["type"] == "array":
        return [every_key(schema["items"])]
    return "x" if schema["type"] == "string" else 1


def as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(assignments(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return json.dumps(value)


def assignments(table: dict[str, Any]) -> list[str]:
    return [f"{json.dumps(key)} = {as_toml(value)}" for key, value in table.items()]


def closed(schema: Any) -> Any:
    """The same schema, with unknown keys refused in every table."""
    if not isinstance(schema, dict):
        return schema
    shut = {"additionalProperties": False} if "properties" in schema else {}
    return shut | {key: closed(inner) for key, inner in schema.items()}


def faults(schema: Schema, value: Any) -> list[str]:
    errors = Draft7Validator(schema).iter_errors(value)
    return [f"{error.json_path}: {error.message[:200]}" for error in errors]


def findings(binary: Path, scratch: Path) -> Iterator[Finding]:
    def run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run([binary, *arguments], cwd=scratch, capture_output=True, text=True)

    def load(path: Path) -> Any:
        return (json if path.suffix == ".json" else tomllib).loads(path.read_text())

    run("schema", "--out", "schemas").check_returncode()
    schemas = {path.name.split(".")[0]: load(path) for path in (scratch / "schemas").iterdir()}
    for kind, schema in sorted(schemas.items()):
        yield f"the {kind} schema is draft 7", faults(Draft7Validator.META_SCHEMA, schema)

    for kind, folder in (("cluster", "racks"), ("topology", "topologies"), ("workload", "workloads")):
        for path in sorted((ROOT / folder).glob("*.toml")):
            yield f"{folder}/{path.name} fits its schema", faults(schemas[kind], load(path))

    (scratch / "rack.map").write_text("n01 /r02\n")
    for kind in ("cluster", "topology", "state", "agent"):
        value = every_key(schemas[kind])
        yield f"every {kind} key fits its schema", faults(schemas[kind], value)
        is_refused = faults(schemas[kind], value | {"typo": 1})
        yield f"an unknown {kind} key does not", [] if is_refused else ["it was accepted"]
        if kind != "agent":
            (scratch / "full.toml").write_text("\n".join(assignments(value)))
            read = run("validate", "full.toml")
            yield f"every {kind} key is read", [read.stderr] if read.returncode else []

    inputs = ("--cluster", ROOT / "racks/example.toml", ROOT / "topologies")
    outputs = ("--out", "placement.json", "--plan", "plan.json", "--state-out", "state.toml")
    (scratch / "idle.json").write_text('{"topologies": []}')
    run("schedule", *inputs, *outputs, "--from", "idle.json", "--effort", "fast").check_returncode()
    token = ("deploy", "--role", "operator", "--owner", "web", "--tokens", "tokens.toml")
    run("token", "add", *token).check_returncode()
    # A plan may gain fields, but the schema must know all that are written today.
    schemas["plan"] = closed(schemas["plan"])
    for name in ("placement.json", "plan.json", "state.toml", "tokens.toml"):
        path = scratch / name
        yield f"a written {name} fits its schema", faults(schemas[path.stem], load(path))


def main(binary: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        found = list(findings(binary, Path(scratch)))
    for title, wrong in found:
        print("FAIL" if wrong else "ok  ", title, *(f"\n       {each}" for each in wrong))
    sys.exit(any(wrong for _, wrong in found))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
