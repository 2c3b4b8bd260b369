"""Any other HTTP API, described by a small YAML file."""

import base64
import json
from pathlib import Path
from typing import Any

import yaml

from plainsight.arrays import Pixels
from plainsight.audit.suspects.connection import Connection
from plainsight.audit.suspects.endpoint import Endpoint
from plainsight.audit.suspects.function import digest_of
from plainsight.audit.suspects.options import SuspectOptions
from plainsight.audit.suspects.tokens import PLACEHOLDER
from plainsight.audit.suspects.typed_text import read_text
from plainsight.errors import PlainsightError

PNG, BASE64 = "{png}", "{base64}"
FIELDS: dict[str, Any] = {
    "headers": dict,
    "body": str,
    "json": dict | list,
    "form": dict,
    "answer": str | int,
}
PUBLIC_HEADERS = {"content-type", "accept", "user-agent"}


class Template(Endpoint):
    def __init__(self, url: str, options: SuspectOptions) -> None:
        if options.template is None:
            raise PlainsightError("--protocol template needs --template FILE")
        template = _read(options.template)
        headers = {str(name).lower(): str(text) for name, text in template["headers"].items()}
        # People paste tokens into headers, with or without a word such as "Bearer" before them.
        secrets = [
            text.rpartition(" ")[2] for name, text in headers.items() if name not in PUBLIC_HEADERS
        ]
        placed = PLACEHOLDER in json.dumps(template)
        connection = Connection(url, options, token_placed=placed, secrets=secrets)
        answer = str(template.get("answer", ""))
        super().__init__(connection, options, answer.split(".") if answer else ())
        (self._kind,) = template.keys() & {"body", "json", "form"}
        self._body = template[self._kind]
        self.name += f", request {digest_of([json.dumps(self._body).encode()])}"
        usual = {"content-type": "image/png"} if self._body == PNG else {}
        self._headers = usual | _filled(headers, {PLACEHOLDER: connection.token})

    def query(self, images: Pixels) -> list[str]:
        image = self.png(images[0])
        values = {PLACEHOLDER: self.connection.token, BASE64: base64.b64encode(image).decode()}
        body = _filled(self._body, values)
        request: dict[str, Any]
        if self._kind == "form":
            request = {
                "data": {name: text for name, text in body.items() if text != PNG},
                "files": {name: ("query.png", image) for name, text in body.items() if text == PNG},
            }
        elif self._kind == "json":
            request = {"json": body}
        else:
            request = {"content": image if body == PNG else body}
        return [self.post(headers=self._headers, **request)]


def _filled(value: Any, values: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, values) for item in value]
    if isinstance(value, str):
        for placeholder, text in values.items():
            value = value.replace(placeholder, text)
    return value


def _read(path: Path) -> dict[str, Any]:
    try:
        # Through JSON, so that what YAML takes for a date is text again.
        template = json.loads(json.dumps(yaml.safe_load(read_text(path)), default=str))
    except (yaml.YAMLError, TypeError, ValueError) as error:
        # YAML's own message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise PlainsightError(f"{path} is not valid YAML{where}") from None
    if not isinstance(template, dict) or not template.keys() <= FIELDS.keys():
        raise PlainsightError(f"{path} may hold only {', '.join(FIELDS)}")
    return _checked({key: item for key, item in template.items() if item is not None}, path)


def _checked(template: dict[str, Any], path: Path) -> dict[str, Any]:
    template.setdefault("headers", {})
    if any(f'{{"{name}": null}}' in json.dumps(template) for name in ("png", "base64", "token")):
        raise PlainsightError(f"{path}: put quotes round {PNG}, {BASE64} and {PLACEHOLDER}")
    for name, value in template.items():
        if not isinstance(value, FIELDS[name]):
            raise PlainsightError(f"{path}: `{name}` has the wrong form")
    headers = "".join(f"{name}{text}" for name, text in template["headers"].items())
    if not (headers.isascii() and headers.isprintable()):
        raise PlainsightError(f"{path}: a header has a character that HTTP cannot carry")
    bodies = [template[kind] for kind in ("body", "json", "form") if kind in template]
    sends_file = template.get("body") == PNG or PNG in template.get("form", {}).values()
    if len(bodies) != 1 or not (sends_file or BASE64 in json.dumps(bodies)):
        raise PlainsightError(
            f"{path} needs one of body, json and form, with {BASE64} or {PNG} for the image"
        )
    return template
