import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from lsprotocol import types

import n32verify
from bench.editor import Editor, have_links
from n32verify.cache import cache_folder
from n32verify.lsp.answers import Answer, CellAnswer, Opinion
from n32verify.lsp.documents import Document
from n32verify.lsp.recovery import recovered
from n32verify.lsp.verdicts import Tone, placed
from n32verify.resources import SHIPPED
from n32verify.runner.results import Verdict
from support.editing import CARELESS, DOOR, LEMMAS, LIBRARY, covered, errors, path_of, position
from support.scratch_suite import command

SLOW = 'variant "Slow" of n32/chain\nbound 40\n'


def verdicts(editor, path, text=None):
    if text is not None:
        path.write_bytes(text.encode())
    editor.open(path.as_uri(), path.read_bytes().decode())
    return editor.diagnostics(path.as_uri(), have_links)


def headlines(text, found):
    return [(covered(text, each.range), each.message.partition("\n")[0]) for each in found]


def everything_in(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_each_claim_has_its_verdicts_with_links_into_the_cache(editor, door, root):
    (root / "models/door/careless.handshake").unlink()
    (root / "reports/latest").mkdir(parents=True)
    (root / "reports/latest/index.html").write_text("mine")
    door.write_bytes((text := "\ufeff" + DOOR.replace("\n", "\r\n")).encode())
    before, found = everything_in(root), verdicts(editor, door)
    assert headlines(text, found) == [
        ("end answer(key, challenge)", "authentic: proved under no-leak, stolen"),
        ("secret key", "hidden: proved under no-leak"),
        ("secret key", "hidden: attack under stolen"),
    ]
    assert [each.severity.name for each in found] == ["Hint", "Hint", "Warning"]
    pages = [path_of(each.code_description.href) for each in found]
    assert [page.parts[-4] for page in pages] == ["proofs", "proofs", "attacks"]
    assert all(page.is_relative_to(cache_folder()) and "Door" in page.read_text("utf-8") for page in pages)
    assert everything_in(root) == before


def test_the_verdicts_and_conditions_are_those_of_verify(editor):
    path = SHIPPED / "models/0rtt-fs.handshake"
    found = verdicts(editor, path)
    said = (re.match(r"(\S+): (\w+) under (.*?)(, with conditions)?$", each.message, re.M) for each in found)
    shown = {(scenario, m[1], m[2]) for m in said for scenario in m[3].split(", ")}
    results = n32verify.verify(path, engines=["embedded"]).results
    assert shown == {(each.cell.scenario, each.cell.property, each.verdict) for each in results}
    [once] = [each.message for each in found if each.message.startswith("once: proved")]
    assert "with conditions" in once and "“0-RTT FS with two replicas” has an attack" in once
    first = next(
        each.diagnostics for each in editor.published if each.uri == path.as_uri() and each.diagnostics
    )
    assert all("conditions to follow" in each.message for each in first if each.code == "proved")


def test_verdicts_go_when_any_text_that_they_rest_on_changes(editor, door, root):
    found, uri = verdicts(editor, door), door.as_uri()
    editor.change(uri, DOOR.replace("tag ==", "tag !="))
    assert editor.diagnostics(uri) == []
    editor.change(uri, DOOR)
    assert editor.diagnostics(uri) == found
    library = (root / "models/locks.library").as_uri()
    editor.open(library, LIBRARY.replace("hmac(key, challenge)", "(key, challenge)"))
    editor.diagnostics(uri, lambda now: not now)
    editor.save(door, DOOR)
    assert {each.code for each in editor.diagnostics(uri, have_links)} == {"attack"}
    assert not path_of(found[0].code_description.href).exists()


def test_lemmas_that_change_on_disk_are_searched_again(editor, door, root):
    verdicts(editor, door)
    (root / "lemmas/own.toml").write_text(LEMMAS.replace("after =", "before ="))
    editor.diagnostics(
        door.as_uri(), lambda now: any("authentic: attack under stolen" in d.message for d in now)
    )


def test_a_variant_that_is_accepted_in_a_terminal_becomes_a_condition(editor, door, root):
    assert "Conditions may be missing" in verdicts(editor, door)[0].message
    assert command("accept", "door/careless", "--suite", root, "--engine", "embedded").status == 0
    editor.diagnostics(door.as_uri(), lambda now: now and "“Careless door” has an attack" in now[0].message)


def test_a_new_file_that_hides_a_shipped_parent_ends_its_proofs(editor, root):
    (root / "models/nspk").mkdir()
    found = verdicts(editor, path := root / "models/mine.handshake", 'variant "Mine" of nspk/lowe\n')
    assert {each.code for each in found} == {"proved"}
    (root / "models/nspk/lowe.handshake").write_text('variant "Not repaired" of nspk\n')
    editor.diagnostics(path.as_uri(), lambda now: "attack" in {each.code for each in now})


def test_news_during_a_search_takes_another(door):
    document = Document(door.as_uri(), door)
    document.set_text(DOOR, 1)
    answer, news = Answer(document.snapshot.checked.digest, is_final=True), document.news
    document.news += 1
    document.take(answer, news)
    assert document.needs_search
    document.take(answer, document.news)
    assert not document.needs_search


def test_a_file_that_the_editor_reloads_gets_verdicts(editor, door):
    verdicts(editor, door)
    door.write_text(text := DOOR.replace("tag ==", "tag !="))
    # The server publishes again once it has seen the disk, while the editor still has the old text.
    seen = len(editor.published)
    editor.diagnostics(door.as_uri(), lambda _: len(editor.published) > seen)
    editor.change(door.as_uri(), text)
    assert editor.diagnostics(door.as_uri(), have_links)


def test_a_file_that_cannot_be_checked_leaves_no_old_verdict_on_another(editor, door, root):
    verdicts(editor, door)
    (circle := root / "models/circle.handshake").symlink_to(circle)
    editor.open(circle.as_uri(), DOOR)
    assert errors(editor.diagnostics(circle.as_uri()))
    editor.change(door.as_uri(), DOOR.replace("tag ==", "tag !="))
    assert "proved" not in {each.code for each in editor.diagnostics(door.as_uri())}


def test_the_server_outlives_the_folder_that_it_started_in(door, root, tmp_path, monkeypatch):
    (start := tmp_path / "start").mkdir()
    with monkeypatch.context() as patch:
        patch.chdir(start)
        editor = Editor({"PYTHONPATH": str(Path(n32verify.__file__).parents[1])})
    try:
        verdicts(editor, door)
        start.rmdir()
        (root / "models/locks.library").write_text(
            LIBRARY.replace("hmac(key, challenge)", "(key, challenge)")
        )
        editor.diagnostics(door.as_uri(), lambda now: have_links(now) and now[0].code == "attack")
    finally:
        assert editor.leave() == 0


def test_an_inherited_claim_stands_where_the_variant_asks_for_it(editor, door, root):
    path = root / "models/door/careless.handshake"
    found = verdicts(editor, path)
    said = "authentic: attack under no-leak, stolen (inherited claim, door.handshake:19)"
    assert headlines(CARELESS, found)[0] == ("door", said)
    assert path_of(found[0].related_information[0].location.uri) == door
    editor.change(path.as_uri(), text := CARELESS + "verify authentic under no-leak\n")
    editor.save(path, text)
    [own] = editor.diagnostics(path.as_uri(), bool)
    assert covered(text, own.range) == "authentic"


def test_an_attack_marks_only_the_claim_that_it_breaks(editor, door):
    text = DOOR.replace("  end answer", "  secret key: challenge\n  end answer").replace(", stolen", "")
    assert headlines(text, verdicts(editor, door, text))[1:] == [
        ("secret key: challenge", "hidden: attack under no-leak"),
        ("secret key", "hidden: attack on another claim (door.handshake:19) under no-leak"),
    ]


def test_a_stuck_run_proves_nothing_and_says_why(editor, door):
    found = verdicts(
        editor, door, DOOR.replace("send answer: tag_of(key, challenge)", "send answer: hash(key)")
    )
    assert {(each.code, each.severity.name) for each in found} == {("vacuous", "Warning")}
    assert "check tag" in found[0].message


def test_a_file_outside_every_suite_has_verdicts(editor, tmp_path):
    found = verdicts(
        editor, tmp_path / "mine.handshake", (SHIPPED / "models/nspk.handshake").read_text("utf-8")
    )
    assert {each.code for each in found} == {"proved", "attack"}


def test_a_verdict_that_the_gate_would_refuse_says_so(editor, tmp_path):
    for name in ("models/nspk.handshake", "models/nspk/lowe.handshake", "expected/nspk/lowe.toml"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SHIPPED / name, tmp_path / name)
    found = verdicts(editor, tmp_path / "models/nspk/lowe.handshake", 'variant "Not repaired" of nspk\n')
    assert {each.code for each in found if "but expected/ says `holds`" in each.message} == {"attack"}


def test_a_broken_record_costs_only_the_conditions_and_links(editor, door, root):
    (root / "expected").mkdir()
    (root / "expected/door.toml").write_text("format = ")
    editor.open(door.as_uri(), DOOR)
    *found, notice = editor.diagnostics(door.as_uri(), lambda now: now and now[-1].code is None)
    assert "door.toml:1" in notice.message
    assert found[0].message == "authentic: proved under no-leak, stolen, its conditions are not known"


def test_bounded_is_no_proof_and_each_engine_speaks_for_itself(suite):
    model = suite.load("nspk")
    problem, recorded = model.problems[0], (Opinion("tamarin", Verdict.PROVED),)
    cell = CellAnswer(
        problem.scenario.id,
        problem.properties[0].id,
        Opinion("embedded", Verdict.BOUNDED, 3),
        recorded,
        "",
        (),
    )
    shown = list(placed(model, recovered(model.sources[0]).file, Answer("", (cell,), is_final=True)))
    assert {(each.headline.partition(": ")[2], each.tone) for each in shown} == {
        (f"bounded (3) under {cell.scenario}, not a proof", Tone.OPEN),
        (f"proved under {cell.scenario}, by Tamarin, as recorded in expected/", Tone.PROVED),
    }


def test_an_action_opens_the_page_once_it_is_drawn(editor, door):
    uri, place = door.as_uri(), position(DOOR, "secret |key")
    file, client = types.TextDocumentIdentifier(uri), editor.client
    editor.open(uri, DOOR)
    editor.diagnostics(uri, bool)
    request = types.CodeActionParams(file, types.Range(place, place), types.CodeActionContext([]))
    proof, attack = editor.ask(lambda: client.text_document_code_action_async(request))
    assert (proof.title, attack.title) == (
        "Open the proof of hidden under no-leak",
        "Open the attack on hidden under stolen",
    )
    opening = types.ExecuteCommandParams(attack.command, attack.arguments)
    editor.ask(lambda: client.workspace_execute_command_async(opening))
    [page] = editor.shown
    assert path_of(page).is_file() and page.endswith("/attacks/door/stolen/hidden.html")
    hover = editor.ask(lambda: client.text_document_hover_async(types.HoverParams(file, place)))
    assert f"[{attack.title}](<{page}>)" in hover.contents.value
    editor.change(uri, DOOR + "#")
    editor.ask(lambda: client.workspace_execute_command_async(opening))
    assert editor.shown[1:] == ["There is no page: the text has changed, so save it"]


def soon(find):
    deadline = time.monotonic() + 30
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def searching(editor, path):
    """Opens a description whose search takes minutes. Returns the search's process and its workers."""
    path.write_text(SLOW)
    editor.open(path.as_uri(), SLOW)
    editor.diagnostics(path.as_uri())
    server = psutil.Process(editor.pid)
    workers = soon(lambda: [each for each in server.children(recursive=True) if each.parent() != server])
    return [workers[0].parent(), *workers]


def have_ended(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return soon(lambda: not any(map(is_alive, processes)))


def test_a_slow_search_blocks_nothing_and_gives_way_to_a_newer_save(editor, door):
    processes, uri = searching(editor, door), door.as_uri()
    editor.change(uri, SLOW + "use nothing\n")
    assert errors(editor.diagnostics(uri))
    assert processes[0].status() != psutil.STATUS_ZOMBIE and processes[0].nice() >= 10
    editor.change(uri, DOOR)
    editor.save(door, DOOR)
    assert editor.diagnostics(uri, have_links)[0].code == "proved"
    assert have_ended(processes)


def test_a_search_that_dies_says_so(editor, door):
    processes = searching(editor, door)
    processes[0].kill()
    [notice] = editor.diagnostics(door.as_uri(), bool)
    assert notice.message == "there are no verdicts: the search ended without an answer"
    assert have_ended(processes)


@pytest.mark.parametrize("end", ["exit", "kill"])
def test_no_process_outlives_the_server(door, end):
    editor = Editor({})
    searching(editor, door)
    processes = (server := psutil.Process(editor.pid)).children(recursive=True)
    if end == "exit":
        assert editor.leave() == 0
    else:
        server.kill()
        editor.wait()
    assert have_ended(processes)


def test_checks_that_are_pending_at_exit_write_nothing(door, root):
    editor = Editor({})
    searching(editor, door)
    for number in range(30):
        editor.open((root / f"models/new{number}.handshake").as_uri(), DOOR)
    log = editor.client._server.stderr
    editor.ask(lambda: editor.client.shutdown_async(None))
    editor.client.exit(None)
    assert (editor.run(log.read())[:500], editor.wait()) == (b"", 0)


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, input="", timeout=60)


def test_without_the_extra_one_line_says_what_to_install():
    run = python("import sys; sys.modules['pygls'] = None; from n32verify.cli import main; main(['lsp'])")
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert 'pip install ".[lsp]"' in run.stderr


def test_other_commands_load_none_of_it():
    loaded = python("import sys, n32verify.cli; print(*sys.modules)").stdout.split()
    assert "n32verify.cli.lsp" in loaded
    assert [
        name for name in loaded if name.startswith(("pygls", "lsprotocol", "n32verify.lsp", "asyncio"))
    ] == []
