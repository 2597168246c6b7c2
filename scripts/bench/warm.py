"""What the cache saves."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

from bench.measuring import BenchError
from bench.session import Session
from bench.tables import seconds, table, target
from n32verify.files import write_atomically

_REPEATS = 3


def warm_run(session: Session) -> Iterator[str]:
    """`verify` with nothing changed, and after an edit. It uses your cache: run `make verify` first."""
    session.verify(())
    warm = min((session.verify(()) for _ in range(_REPEATS)), key=lambda run: run.usage.wall)
    edited = min(session.models, key=lambda name: len(session.suite.load(name).sources[0].text))
    after = session.verify(session.scenarios, root=_copy_with_an_edit(session, edited))
    rerun = {model for model, _, _ in after.jobs(only_run=True)}
    caption = (
        f"Warm run. {target('No job starts when nothing changed', not warm.jobs(only_run=True))}. "
        f"{target('Only the edited model runs', rerun == {edited})}."
    )
    scope = ", ".join(session.scenarios) or "all scenarios"
    runs = {
        f"nothing changed, all scenarios (best of {_REPEATS})": warm,
        f"`{edited}` edited, {scope}": after,
    }
    rows = [
        [name, len(run.jobs()), len(run.jobs(only_run=True)), seconds(run.usage.wall)]
        for name, run in runs.items()
    ]
    yield table(caption, ("Run", "Jobs", "Jobs started", "Wall time"), rows)


def _copy_with_an_edit(session: Session, model: str) -> Path:
    """The edit sends a string that no cache has seen."""
    root = session.scratch / "edited"
    for folder in ("models", "lemmas", "expected"):
        if (session.suite.root / folder).is_dir():
            shutil.copytree(session.suite.root / folder, root / folder)
    source = session.suite.load(model).sources[0]
    step = f'send bench_edit: "{uuid4().hex}"'
    text, edits = re.subn(
        r"^(setup.*:.*\n)( +)", rf"\1\2{step}\n\2", source.text, count=1, flags=re.MULTILINE
    )
    if not edits:
        raise BenchError(f"{model} has no setup to edit")
    write_atomically(root / source.path.relative_to(session.suite.root), text)
    return root
