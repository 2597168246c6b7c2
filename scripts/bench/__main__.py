"""`python -m bench`: Markdown tables on standard output, and progress on standard error."""

import argparse
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bench.against_baseline import independent_keys, proof_search, tamarin_time, whole_command
from bench.benchmark import DEFAULT_PAIRS, Benchmark
from bench.editing import editor_delays
from bench.measuring import BenchError
from bench.releases import BASELINE
from bench.sections import against_reference, cold_run, runner_scaling, search_speed, threat_sweep, warm_run
from n32verify.engines.registry import PROVER_NAMES, PROVER_SUFFIXES, PROVERS
from n32verify.errors import InputError
from n32verify.language.suite import Suite
from n32verify.runner.installation import inspect, is_installed
from n32verify.runner.limits import resource_limits

SECTIONS: dict[str, Callable[[Benchmark], Iterator[str]]] = {
    "command": whole_command,
    "proofs": proof_search,
    "tamarin": tamarin_time,
    "pairs": independent_keys,
    "provers": against_reference,
    "cold": cold_run,
    "warm": warm_run,
    "search": search_speed,
    "scaling": runner_scaling,
    "threats": threat_sweep,
    "editor": editor_delays,
}
_DEFAULT_SCENARIO = "late-leak"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        epilog="sections:\n" + "".join(f"  {name:<9}{run.__doc__}\n" for name, run in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    models = " and ".join(PROVER_SUFFIXES)
    libraries = " or ".join(filter(None, (each.library_suffix for each in PROVERS.values())))
    add(
        "reference",
        nargs="?",
        type=Path,
        help=f"a folder of MODEL.SCENARIO{models} files, with any {libraries}",
    )
    add("--section", action="append", choices=SECTIONS, help="may repeat; default: all")
    add(
        "--model", action="append", help="may repeat, or be `all`; default: the first group, without variants"
    )
    add("--scenario", action="append", help=f"may repeat, or be `all`; default: {_DEFAULT_SCENARIO}")
    add("--prover", action="append", choices=PROVER_NAMES, help="may repeat; default: those installed")
    add("--suite", type=Path, help="default: as for `n32verify verify`")
    add("--baseline", type=Path, metavar="DIR", help=f"a checkout of commit {BASELINE}; default: from git")
    add("--protocols", type=Path, metavar="DIR", help="a suite for `proofs`; default: REFERENCE/scyther")
    add("--pairs", type=int, default=DEFAULT_PAIRS, help="the most pairs of keys; default: %(default)s")
    return parser


def _benchmark(options: argparse.Namespace, scratch: Path) -> Benchmark:
    for folder in (options.reference, options.baseline, options.protocols):
        if folder and not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
    if options.pairs < 1:
        raise InputError(f"--pairs must be at least 1, not {options.pairs}")
    protocols = options.protocols
    if not protocols and options.reference and (options.reference / "scyther").is_dir():
        protocols = options.reference / "scyther"
    suite, models = Suite(Suite.find(options.suite).root.resolve()), tuple(options.model or ())
    scenarios = tuple(options.scenario or [_DEFAULT_SCENARIO])
    bench = Benchmark(
        suite=suite,
        named_models=suite.model_ids if "all" in models else models,
        scenarios=() if "all" in scenarios else scenarios,
        provers=tuple(dict.fromkeys(options.prover or filter(is_installed, PROVER_NAMES))),
        reference=options.reference,
        scratch=scratch,
        baseline=options.baseline,
        protocols=Suite.find(protocols).root.resolve() if protocols else None,
        pairs=options.pairs,
    )
    if not bench.problems:
        raise InputError(f"no selected model has a scenario `{scenarios[0]}`")
    return bench


def _conditions(bench: Benchmark) -> str:
    tools = [f"Python {platform.python_version()}"]
    for name in bench.provers:
        installation = inspect(name)
        if installation.fault:
            raise BenchError(installation.fault)
        tools.append(f"{PROVERS[name].title} {installation.version}")
    absent = "".join(
        f" {PROVERS[name].title} is not run." for name in PROVER_NAMES if name not in bench.provers
    )
    machine = f"{platform.system()} {platform.machine()}, {resource_limits().cpus} CPUs"
    return f"{machine}; {', '.join(tools)}.{absent}\n"


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        with tempfile.TemporaryDirectory(prefix="n32verify-bench-") as scratch:
            bench = _benchmark(options, Path(scratch))
            print(_conditions(bench), flush=True)
            for name in dict.fromkeys(options.section or SECTIONS):
                for text in SECTIONS[name](bench):
                    print(text, flush=True)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    except BenchError as error:
        print(f"error: {error}", file=sys.stderr)
        return 3
    return 0


if __name__ == "__main__":
    sys.exit(main())
