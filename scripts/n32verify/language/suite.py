"""A folder of descriptions, lemmas and expected files."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from n32verify.errors import InputError, suggestion
from n32verify.language.contents import Group, read_groups
from n32verify.language.lemmas import Lemmas, read_lemmas
from n32verify.language.loader import DESCRIPTION_SUFFIX, Loader, Model
from n32verify.resources import SHIPPED

__all__ = ["Group", "Model", "Suite"]


@dataclass(frozen=True)
class Suite:
    """It reads each file once; make a new one to see edits. Its own files come before the shipped ones."""

    root: Path

    @classmethod
    def find(cls, folder: Path | None = None) -> "Suite":
        """The named folder, else the current one if it has descriptions, else the shipped suite."""
        if folder is None:
            here = cls(Path())
            return here if here.model_ids else cls(SHIPPED)
        if not (folder / "models").is_dir():
            raise InputError(
                f"{folder} is not a suite: it has no `models` folder", hint="`n32verify init DIR` starts one"
            )
        return cls(folder)

    @cached_property
    def _roots(self) -> tuple[Path, ...]:
        return (self.root,) if self.root.resolve() == SHIPPED else (self.root, SHIPPED)

    @cached_property
    def lemmas(self) -> Lemmas:
        return read_lemmas([root / "lemmas" for root in self._roots])

    @cached_property
    def _loader(self) -> Loader:
        return Loader([root / "models" for root in self._roots], self.lemmas)

    @cached_property
    def groups(self) -> tuple[Group, ...]:
        """Every description of the suite, under the headings and in the order of `models/contents.toml`."""
        folder = self.root / "models"
        paths = (path for path in folder.rglob(f"*{DESCRIPTION_SUFFIX}") if not path.name.startswith("."))
        ids = sorted(path.relative_to(folder).with_suffix("").as_posix() for path in paths)
        return read_groups(folder / "contents.toml", ids)

    @cached_property
    def model_ids(self) -> tuple[str, ...]:
        return tuple(model for group in self.groups for model in group.models)

    def load(self, name: str) -> Model:
        """By id, or by path. A file outside `models/` has its stem as its id."""
        folder = self.root / "models"
        if name in self.model_ids:
            return self._loader.load(folder / f"{name}{DESCRIPTION_SUFFIX}", name)
        path = Path(name)
        if path.suffix != DESCRIPTION_SUFFIX and not path.is_file():
            raise InputError(f"there is no model `{name}`", hint=suggestion(name, self.model_ids))
        if path.resolve().is_relative_to(folder.resolve()):
            inside = path.resolve().relative_to(folder.resolve())
            return self._loader.load(path, inside.with_suffix("").as_posix())
        return self._loader.load(path, path.stem)

    def holds(self, model: Model) -> bool:
        """Whether the description is one of the suite's, so that `expected/` speaks of it."""
        return model.path.resolve().is_relative_to((self.root / "models").resolve())

    def parse(self, text: str, model_id: str) -> Model:
        """A description that is in no file."""
        return self._loader.parse(text, model_id)
