"""Where the shipped suite and the templates are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries a copy of the top-level data folders; a checkout has them once, at its top.
_BUNDLE = _PACKAGE / "_suite"

IS_BUNDLED = _BUNDLE.is_dir()
SHIPPED = _BUNDLE if IS_BUNDLED else _PACKAGE.parent.parent
TEMPLATES = SHIPPED / "templates"
