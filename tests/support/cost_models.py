"""Tiny descriptions to cost."""

from n32verify.analyses.cost.settings import read_settings
from n32verify.analyses.cost.tally import tallies
from n32verify.language.suite import Suite


def description(client, server, declarations=""):
    return f"""protocol "Tiny"
use crypto
verify Q4 under no-leak
{declarations}
setup:
  new key
  start client(key)
  start server(key)
role client (key):
  new AppData1
  secret AppData1
  {client}
role server (key):
  {server}
"""


def tally_of(suite, id_or_text):
    model = suite.parse(id_or_text, "tiny") if "\n" in id_or_text else suite.load(id_or_text)
    (tally,) = tallies(model.protocol, read_settings(suite))
    return tally


def with_settings(folder, text):
    (folder / "lemmas/papers").mkdir(parents=True)
    (folder / "lemmas/papers/cost.toml").write_text(text, "utf-8")
    return Suite(folder)
