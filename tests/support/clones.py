"""Git repositories and CI job files, for the tests of `init`."""

import os
import subprocess

import yaml

GITHUB, GITLAB = ".github/workflows/n32verify.yml", ".gitlab-ci.yml"


def git(folder, *arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    settings = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", *identity, "-C", folder, *arguments]
    return subprocess.check_output(command, env=os.environ | settings, text=True).strip()


def commit_all(folder):
    """Starts the repository if there is none, and returns the commit."""
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message=Change")
    return git(folder, "rev-parse", "HEAD")


def github_job(suite):
    """Its variables and its shell steps, each with whether it runs after a failure."""
    job = yaml.safe_load((suite / GITHUB).read_text(encoding="utf-8"))["jobs"]["verify"]
    return job["env"], [(step["run"], step.get("if") == "always()") for step in job["steps"] if "run" in step]


def gitlab_job(suite, place=GITLAB):
    job = yaml.safe_load((suite / place).read_text(encoding="utf-8"))["n32verify"]
    # GitLab runs them all in one shell.
    return job["variables"], [("\n".join(job["before_script"] + job["script"]), False)]
