"""The jinja environment that lays out the provers' models."""

from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from n32verify.resources import TEMPLATES


@cache
def model_templates(folder: str) -> Environment:
    return Environment(
        loader=FileSystemLoader(TEMPLATES / folder, encoding="utf-8"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
