import tomllib

import yaml

from n32verify.resources import SHIPPED
from n32verify.version import __version__


def test_the_citation_file_has_the_required_keys_and_names_this_release():
    citation = yaml.safe_load((SHIPPED / "CITATION.cff").read_text(encoding="utf-8"))
    project = tomllib.loads((SHIPPED / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert citation["cff-version"] == "1.2.0" and citation["message"] and citation["authors"]
    assert (citation["title"], citation["license"]) == (project["name"], project["license"])
    assert citation["version"] == __version__
