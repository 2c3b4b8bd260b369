"""HTML pages that are one file each, and in which users' text stays text."""

from base64 import b64encode
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(template: str, **values: Any) -> str:
    """Fill one of `templates/`."""
    environment = Environment(
        loader=PackageLoader("plainsight.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_uri"] = _data_uri
    page = environment.get_template(template).render(values)
    # A file name need not be valid UTF-8, but the page must be.
    return page.encode(errors="replace").decode()


def _data_uri(content: bytes, media_type: str = "image/png") -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
