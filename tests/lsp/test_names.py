"""Colours, hover, definitions and completion."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsprotocol import types

from n32verify.language.buffers import Buffers
from n32verify.language.parser import all_keywords
from n32verify.lsp import glossary
from n32verify.lsp.completion import completions
from n32verify.lsp.documents import Snapshot
from n32verify.lsp.vocabulary import Kind, Meaning
from n32verify.resources import SHIPPED
from support.editing import CARELESS, DOOR, covered, path_of, position

BRANCHED = DOOR.replace(
    "  end answer(",
    "  if tag == key:\n    new mark, only\n  else:\n    mark = hash(tag)\n  send late: mark\n  end answer(",
)
BROKEN = DOOR.replace("new challenge ", "new challenge (").replace('"Badge" (key)', '"Badge (key)')


def asked(editor, method, params, path, text, marked):
    # The line keeps the text from being searched.
    editor.open(path.as_uri(), text + "\n#")
    request = params(
        text_document=types.TextDocumentIdentifier(path.as_uri()), position=position(text, marked)
    )
    return editor.ask(lambda: getattr(editor.client, f"text_document_{method}_async")(request))


def colours(editor, path, text):
    editor.open(path.as_uri(), text)
    request = types.SemanticTokensParams(types.TextDocumentIdentifier(path.as_uri()))
    data = editor.ask(lambda: editor.client.text_document_semantic_tokens_full_async(request)).data
    names, found = editor.capabilities.semantic_tokens_provider.legend.token_types, {}
    line = column = 0
    for down, right, length, kind, _ in zip(*[iter(data)] * 5, strict=True):
        line, column = line + down, right + (0 if down else column)
        span = types.Range(types.Position(line, column), types.Position(line, column + length))
        found.setdefault(line + 1, []).append(f"{covered(text, span)}:{names[kind]}")
    return {line: " ".join(words) for line, words in found.items()}


def test_each_word_has_the_colour_of_what_it_names(editor, door):
    found = colours(editor, door, "\ufeff" + DOOR.replace('"Door"', '"😀 # Door"').replace("\n", "\r\n"))
    assert found[1] == "format:keyword 1:number"
    assert (
        found[4]
        == "verify:keyword authentic:interface hidden:interface under:keyword no-leak:enum stolen:enum"
    )
    assert found[9] == "new:keyword key:variable badge-key:type"
    assert found[13] == 'role:keyword checker:class "😀 # Door":string'
    assert found[15] == "new:keyword challenge:variable # fresh:comment"
    assert found[24] == "send:keyword answer:event tag_of:macro key:parameter challenge:variable"


def test_a_keyword_that_stands_as_a_name_is_a_name(editor, door):
    found = colours(editor, door, DOOR.replace("new challenge ", "new challenge, stop, deadline "))
    assert found[15].startswith("new:keyword challenge:variable stop:variable deadline:variable")


def test_colours_outlast_errors(editor, door):
    whole, broken = colours(editor, door, DOOR + "#"), colours(editor, door, BROKEN)
    assert [line for line in whole if line < 21 and whole[line] != broken[line]] == []
    assert broken[21] == 'role:keyword prover:variable "Badge (key)::string'
    assert broken[23].startswith("begin:keyword answer:event")


@pytest.mark.parametrize(
    ("marked", "said"),
    [
        (
            "== tag|_of",
            ["= hmac(key, challenge)", "a badge shows.", "Source: Door manual, 3.1", "locks.library:6"],
        ),
        ("|hash(", ["function hash(data)", "only a destructor can undo it", "crypto.library:4"]),
        ("verify |authentic", ["The badge gave the answer.", "agreement of `answer`", "own.toml:3"]),
        ("stolen|", ["The key leaks after the runs."]),
        ("tag: |tag", ["receive answer: tag", "A variable of `checker`."]),
        ("end |answer", ["begin answer(key, challenge)  # prover", "authentic: The badge gave"]),
        ("|read keys", ["Finds an entry"]),
    ],
)
def test_hover_gives_meaning_and_source(editor, door, marked, said):
    shown = asked(editor, "hover", types.HoverParams, door, BRANCHED, marked).contents.value
    assert [each for each in said if each not in shown] == []


def test_a_comment_makes_no_link_in_a_hover(editor, door):
    text = DOOR.replace("store keys", "# ![x](http://example.org/x) <b>\nstore keys")
    shown = asked(editor, "hover", types.HoverParams, door, text, "put |keys").contents.value
    assert r"!\[x\](http://example.org/x) \<b>" in shown


@pytest.mark.parametrize(
    ("name", "text", "marked", "places"),
    [
        ("door", DOOR, "== |tag_of", ["locks.library:6:tag_of"]),
        ("door", BROKEN, "== |tag_of", ["locks.library:6:tag_of"]),
        ("door", DOOR, "use |locks", ["locks.library:2:library"]),
        ("door", DOOR, "under |no-leak", ["scenarios.toml"]),
        ("door", DOOR, ": |badge-key", ["own.toml:13:badge-key"]),
        ("door", DOOR, "many |prover", ["door.handshake:21:prover"]),
        ("door", DOOR, "read |keys", ["door.handshake:6:keys"]),
        ("door", DOOR, "end answer(|key", ["door.handshake:14:key"]),
        ("door", DOOR, "secret |key", ["door.handshake:21:key"]),
        ("door", DOOR, "receive |answer", ["door.handshake:24:send"]),
        ("door", BRANCHED, "late: |mark", ["door.handshake:20:mark", "door.handshake:22:mark"]),
        ("door", BRANCHED, "|hash(", ["crypto.library:4:hash"]),
        ("door/careless", CARELESS, "of |door", ["door.handshake:2:protocol"]),
        ("door/careless", CARELESS, "in |checker", ["door.handshake:13:checker"]),
        ("door/careless", CARELESS, "replace check |tag", ["door.handshake:18:check"]),
        ("door/careless", CARELESS, "!= |challenge", ["door.handshake:15:challenge"]),
        (
            "door/careless",
            CARELESS + "define tag_of(a, b) = hash((a, b))\n",
            "(a, |b))",
            ["careless.handshake:7:b"],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "|" in value else "",
)
def test_a_name_leads_to_its_definition(editor, root, name, text, marked, places):
    path = root / f"models/{name}.handshake"
    found = []
    for each in asked(editor, "definition", types.DefinitionParams, path, text, marked):
        target = text if each.uri == path.as_uri() else path_of(each.uri).read_text("utf-8")
        found.append(f"{path_of(each.uri).name}:{each.range.start.line + 1}:{covered(target, each.range)}")
    assert [each[: len(place)] for each, place in zip(found, places, strict=True)] == places


def test_a_macro_leads_to_the_body_that_is_in_force(editor):
    path = SHIPPED / "models/0rtt-fs/replicas.handshake"
    text = path.read_text("utf-8") + "define mine(a) = binder_key(a)\n"
    [found] = asked(editor, "definition", types.DefinitionParams, path, text, "|binder_key")
    assert path_of(found.uri).name == "0rtt-fs.handshake"


def step(line):
    return DOOR.replace("  receive answer: tag\n", f"  {line}\n  receive answer: tag\n")


@pytest.mark.parametrize(
    ("text", "offered", "withheld"),
    [
        (step("|"), "send if key challenge hmac", "tag role else"),
        (step("x = hmac(key, ch|"), "challenge key tag_of", "tag x send"),
        (step("x = |"), "challenge open", "tag x"),
        (step("check x:\n    ke|"), "key before", "send tag"),
        (step("read |"), "keys", "key hmac"),
        (step("start many |"), "prover", "key"),
        (step("new x : |"), "badge-key long-term", "key"),
        (step("new |"), "public honest", "key"),
        (step("end |"), "answer", "key challenge"),
        (step("receive |"), "answer challenge", "checker"),
        (step("secret key |"), "if unless", "key"),
        (step("if key == key:\n    stop\n  |"), "else", "role"),
        (step("# |"), "", "key send"),
        (step('send "|'), "", "key"),
        (BRANCHED.replace("late: mark", "late: |"), "mark tag", "only"),
        (DOOR + "role idle (given):\n  |", "given send", "key"),
        (DOOR + "|", "role verify define", "send key"),
        (DOOR + "use |", "locks crypto tls13 xor", "door"),
        (DOOR + "verify Q1, au|", "authentic Q4", "stolen"),
        (DOOR + "verify Q1 |", "under", "authentic"),
        (DOOR + "verify Q1 under no-leak, |", "stolen late-leak", "authentic"),
        (DOOR + "waive |", "tamarin", "Q1"),
        (DOOR + "define f(a) = hash(|", "a hmac", "key"),
        (DOOR + "channel c: |", "authentic bound", "hidden"),
        ('variant "v" of |', "door door/careless 0rtt-fs", "locks"),
        (CARELESS + "in |", "checker prover setup", "key"),
        (CARELESS + "  |", "drop replace before after", "send key"),
        (CARELESS + "  drop |", "check_other read_keys new_challenge", "check_tag begin_answer"),
        (CARELESS + "  drop read keys |", "through onward", "check_other"),
        (CARELESS + "  drop read keys through se|", "send_challenge", "through"),
        (CARELESS + "  after send challenge:\n    x = |", "key challenge tag_of", "tag"),
    ],
    ids=lambda value: next((line.strip() for line in value.split("\n") if "|" in line), ""),
)
def test_completion_offers_what_fits(editor, root, text, offered, withheld):
    path = root / "models/new.handshake"
    found = asked(editor, "completion", types.CompletionParams, path, text.replace("|", ""), text)
    labels = {each.label if each.label == "tag_of" else each.label.replace(" ", "_") for each in found.items}
    assert (set(offered.split()) - labels, set(withheld.split()) & labels) == (set(), set())


@pytest.mark.parametrize(
    ("text", "replaced"),
    [(CARELESS + "  drop send ch|", "send ch"), (DOOR + "verify Q1 under no-l|", "no-l")],
)
def test_an_offer_replaces_all_of_a_name(editor, root, text, replaced):
    typed = text.replace("|", "")
    found = asked(editor, "completion", types.CompletionParams, root / "models/new.handshake", typed, text)
    assert {covered(typed, each.text_edit.range) for each in found.items} == {replaced}


def test_the_glossary_has_only_keywords():
    assert glossary.KEYWORDS.keys() <= all_keywords()


def test_every_name_of_the_shipped_files_has_a_definition(suite):
    files = [
        *SHIPPED.glob("models/*.library"),
        *(SHIPPED / f"models/{id}.handshake" for id in suite.model_ids),
    ]
    lost = set()
    for path in files:
        for line, _, _, meaning in Snapshot(suite, path).mentions.all:
            if isinstance(meaning, Meaning) and meaning.kind is Kind.KEYWORD:
                is_known = meaning.name in all_keywords() or meaning.text
            else:
                is_known = isinstance(meaning, str) or meaning.code or meaning.text or meaning.name == "_"
            lost |= set() if is_known else {f"{path.name}:{line + 1}: {meaning.name}"}
    assert lost == set()


@settings(max_examples=30)
@given(
    name=st.sampled_from(
        ["nspk.handshake", "0rtt-fs/racy-cache.handshake", "crypto.library", "5g-aka.handshake"]
    ),
    shares=st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 5, 60, 10**6])),
    typed=st.text(' \n\t:(),="#@x', max_size=4),
)
def test_no_slip_of_the_hand_breaks_an_answer(suite, name, shares, typed):
    path = Path(SHIPPED, "models", name)
    text = path.read_text("utf-8")
    at = int(shares[0] * len(text))
    before, text = text[:at] + typed, text[:at] + typed + text[at + shares[1] :]
    edited = replace(suite, buffers=Buffers({path: text}))
    snapshot = Snapshot(edited, path)
    assert snapshot.checked.model or snapshot.checked.errors or path.suffix == ".library"
    spans = [(line, column) for line, start, end, _ in snapshot.mentions.all for column in (start, end)]
    assert spans == sorted(spans)
    column = len(before.rpartition("\n")[2])
    assert 0 <= completions(edited, path, before.count("\n"), column).start <= column
