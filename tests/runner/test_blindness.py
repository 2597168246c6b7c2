import pytest

from n32verify.runner.decide import decide
from n32verify.runner.results import Verdict
from n32verify.runner.settings import Settings

# The receiver publishes the secret, in the honest run too. It can read it only if the exponents commute.
GIVEN_AWAY = """\
protocol "Given away"
use crypto
constant h
verify Q4 under no-leak

setup:
  new key, z
  start many sender(key, z)
  start many receiver(key, z)

role sender (key, z):
  new x
  send BASE^x, hmac(key, (BASE^x, "hello"))
  receive Y, hmac(key, (BASE^x, Y, "reply"))
  new AppData1
  secret AppData1
  send seal(Y^x, "0", AppData1)

role receiver (key, z):
  receive X, hmac(key, (X, "hello"))
  new y
  send BASE^y, hmac(key, (X, BASE^y, "reply"))
  receive sealed
  text = open(X^y, "0", sealed)
  send text
"""
PROVERIF = pytest.param("proverif", marks=pytest.mark.proverif)


def problems(suite, base, text=GIVEN_AWAY):
    return suite.parse(text.replace("BASE", base), "given-away").problems


@pytest.mark.parametrize("engine", ["embedded", PROVERIF])
def test_an_engine_that_cannot_follow_the_honest_run_claims_nothing(suite, engine):
    asked = [problem for base in ("h", "g", "g^z") for problem in problems(suite, base)]
    for _ in ("cold", "cached"):
        results = decide(asked, [engine], Settings(jobs=1))
        assert [result.verdict for result in results] == [Verdict.UNKNOWN, Verdict.ATTACK, Verdict.UNKNOWN]
        assert "--engine tamarin" in results[0].detail


def test_its_attacks_stand(suite):
    in_clear = GIVEN_AWAY.replace("  secret AppData1\n", "  secret AppData1\n  send slip: AppData1\n")
    (result,) = decide(problems(suite, "h", in_clear), ["embedded"], Settings(jobs=1))
    assert result.verdict is Verdict.ATTACK


@pytest.mark.parametrize(
    ("engine", "verdict"),
    [("embedded", Verdict.UNKNOWN), pytest.param("tamarin", Verdict.PROVED, marks=pytest.mark.tamarin)],
)
def test_only_tamarin_proves_such_a_model(suite, engine, verdict):
    header = GIVEN_AWAY.partition("setup:")[0]
    text = header + "role sender:\n  new x, y\n  send h^x, h^y\n  secret AppData1: h^x^y\n"
    (result,) = decide(problems(suite, "h", text), [engine], Settings(jobs=1, timeout=60))
    assert result.verdict is verdict
