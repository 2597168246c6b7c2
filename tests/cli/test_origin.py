"""Which source `init` pins, for each way of installing n32verify and each `--from`."""

import json
import shutil

import pytest

from n32verify import origin
from n32verify.errors import InputError
from n32verify.origin import Caveat, Origin, given_origin, installed_origin
from support.clones import commit_all, git

COMMIT, DIGEST = "a1" * 20, "b2" * 32
URL = "https://example.org/n32verify"
WHEEL = "n32verify-0.2.0-py3-none-any.whl"


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Gives the origin of a wheel's files, with this `direct_url.json` beside them."""
    site = tmp_path / "site"
    (site / "n32verify/_suite/templates").mkdir(parents=True)
    (site / "n32verify/__init__.py").write_text("code")
    (site / "n32verify/_suite/templates/page").write_text("page")
    (site / "n32verify-0.2.0.dist-info").mkdir()
    monkeypatch.setattr(origin, "IS_BUNDLED", True)
    monkeypatch.setattr(origin, "SHIPPED", site / "n32verify/_suite")

    def with_record(**record):
        if record:
            (site / "n32verify-0.2.0.dist-info/direct_url.json").write_text(json.dumps(record))
        return installed_origin(tmp_path / "suite")

    return with_record


@pytest.fixture
def clone(tmp_path):
    """Of the files that `installed` has, with its commit pushed."""
    folder = tmp_path / "my clone"
    for path, text in (("scripts/n32verify/__init__.py", "code"), ("templates/page", "page")):
        (folder / path).parent.mkdir(parents=True)
        (folder / path).write_text(text)
    commit_all(folder)
    git(folder, "remote", "add", "origin", URL)
    git(folder, "update-ref", "refs/remotes/origin/main", "HEAD")
    return folder


def at_head(clone, url=URL):
    return f"git+{url}@{git(clone, 'rev-parse', 'HEAD')}"


def test_a_git_install_is_pinned_to_its_commit_and_not_to_its_branch(installed):
    vcs = {"vcs": "git", "commit_id": COMMIT, "requested_revision": "main"}
    assert installed(url=URL, vcs_info=vcs) == Origin(f"git+{URL}@{COMMIT}", ())
    assert installed(url=URL, vcs_info=vcs, subdirectory="a b").source.endswith("#subdirectory=a%20b")


def test_an_archive_is_pinned_to_its_hash(installed, tmp_path):
    archive = {"hashes": {"sha256": DIGEST}}
    assert installed(url=f"{URL}/{WHEEL}", archive_info=archive) == Origin(
        f"{URL}/{WHEEL}#sha256={DIGEST}", ()
    )
    assert installed(url=f"{URL}/{WHEEL}", archive_info={}).caveats == (Caveat.UNPINNED,)
    assert installed(url=(tmp_path / WHEEL).as_uri(), archive_info=archive).caveats == (Caveat.LOCAL,)
    assert installed(url=(tmp_path / "suite" / WHEEL).as_uri(), archive_info=archive) == Origin(
        f"./{WHEEL}", ()
    )


def test_no_record_gives_no_source(installed):
    assert installed() == Origin("", (Caveat.UNKNOWN,))


def test_a_clone_gives_its_remote_and_commit(installed, clone, monkeypatch):
    assert installed(url=clone.as_uri(), dir_info={}) == Origin(at_head(clone), ())
    monkeypatch.setattr(origin, "IS_BUNDLED", False)
    monkeypatch.setattr(origin, "SHIPPED", clone)
    assert installed_origin(clone / "suite") == Origin(at_head(clone), ())


@pytest.mark.parametrize("path", ["scripts/n32verify/__init__.py", "templates/page"])
def test_a_clone_that_has_moved_on_since_the_install_is_noticed(installed, clone, path):
    (clone / path).write_text("edited")
    assert given_origin(str(clone), clone / "suite").caveats == (Caveat.CHANGED,)
    commit_all(clone)
    assert installed(url=clone.as_uri(), dir_info={}).caveats == (Caveat.UNPUSHED, Caveat.CHANGED)


def test_the_remote_is_one_that_has_the_commit(clone, tmp_path):
    commit_all(clone)
    git(clone, "remote", "add", "fork", "git@github.com:team/fork.git")
    git(clone, "update-ref", "refs/remotes/fork/topic", "HEAD")
    assert given_origin(str(clone), tmp_path) == Origin(
        at_head(clone, "https://github.com/team/fork.git"), ()
    )


def test_a_remotes_token_is_left_out(clone, tmp_path):
    git(clone, "remote", "set-url", "origin", "https://oauth2:hunter2@example.org/n32verify")
    assert given_origin(str(clone), tmp_path) == Origin(at_head(clone), (Caveat.CREDENTIALS,))


def test_a_clone_with_no_remote_on_the_network_is_local(clone, tmp_path):
    git(clone, "remote", "set-url", "origin", "../other")
    local = (Caveat.LOCAL,)
    assert given_origin(str(clone), tmp_path) == Origin(at_head(clone, (tmp_path / "other").as_uri()), local)
    git(clone, "remote", "remove", "origin")
    assert given_origin(str(clone), tmp_path) == Origin(at_head(clone, clone.as_uri()), local)


