"""Gathers what a dossier packs, and checks a dossier that someone else made. Neither needs a prover.

A dossier holds a copy of the part of the suite that it rests on. That copy is a suite of its own, and all
that the dossier says is worked out from it.
"""

import shlex
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from n32verify.analyses.details import recorded_analyses, with_details
from n32verify.analyses.ledger import read_papers
from n32verify.analyses.opening import references
from n32verify.analyses.outcome import Dossier, Formulas, Outcome
from n32verify.analyses.requirements import REQUIREMENTS_FILE, Requirement, read_requirements
from n32verify.analyses.variants import with_variants
from n32verify.analyses.verify import recorded_outcome, with_certificates
from n32verify.cache import remember
from n32verify.checker.machine import ReplayError
from n32verify.checker.proof import ProofError, check_proof
from n32verify.checker.replay import replay
from n32verify.engines.registry import EMBEDDED, PROVERS, prover
from n32verify.errors import InputError
from n32verify.files import write_atomically
from n32verify.gate.expected import ExpectedFile, expected_text, read_record, recorded_ids
from n32verify.language.contents import CONTENTS_FILE
from n32verify.language.suite import Suite
from n32verify.language.toml_file import TomlFile, toml_text
from n32verify.output.certificates import certificate_path, read_certificate
from n32verify.output.dossier import (
    CITATION,
    GENERATED,
    SUITE,
    SUMS,
    WORD_DOCUMENT,
    Citation,
    content_hash,
    hashes,
    read_citation,
    read_sums,
    unzipped,
)
from n32verify.protocol.certificate import Certificate
from n32verify.protocol.problem import Problem, written_scenario
from n32verify.protocol.steps import New
from n32verify.resources import SHIPPED
from n32verify.runner.honest_runs import honest_run_fault, honest_runs
from n32verify.runner.results import Cell, Verdict
from n32verify.version import __version__


def published_outcome(suite: Suite, model_ids: Collection[str] = ()) -> Outcome:
    """All that `report` shows, from `expected/` alone. With a status, it has no details and no dossier."""
    outcome = with_certificates(recorded_outcome(suite, with_variants(suite, model_ids)))
    analyses = recorded_analyses(outcome, suite)
    outcome = replace(outcome, diagnostics=(*outcome.diagnostics, *analyses.diagnostics))
    if outcome.status:
        return outcome
    outcome = with_details(outcome, suite, analyses)
    return replace(outcome, dossier=gather_dossier(outcome, suite)) if outcome.models else outcome


def gather_dossier(outcome: Outcome, suite: Suite) -> Dossier:
    """`suite` is the one that the outcome came from."""
    sources = _sources(outcome, suite)
    with TemporaryDirectory() as folder:
        for path, text in sources.items():
            write_atomically(Path(folder, path), text)
        files = {f"{SUITE}/{path}": text.encode() for path, text in sources.items()}
        return _from_copy(Suite(Path(folder)), files, outcome.certificates)


def _from_copy(
    copy: Suite, sources: Mapping[str, bytes], certificates: Mapping[Cell, Certificate]
) -> Dossier:
    recorded = recorded_ids(copy.root)
    outcome = recorded_outcome(copy, [id for id in copy.model_ids if id in recorded])
    outcome = with_certificates(outcome, certificates)
    if outcome.status:
        raise InputError(f"the dossier's own suite does not pass the gate: {outcome.diagnostics[0].message}")
    outcome = with_details(outcome, copy)
    assert outcome.details
    files, formulas, commands = dict(sources), {}, []
    for name in PROVERS:
        for model in outcome.models:
            for problem in (each.for_engine(name) for each in model.problems):
                scenario = problem.scenario.id
                if generated := outcome.details.models[model.id].generated.get((name, scenario)):
                    for path, text in generated.items():
                        files[f"{GENERATED}/{path}"] = text.encode()
                        commands.append(_prover_command(name, f"{GENERATED}/{path}"))
                    formulas[name, model.id, scenario] = remember(
                        ("formulas", name, problem), Formulas, partial(_formulas, name, problem)
                    )
    contents = copy.contents
    return Dossier(
        outcome=outcome,
        citation=Citation(
            copy.groups[0].title,
            __version__,
            content_hash(hashes(files)),
            contents.authors,
            contents.year,
            contents.url,
        ),
        references=contents.references,
        files=files,
        formulas=formulas,
        rerun_commands=tuple(commands),
        prover_commands={name: _prover_command(name, f"FILE{each.suffix}") for name, each in PROVERS.items()},
    )


def _formulas(name: str, problem: Problem) -> Formulas:
    return Formulas(prover(name).restrictions(problem), list(prover(name).statements(problem).items()))


