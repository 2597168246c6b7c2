"""ProVerif: writes a problem in the applied pi calculus, and reads the prover's output as findings.

See Blanchet, "Modeling and verifying security protocols with the applied pi calculus and ProVerif", 2016.
"""

from typing import TYPE_CHECKING

from n32verify.engines.declaration import DiffieHellman, ExternalEngine, Program

if TYPE_CHECKING:
    from n32verify.engines.interface import Prover
    from n32verify.engines.native import NativeReader

_WITH_OPAM = 'opam init && opam install proverif.2.05 && eval "$(opam env)"'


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
        # opam's package depends on lablgtk, and so on GTK 2 and pkg-config. Nix's has no interactive mode.
        install_hints={
            "Nix": "nix-env -iA nixpkgs.proverif",
            "apt": f"sudo apt install opam ocaml pkg-config libgtk2.0-dev libexpat1-dev && {_WITH_OPAM}",
            "Homebrew": f"brew install opam pkgconf gtk+ expat && {_WITH_OPAM}",
            "pacman": f"sudo pacman -S base-devel opam && {_WITH_OPAM}  # first: gtk2, from the AUR",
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