def test_a_folder_in_another_repository_counts_only_if_it_is_tracked(installed, clone, tmp_path):
    inner = clone / "tools/n32verify"
    shutil.copytree(shutil.copytree(clone, tmp_path / "copy", ignore=lambda *_: [".git"]), inner)
    assert installed(url=inner.as_uri(), dir_info={}) == Origin()
    commit_all(clone)
    assert (
        installed(url=inner.as_uri(), dir_info={}).source == f"{at_head(clone)}#subdirectory=tools/n32verify"
    )


def test_a_clone_that_cannot_be_asked_gives_no_source(installed, clone, monkeypatch):
    assert installed(url=(clone / "gone").as_uri(), dir_info={}) == Origin()
    monkeypatch.setenv("PATH", "")
    assert installed(url=clone.as_uri(), dir_info={}) == Origin()


@pytest.mark.parametrize(
    ("given", "source", "caveats"),
    [
        (f"git+{URL}@{COMMIT}", f"git+{URL}@{COMMIT}", []),
        (f" n32verify @ git+{URL}@v0.2.0 ", f"git+{URL}@v0.2.0", []),
        (f"{URL}.git", f"git+{URL}.git", ["UNPINNED"]),
        (f"git+{URL}@main", f"git+{URL}@main", ["UNPINNED"]),
        (f"{URL}/{WHEEL}#sha256={DIGEST}", f"{URL}/{WHEEL}#sha256={DIGEST}", []),
        (f"{URL}.zip?private_token=hunter2", f"{URL}.zip", ["CREDENTIALS", "UNPINNED"]),
        ("git+https://hunter2@example.org/n@v1.0", "git+https://example.org/n@v1.0", ["CREDENTIALS"]),
        (
            "https://me@work:hunter2@example.org:8443/n@v1.0",
            "git+https://example.org:8443/n@v1.0",
            ["CREDENTIALS"],
        ),
        ("git@gitlab.com:team/n.git@v1.0", "git+https://gitlab.com/team/n.git@v1.0", []),
        ("git@example.org:team/n.git@v1.0", "git+ssh://git@example.org/team/n.git@v1.0", ["SSH"]),
        ("ssh://git:hunter2@example.org/n@v1.0", "git+ssh://git@example.org/n@v1.0", ["SSH", "CREDENTIALS"]),
        (
            "ssh://git%3Ahunter2@example.org/n@v1.0",
            "git+ssh://git@example.org/n@v1.0",
            ["SSH", "CREDENTIALS"],
        ),
        (f"{URL}@v1.0#token=hunter2&subdirectory=a/b", f"git+{URL}@v1.0#subdirectory=a/b", ["CREDENTIALS"]),
        (f"{URL}@topic/x", f"git+{URL}@topic/x", ["UNPINNED"]),
        ("https://example.org/@a.team/n@v1.0", "git+https://example.org/@a.team/n@v1.0", []),
        ("http://localhost:3000/n@v1.0", "git+http://localhost:3000/n@v1.0", ["LOCAL"]),
        ("git+file:///srv/n@v1.0", "git+file:///srv/n@v1.0", ["LOCAL"]),
        (f'{URL}/${{{{ é }}}}"`\\;@v1.0', f"git+{URL}/%24%7B%7B%20%C3%A9%20%7D%7D%22%60%5C%3B@v1.0", []),
    ],
)
def test_a_given_url(tmp_path, given, source, caveats):
    assert given_origin(given, tmp_path) == Origin(source, tuple(Caveat[name] for name in caveats))


def test_a_given_wheel_is_named_from_the_suite_if_its_path_is_plain(tmp_path):
    for folder in ("my wheels", "$HOME"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / WHEEL).touch()
    assert given_origin(str(tmp_path / "my wheels" / WHEEL), tmp_path) == Origin(f"./my wheels/{WHEEL}", ())
    odd = tmp_path / "$HOME" / WHEEL
    assert given_origin(str(odd), tmp_path) == Origin(odd.as_uri(), (Caveat.LOCAL,))


@pytest.mark.parametrize(
    "given",
    [
        *(
            "",
            "n32verify",
            "n32verify==0.2.0",
            "--index-url=x",
            "missing.whl",
            ".",
            "x" * 5000,
            f"{URL}\nx: y",
        ),
        *("https://", "ftp://me:hunter2@example.org/n", "https://me:hunter2/x@example.org/n", "https://[x/n"),
        *(
            f"https://{user}{mark}hunter2@example.org/n"
            for user in ("me:12", "me:", "to", "me:x@y")
            for mark in "/?#"
        ),
        *("https://me:12/hunter2@forge/n", "me:hunter2@example.org/n", "me:x@hunter2@example.org:n"),
        "https:/me:hunter2@example.org/n",
    ],
    ids=lambda text: text[:20],
)
def test_what_is_no_source_is_refused_and_no_password_is_shown(tmp_path, monkeypatch, given):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="give `--from` a git URL") as refusal:
        given_origin(given, tmp_path)
    assert "hunter2" not in str(refusal.value)