def _prover_command(name: str, file: str) -> str:
    """Without the flags that make it write files, which only our own runner reads."""
    tool = prover(name)
    words = (word for word in tool.arguments(file) if word == file or not word.endswith(tool.output_files))
    return shlex.join([PROVERS[name].executable, *words])


def _sources(outcome: Outcome, suite: Suite) -> dict[str, str]:
    """By their paths in the copy. Nothing that the outcome's models do not use is among them."""
    files = {}
    for model in outcome.models:
        files[f"expected/{model.id}.toml"] = expected_text(
            read_record(suite.root, model.id) or ExpectedFile()
        )
        for source in model.sources:
            name = f"models/{_within_models(suite, source.path)}"
            if files.setdefault(name, source.text) != source.text:
                raise InputError(
                    f"two different files would both be {name} in the dossier", hint="rename yours"
                )
    requirements = read_requirements(suite, outcome.models_by_id)
    if requirements:
        files[REQUIREMENTS_FILE] = TomlFile.read(suite.root / REQUIREMENTS_FILE).source.text
    files["lemmas/lemmas.toml"] = _lemmas(outcome, suite, requirements.requirement if requirements else ())
    files[CONTENTS_FILE] = _contents(outcome, suite)
    return files


def _contents(outcome: Outcome, suite: Suite) -> str:
    stated, known = suite.contents, references(suite, read_papers(suite))
    ids = [id for id in suite.model_ids if id in outcome.models_by_id]
    texts = " ".join(source.text for model in outcome.models for source in model.sources)
    front: dict[str, object] = {"author": list(stated.authors), "year": stated.year, "url": stated.url}
    if suite.groups and not set(ids).isdisjoint(suite.groups[0].models):
        front |= {"about": stated.about, "source": known.get(stated.source, stated.source)}

    def is_held(lines: Iterable[str]) -> bool:
        return all(line.split()[0] in ids for line in lines if line.split())

    findings = (each for each in stated.finding if is_held((*each.fails, *each.holds)))
    front["finding"] = [
        msgspec.to_builtins(each if is_held(each.repaired) else msgspec.structs.replace(each, repaired=()))
        for each in findings
    ]
    front["references"] = {name: each for name, each in known.items() if name in texts}
    title = (len(ids) == len(suite.model_ids) and stated.title) or _title(outcome)
    group = {"title": title, "models": ids}
    return toml_text({"format": 1, **{key: each for key, each in front.items() if each}, "group": [group]})


def _within_models(suite: Suite, path: Path) -> str:
    for folder in (suite.root / "models", SHIPPED / "models"):
        if path.absolute().is_relative_to(folder.absolute()):
            return path.absolute().relative_to(folder.absolute()).as_posix()
        if path.resolve().is_relative_to(folder.resolve()):
            return path.resolve().relative_to(folder.resolve()).as_posix()
    raise InputError(f"{path} is outside the suite", hint=f"move it to {suite.root / 'models'}")


def _title(outcome: Outcome) -> str:
    """A group's title if the models are that group, with or without variants."""
    ids = {model.id for model in outcome.models}
    if len(originals := [model for model in outcome.models if model.protocol.parent not in ids]) == 1:
        return originals[0].protocol.title
    for group in outcome.groups:
        if {id for id in group.models if "/" not in id} <= ids <= set(
            group.models
        ) and group.title != "Protocols":
            return group.title
    return f"{len(ids)} protocol models"


def _lemmas(outcome: Outcome, suite: Suite, requirements: Iterable[Requirement]) -> str:
    problems = [problem for model in outcome.models for problem in model.problems]
    protocols = [model.protocol for model in outcome.models]
    known = suite.lemmas
    properties = {prop.id for problem in problems for prop in problem.properties}
    scenarios = {written_scenario(problem.scenario.id) for problem in problems}
    for requirement in requirements:
        properties.update(requirement.properties, requirement.related)
        scenarios.update(requirement.scenarios)
    classes = {leak.secret_class for id in scenarios for leak in known.scenarios[id].leaks}
    classes.update(id for protocol in protocols for _, step in protocol.steps(New) for id in step.classes)
    classes.update(id for protocol in protocols for store in protocol.stores for id in store.classes)
    roots = (SHIPPED, suite.root)
    files = [
        TomlFile.read(path).data for root in roots for path in sorted((root / "lemmas").glob("[!.]*.toml"))
    ]
    titles = {id: each.title for id, each in known.classes.items() if id in classes}
    tables = {"class": titles}
    for table, used in (("property", properties), ("scenario", scenarios)):
        tables[table] = {
            id: entry for file in files for id, entry in file.get(table, {}).items() if id in used
        }
    return toml_text({"format": 1, **tables})


