"""Holds real replies and events to proto/openapi.json."""

import functools
import json
import re
from pathlib import Path

import jsonschema

SOURCE = Path(__file__).parents[2]
DOCUMENT = json.loads((SOURCE / "proto/openapi.json").read_text())
ERROR = "#/components/responses/Error"
METHODS = ("get", "post", "put", "patch", "delete")


def operations():
    """Every (method, path, description), those with fewer parameters first."""
    for path in sorted(DOCUMENT["paths"], key=lambda path: path.count("{")):
        for method, operation in DOCUMENT["paths"][path].items():
            if method in METHODS:
                yield method.upper(), path, operation


def resolve(reference):
    return functools.reduce(dict.get, reference.split("/")[1:], DOCUMENT)


def check(schema, value):
    rooted = schema | {"components": DOCUMENT["components"]}
    jsonschema.Draft202012Validator(rooted).validate(value)


def responses(method, target):
    for known, path, operation in operations():
        if known == method and re.fullmatch(re.sub("{.*?}", "[^/]+", path), target.split("?")[0]):
            return operation["responses"]
    return {"default": resolve(ERROR)}


def check_reply(method, target, status, body):
    described = responses(method, target)
    response = described.get(str(status)) or (status >= 400 and described.get("default"))
    assert response, f"openapi.json has no {status} for {method} {target}"
    if "$ref" in response:
        response = resolve(response["$ref"])
    if "content" in response:
        check(response["content"]["application/json"]["schema"], body)
    else:
        assert body is None


def check_event(event):
    check({"$ref": "#/components/schemas/Event"}, event)
