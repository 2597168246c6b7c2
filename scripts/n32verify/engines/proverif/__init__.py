"""ProVerif: writes a problem in the applied pi calculus, and reads the prover's output as findings.

See Blanchet, "Modeling and verifying security protocols with the applied pi calculus and ProVerif", 2016.
"""

from typing import TYPE_CHECKING

from n32verify.engines.declaration import DiffieHellman, ExternalEngine, Program

if TYPE_CHECKING:
    from n32verify.engines.interface import Prover
    from n32verify.engines.native import NativeReader


def _load() -> "Prover":
    from n32verify.engines.proverif.prover import ProVerif

    return ProVerif()


def _load_native_reader() -> "NativeReader":
    from n32verify.engines.proverif import native_model

    return native_model


PROVERIF = ExternalEngine(
    name="proverif",
    title="ProVerif",
    heading="ProVerif",
    diffie_hellman=DiffieHellman.ONE_EQUATION,
    seconds_per_character=2e-4,
    megabytes=384,
    program=Program(
        executable="proverif",
        tested_versions=("2.05",),
        install_hints={
            "Nix": "nix-env -iA nixpkgs.proverif",
            "opam": "opam install proverif",
            "Homebrew": "brew install opam && opam init && opam install proverif",
            "pacman": "pacman -S opam, and then: opam init && opam install proverif",
        },
    ),
    suffix=".pv",
    library_suffix=".pvl",
    native_flags=("libraries",),
    header_names_scenario=True,
    search_options="settings",
    result_mark="RESULT ",
    reachable_claim="a false query",
    keeps_first_hashes=True,
    load=_load,
    load_native_reader=_load_native_reader,
)