@dataclass
class DossierCheck:
    files: int
    citation: Citation | None
    faults: list[str] = field(default_factory=list)
    replayed: int = 0
    certificates: dict[Cell, Certificate] = field(default_factory=dict)
    """Those that were checked."""
    was_rebuilt: bool = False
    """Only the release that made the documents can make them again."""


def check_dossier(folder: Path, render: Callable[[Dossier], dict[str, bytes]]) -> DossierCheck:
    """`render` makes the files of a dossier, by path."""
    if not (folder / SUMS).is_file():
        hint = (
            "unpack the zip, and name the folder in it"
            if folder.is_file()
            else "`n32verify dossier` writes one"
        )
        raise InputError(f"{folder} is no dossier: it has no {SUMS}", hint=hint)
    paths = filter(Path.is_file, folder.rglob("*"))
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    listed = read_sums(files.pop(SUMS).decode(errors="replace"))
    actual = hashes(files)
    check = DossierCheck(len(files), read_citation(files.get(CITATION, b"").decode(errors="replace")))
    check.faults += _differences(listed, actual, "changed", "missing", f"not listed in {SUMS}")
    if not check.faults and (not check.citation or check.citation.content_hash != content_hash(actual)):
        check.faults.append(f"{CITATION}: it does not cite the hash of {SUITE}/ and {GENERATED}/")
    is_intact = listed == actual
    copy = Suite(folder / SUITE)
    try:
        _replay_attacks(copy, check)
        _check_proofs(copy, files, check)
        if is_intact and check.citation and check.citation.release == __version__:
            sources = {path: text for path, text in files.items() if path.startswith(f"{SUITE}/")}
            check.faults += _forgeries(files, render(_from_copy(copy, sources, check.certificates)))
            check.was_rebuilt = True
    except InputError as error:
        check.faults.append(f"{error.location or SUITE}: {error.message}")
    return check


def _differences(
    wanted: Mapping[str, object], found: Mapping[str, object], changed: str, missing: str, extra: str
) -> Iterator[str]:
    for path in sorted({*wanted, *found}):
        if wanted.get(path) != found.get(path):
            yield f"{path}: {missing if path not in found else extra if path not in wanted else changed}"


def _replay_attacks(copy: Suite, check: DossierCheck) -> None:
    for id in recorded_ids(copy.root):
        model, record = copy.load(id), read_record(copy.root, id)
        for cell, expectation in record.expectations.items() if record else ():
            problem = model.problem(cell.scenario)
            prop = next((each for each in problem.properties if each.id == cell.property), None)
            for trace in dict.fromkeys(
                each.trace for each in expectation.evidence if each.verdict is Verdict.ATTACK
            ):
                try:
                    if prop is None or trace is None:
                        raise ReplayError("its property or its trace is missing")
                    replay(problem, prop, trace)
                    check.replayed += 1
                except ReplayError as error:
                    check.faults.append(
                        f"{SUITE}/expected/{id}.toml: attack:{'/'.join(cell)} does not replay: {error}"
                    )


def _check_proofs(copy: Suite, files: Mapping[str, bytes], check: DossierCheck) -> None:
    """Each proof that the records credit to the search. The honest run shows that its claim is reached."""
    for id in recorded_ids(copy.root):
        model, record = copy.load(id), read_record(copy.root, id)
        for cell, expectation in record.expectations.items() if record else ():
            if not any(
                (each.engine, each.verdict) == (EMBEDDED, Verdict.PROVED) for each in expectation.evidence
            ):
                continue
            problem, path = model.problem(cell.scenario), certificate_path(cell)
            prop = next((each for each in problem.properties if each.id == cell.property), None)
            try:
                if prop is None or path not in files:
                    raise ProofError("its property or its certificate is missing")
                if fault := honest_run_fault(honest_runs(model.protocol)):
                    raise ProofError(fault[1])
                check_proof(problem, prop, certificate := read_certificate(files[path]))
                check.certificates[cell] = certificate
            except (ProofError, ValueError) as error:
                check.faults.append(f"{path}: it is no proof: {error}")


def _forgeries(files: Mapping[str, bytes], rebuilt: Mapping[str, bytes]) -> Iterator[str]:
    """This finds a file that was changed together with its line in the list of hashes."""
    wanted, found = (
        {p: _essence(p, text) for p, text in each.items() if p != SUMS} for each in (rebuilt, files)
    )
    return _differences(wanted, found, f"it does not follow from {SUITE}/", "missing", "added")


def _essence(path: str, content: bytes) -> bytes | None:
    """The other parts of a Word document come from python-docx, whose version may differ."""
    try:
        return unzipped(content).get("word/document.xml") if path == WORD_DOCUMENT else content
    except zipfile.BadZipFile:
        return None
