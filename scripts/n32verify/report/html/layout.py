"""What all pages share: the jinja environment, the folder that they are drawn into, and their paths in it."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from n32verify.analyses.outcome import Model
from n32verify.cache import bytecode_cache
from n32verify.output.reports import SITE, ReportKind, safe_path
from n32verify.protocol.frozen import frozen
from n32verify.report.conditions import MARK, in_brief
from n32verify.report.wording import capitalised, property_code, property_name, punctuated, scenario_name
from n32verify.resources import TEMPLATES
from n32verify.runner.results import Cell
from n32verify.version import __version__

INDEX = SITE.page
REPEATED = "replay"
"""In place of an engine's name: a replay that was made from the honest run."""

_QUOTED = re.compile(r"`([^`]+)`")
_ADDRESS = re.compile(r"(https?://[^\s<>]*[^\s<>.,;)])")


@frozen
class Section:
    """A part of the index, under a heading of its own."""

    id: str
    title: str
    body: Markup


@dataclass
class Folder:
    """It is in memory, so that a report reaches the disk whole or not at all."""

    files: dict[str, bytes] = field(default_factory=dict)

    def file(self, path: str, text: str) -> None:
        self.files[path] = text.encode(errors="replace")

    def add(self, texts: Mapping[str, str]) -> None:
        for path, text in texts.items():
            self.file(path, text)

    def page(self, path: str, template: str, *, title: str, **context: object) -> None:
        self.file(path, render_page(path, template, title=title, **context))


def prose(text: str) -> Markup:
    """Escapes a sentence, and sets what stands in backticks as code."""
    return Markup(_QUOTED.sub(r"<code>\1</code>", str(escape(text))))


def citation(text: str) -> Markup:
    """Escapes it, and makes links of its addresses."""
    parts = enumerate(_ADDRESS.split(text))
    return Markup().join(Markup('<a href="{0}">{0}</a>').format(each) if n % 2 else each for n, each in parts)


def download(text: str, path: str) -> Markup:
    """The attributes of a link that saves the text. From `file://`, a link to a file would only open it."""
    kind = "image/svg+xml" if path.endswith(".svg") else "text/plain"
    content = b64encode(text.encode(errors="replace")).decode()
    name = safe_path(path.removeprefix("attacks/").removeprefix("protocols/")).replace("/", "-")
    return Markup('download="{}" href="data:{};charset=utf-8;base64,{}"').format(name, kind, content)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES / "report", encoding="utf-8"),
        autoescape=True,
        auto_reload=False,
        bytecode_cache=bytecode_cache("report"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        prose=prose,
        citation=citation,
        capitalised=capitalised,
        property_code=property_code,
        property_name=property_name,
        in_brief=in_brief,
        punctuated=punctuated,
        scenario_name=scenario_name,
    )
    environment.globals.update(version=__version__, stylesheet=stylesheet, download=download, mark=MARK)
    return environment


@cache
def stylesheet(name: str) -> Markup:
    return Markup((TEMPLATES / "report" / name).read_text(encoding="utf-8"))


def render(template: str, **context: object) -> Markup:
    """A template of `templates/report/`. All that goes into it is escaped, unless it is `Markup`."""
    return Markup(_environment().get_template(template).render(context))


def render_page(path: str, template: str, *, title: str, **context: object) -> str:
    """A template that extends `base.html`. Its links to other pages start with `{{ root }}`."""
    return render(template, title=title, root="../" * path.count("/"), **context)


def model_path(model: str) -> str:
    return f"protocols/{safe_path(model)}.html"


def attack_path(cell: Cell, engine: str = "") -> str:
    """With an engine, the page of a second attack on the same cell."""
    return f"attacks/{safe_path(*cell)}{f'.{engine}' if engine else ''}.html"


def proof_path(cell: Cell) -> str:
    return f"proofs/{safe_path(*cell)}.html"


def output_path(cell: Cell, engine: str) -> str:
    return f"output/{safe_path(cell.model, cell.scenario)}.{engine}.txt"


def chart_path(page: str, number: int = 0) -> str:
    return f"{page.removesuffix('.html')}{f'.{number + 1}' if number else ''}.svg"


def page_folders(kind: ReportKind, models: Iterable[Model]) -> list[str]:
    """Where the pages of these models' attacks go."""
    return [f"{kind.name}/{safe_path(model.id)}" for model in models]
