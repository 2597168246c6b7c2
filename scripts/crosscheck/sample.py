"""A suite of random protocols, on disk so that `n32verify verify --suite` can run any one of them again."""

from collections.abc import Callable, Iterable
from pathlib import Path

import tomlkit

from crosscheck.key_exchanges import KeyExchange
from crosscheck.narration import Narration
from crosscheck.pairs import with_sides
from crosscheck.roles import RandomProtocol
from crosscheck.services import Service
from n32verify.language.suite import Suite
from n32verify.output.folder import OutputFolder
from n32verify.output.legacy import sample_files
from n32verify.protocol.problem import Problem, PropertyKind


def generate(seed: int) -> RandomProtocol:
    """Every fourth is a key exchange, since few narrations turn on the algebra of exponents."""
    return (KeyExchange if seed % 4 == 1 else Narration)(seed).protocol()


def service(seed: int) -> RandomProtocol:
    return Service(seed).protocol()


def pair(seed: int) -> RandomProtocol:
    return with_sides((service if seed % 4 == 2 else generate)(seed), seed)


def write_sample(
    folder: Path, seeds: Iterable[int], make: Callable[[int], RandomProtocol] = generate
) -> list[Problem]:
    protocols = [make(seed) for seed in seeds]
    files = {f"models/{each.id}.handshake": each.description for each in protocols}
    files |= {f"lemmas/{each.id}.toml": _lemmas(each) for each in protocols}
    OutputFolder(folder, "crosscheck", sample_files).write(files, prune=lambda _: False)
    suite = Suite(folder)
    return [suite.load(protocol.id).problems[0] for protocol in protocols]


def _lemmas(protocol: RandomProtocol) -> str:
    """A property for each label, and one scenario."""
    properties = {
        f"{protocol.id}-{label}": {"kind": str(kind)}
        | ({} if kind is PropertyKind.INDISTINGUISHABILITY else {"label": label})
        for label, kind in protocol.properties.items()
    }
    scenario: dict[str, object] = {key: list(dict.fromkeys(ids)) for key, ids in protocol.scenario.items()}
    scenario |= {"passive": True} if protocol.is_passive else {}
    return tomlkit.dumps({"format": 1, "property": properties, "scenario": {protocol.id: scenario}})
