"""Tamarin: writes a problem as a multiset-rewriting theory, and reads the prover's output as findings.

See Meier, Schmidt, Cremers and Basin, "The TAMARIN prover for the symbolic analysis of security protocols",
CAV 2013.
"""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from n32verify.engines.declaration import DiffieHellman, ExternalEngine, Program

if TYPE_CHECKING:
    from n32verify.engines.interface import Prover
    from n32verify.engines.native import NativeReader

# Comments are matched so that an `#include` inside one is passed over.
_INCLUDE = re.compile(r"""//[^\n]*|/\*.*?\*/|\{\*.*?\*\}|'[^'\n]+'|#include\s*"([^"\n]+)\"""", re.DOTALL)
_MAUDE = Program(
    executable="maude",
    tested_versions=("3.4",),
    install_hints={
        "Nix": "nix-env -iA nixpkgs.maude",
        "apt": "sudo apt install maude  # on Debian 13; Tamarin refuses Debian 12's 3.2",
        "Homebrew": "brew install tamarin-prover/tap/maude",
        "pacman": "sudo pacman -S maude",
    },
)


def _load() -> "Prover":
    from n32verify.engines.tamarin.prover import Tamarin

    return Tamarin()


def _load_native_reader() -> "NativeReader":
    from n32verify.engines.tamarin import native_model

    return native_model


TAMARIN = ExternalEngine(
    name="tamarin",
    title="Tamarin",
    heading="Tamarin",
    diffie_hellman=DiffieHellman.WHOLE,
    has_xor=True,
    seconds_per_character=2e-3,
    megabytes=512,
    program=Program(
        executable="tamarin-prover",
        tested_versions=("1.10.0", "1.12.0"),
        install_hints={
            "Nix": "nix-env -iA nixpkgs.tamarin-prover",
            "Homebrew": "brew install tamarin-prover/tap/tamarin-prover",
            "pacman": "sudo pacman -S tamarin-prover",
            "a download": "https://github.com/tamarin-prover/tamarin-prover/releases/tag/1.12.0, and Maude",
        },
    ),
    helpers=(_MAUDE,),
    needs_utf8_locale=True,
    suffix=".spthy",
    native_flags=("defines", "diff", "auto_sources", "derivcheck_timeout"),
    include_pattern=_INCLUDE,
    search_options="tactic",
    reachable_claim="a verified lemma of the `.reachability.spthy` file",
    load=_load,
    load_native_reader=_load_native_reader,
)


def proving_only(arguments: Sequence[str], lemmas: Iterable[str]) -> tuple[str, ...]:
    """With `--prove` limited to these. Tamarin calls the other lemmas incomplete, and still assumes them."""
    places = [index for index, word in enumerate(arguments) if word.partition("=")[0] == "--prove"]
    chosen = (f"--prove={name}" for name in dict.fromkeys(lemmas))
    return (*arguments[: places[0]], *chosen, *arguments[places[-1] + 1 :])
