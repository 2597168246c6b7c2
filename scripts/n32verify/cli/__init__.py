"""The command line. Each command imports what it needs only when it runs."""

import atexit
import gc
import io
import sys
import traceback

import click

from n32verify.cli.analyses import mutate, threats
from n32verify.cli.commands import INTERRUPTED, Program, command
from n32verify.cli.cost import cost
from n32verify.cli.doctor import doctor
from n32verify.cli.dossier import dossier
from n32verify.cli.generate import generate
from n32verify.cli.init import init
from n32verify.cli.lsp import lsp
from n32verify.cli.options import HELP_WORDS
from n32verify.cli.report import report
from n32verify.cli.reporting import withdraw_by_arguments
from n32verify.cli.simulate import simulate
from n32verify.cli.verify import accept, verify
from n32verify.errors import InputError
from n32verify.version import __version__

BAD_INPUT = 2
ENGINE_FAILED = 3

_ABOUT = """Describe a handshake once, and verify it with {prover_list} and an embedded search.

Exit status: 0 all as expected; 1 a mismatch; 2 bad input; 3 an engine failed, gave up, or was required and is
missing.
"""
_COMMANDS = (verify, accept, generate, doctor, report, init, threats, mutate, cost, simulate, dossier, lsp)

app = click.version_option(__version__, message="n32verify %(version)s", help="Show the version.")(
    Program(commands=[command(each, HELP_WORDS) for each in _COMMANDS], help=_ABOUT.format_map(HELP_WORDS))
)


def main(arguments: list[str] | None = None) -> None:
    # A run builds many small objects that all stay alive; the default collects them over and over.
    gc.set_threshold(200_000)
    # Nor need Python search them for cycles when it exits.
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        # A title that the terminal cannot encode must not end the run.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="n32verify")
    except SystemExit as ending:
        words = sys.argv[1:] if arguments is None else arguments
        # The command may not have started. Ctrl-C is how a watch ends, and its last report is whole.
        if ending.code == BAD_INPUT or (ending.code == INTERRUPTED and "--watch" not in words):
            withdraw_by_arguments(words, [each.__name__ for each in _COMMANDS])
        raise
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(BAD_INPUT)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"error: {where}{error.strerror or error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception:
        # Python's own status, 1, would read as a mismatch.
        traceback.print_exc()
        print("error: this is a bug in n32verify; nothing was verified", file=sys.stderr)
        sys.exit(ENGINE_FAILED)
