import pytest

from bench.editor import Editor
from n32verify.errors import InputError
from n32verify.language.suite import Suite
from support.editing import CARELESS, DOOR, LEMMAS, LIBRARY, covered, errors, path_of

MISTYPED = DOOR.replace("send challenge: challenge", 'send challenge: "😀é", chalenge')


def opened(editor, path, text):
    editor.open(path.as_uri(), text)
    return errors(editor.diagnostics(path.as_uri()))


def test_an_error_has_the_commands_words_and_goes_with_its_cause(editor, door, root):
    [found] = opened(editor, door, MISTYPED)
    with pytest.raises(InputError) as raised:
        Suite(root).parse(MISTYPED, "door")
    assert found.message == f"{raised.value.message}\nhint: did you mean `challenge`?"
    editor.change(door.as_uri(), DOOR + "# repaired\n")
    assert errors(editor.diagnostics(door.as_uri())) == []


@pytest.mark.parametrize(
    "text",
    [MISTYPED, "\ufeff" + MISTYPED.replace("\n", "\r\n"), MISTYPED.replace("# fresh", "# a\u2028b\x0cc")],
    ids=["plain", "bom-crlf", "no-line-ends"],
)
def test_an_error_marks_its_word(editor, door, text):
    assert [covered(text, each.range) for each in opened(editor, door, text)] == ["chalenge"]


def test_a_byte_order_mark_counts_as_a_column(editor, door):
    text = "\ufeffuse nothing\n" + DOOR
    assert [covered(text, each.range) for each in opened(editor, door, text)] == ["nothing"]


def test_columns_are_in_the_unit_that_the_editor_asks_for(door):
    editor = Editor({}, "utf-8")
    [found] = opened(editor, door, MISTYPED)
    assert editor.leave() == 0
    assert covered(MISTYPED, found.range, "utf-8") == "chalenge"


def test_each_declaration_shows_its_first_syntax_error(editor, door):
    text = DOOR.replace("new challenge", "new ?").replace("answer: tag\n", "answer: ?\n")
    text = text.replace("secret key ", "secret + ")
    assert [covered(text, each.range) for each in opened(editor, door, text)] == ["?", "+"]


def test_an_empty_block_is_one_error(editor, door):
    assert len(opened(editor, door, DOOR.replace("setup:", "role idle:\n\nsetup:"))) == 1


def test_an_unsaved_library_counts_until_it_is_closed(editor, door, root):
    library = root / "models/locks.library"
    assert opened(editor, door, DOOR + "\n") == []
    assert opened(editor, library, LIBRARY.replace("tag_of", "mac_of")) == []
    [found] = editor.diagnostics(door.as_uri(), errors)
    assert "unknown function `tag_of`" in found.message
    editor.close(library.as_uri())
    assert editor.diagnostics(door.as_uri(), lambda found: not found) == []


def test_an_error_of_an_unsaved_parent_stands_at_its_name(editor, door, root):
    opened(editor, door, MISTYPED)
    [found] = opened(editor, root / "models/door/careless.handshake", CARELESS)
    assert covered(CARELESS, found.range) == "door"
    assert found.message.startswith("door.handshake:16: unknown name")
    [origin] = found.related_information
    assert (origin.location.uri, covered(MISTYPED, origin.location.range)) == (door.as_uri(), "chalenge")


def test_a_library_that_breaks_on_disk_is_noticed(editor, door, root):
    assert opened(editor, door, DOOR + "\n") == []
    (root / "models/locks.library").write_text(LIBRARY + "function (\n")
    [found] = editor.diagnostics(door.as_uri(), errors)
    assert covered(DOOR, found.range) == "locks"


def test_a_library_is_checked_alone(editor, tmp_path):
    text = LIBRARY.replace("hmac(key,", "hmak(key,")
    [found] = opened(editor, tmp_path / "alone.library", text)
    assert covered(text, found.range) == "hmak"


def test_broken_lemmas_are_named_in_the_description_and_marked_in_their_file(editor, door, root):
    lemmas, text = root / "lemmas/own.toml", LEMMAS.replace('"secrecy"', '"secrcy"')
    lemmas.write_text(text)
    [found] = opened(editor, door, DOOR)
    assert found.message.startswith("own.toml:9: unknown kind")
    assert path_of(found.related_information[0].location.uri) == lemmas
    assert [each.range.start.line for each in opened(editor, lemmas, text)] == [8]
    editor.change(lemmas.as_uri(), LEMMAS)
    editor.diagnostics(door.as_uri(), lambda found: not errors(found))


def test_a_broken_table_of_contents_is_named_until_it_is_repaired(editor, door, root):
    (root / "models/contents.toml").write_text("format = ")
    [found] = opened(editor, door, DOOR + "\n")
    assert found.message.startswith("contents.toml:1: ")
    (root / "models/contents.toml").write_text("format = 1")
    editor.diagnostics(door.as_uri(), lambda found: not found)


def test_a_text_with_no_file_stands_in_for_none(editor, door):
    assert opened(editor, door, DOOR + "\n") == []
    for uri in ("untitled:Untitled-1", f"git:{door.as_uri().removeprefix('file://')}?ref=HEAD"):
        editor.open(uri, 'protocol "x"\nuse crypt\n')
        assert "did you mean `crypto`?" in editor.diagnostics(uri)[0].message
    editor.change(door.as_uri(), DOOR + "\n\n")
    assert editor.diagnostics(door.as_uri()) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "does not say what it is"),
        ("format 2\n?\n", "has format 2"),
        ("#" * 1_000_001, "larger than the limit"),
        ('protocol "\ud800"\n\0', "U+0000"),
        ("setup:\n  x = " + "(" * 500, "nested more than"),
    ],
    ids=["empty", "format", "huge", "nul", "deep"],
)
def test_bad_input_names_its_cause(editor, door, text, cause):
    [found] = opened(editor, door, text)
    assert cause in found.message
