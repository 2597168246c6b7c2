from bench.editor import have_links
from n32verify.language.suite import Suite
from n32verify.lsp.answers import Answer, CellAnswer, Opinion
from n32verify.lsp.completion import completions
from n32verify.lsp.declarations import Declarations
from n32verify.lsp.mentions import Mentions
from n32verify.lsp.verdicts import Tone, placed
from n32verify.lsp.vocabulary import Kind, Vocabulary
from n32verify.runner.results import Verdict
from support.editing import covered, position
from support.two_sided_doors import DOORS, door_suite

START = "start many door(key, either(key, other_key))"


def verdicts(editor, root, name):
    path = door_suite(root, [name]) / f"models/{name}.handshake"
    editor.open(path.as_uri(), DOORS[name])
    found = editor.diagnostics(path.as_uri(), have_links)
    return [
        (covered(DOORS[name], each.range), each.severity.name, *each.message.split("\n")) for each in found
    ]


def test_a_distinguisher_stands_on_each_either_with_what_is_observed(editor, tmp_path):
    found = verdicts(editor, tmp_path, "constant")
    assert {each[0] for each in found} == {START, 'send mood: either("glad", "sad")'}
    for _, severity, headline, note in found:
        assert (severity, headline) == ("Warning", "unlinkable: attack under no-leak")
        assert note.endswith('On the right, it is `"sad"`.')


def test_no_test_is_no_warning_and_other_claims_have_a_verdict_for_each_side(editor, tmp_path):
    assert [each[:3] for each in verdicts(editor, tmp_path, "hidden")] == [
        (START, "Information", "unlinkable: no test found under eavesdropper, no-leak, not a proof"),
        ("secret code", "Hint", "code-secret: proved under no-leak.left, no-leak.right"),
        ("secret code", "Warning", "code-secret: attack under late-leak.left, late-leak.right"),
    ]


def test_a_recorded_proof_takes_the_place_of_the_search(tmp_path):
    suite = Suite(door_suite(tmp_path, ["hidden"]))
    model = suite.load("hidden")
    search, proof = Opinion("embedded", Verdict.UNKNOWN, abstained=True), Opinion("proverif", Verdict.PROVED)
    cell = CellAnswer("no-leak", "unlinkable", search, (proof,), conditions=("Lengths.",))
    (shown,) = placed(model, Declarations(suite, model.path).file, Answer("", (cell,), True))
    assert shown.tone is Tone.PROVED and shown.headline.endswith("as recorded in expected/, with conditions")


def test_either_is_a_keyword_that_is_offered_in_roles_only(tmp_path):
    path = door_suite(tmp_path, ["constant"]) / "models/constant.handshake"
    path.write_text(text := DOORS["constant"] + "define twice(x) = hash(x)\n")
    suite = Suite(tmp_path)
    declared = Declarations(suite, path)
    at = position(text, "mood: e|ither")
    meaning = Mentions(declared.file.source, Vocabulary(declared)).at(at.line, at.character).meaning
    assert (meaning.kind, meaning.code) == (Kind.KEYWORD, "either(left, right)")
    for place, is_offered in ((at, True), (position(text, "= h|ash(x)"), False)):
        offers = {each.name for each in completions(suite, path, place.line, place.character).offers}
        assert "hash" in offers and ("either" in offers) == is_offered
