"""Made-up git repositories."""

import os
import subprocess


def commit(repository, when, committed=None):
    """Commit all of the folder's files, and return the commit."""
    git = ["git", "-C", repository, "-c", "user.name=Made-up", "-c", "user.email=made-up@example.org"]
    environment = os.environ | {
        "GIT_AUTHOR_DATE": when,
        "GIT_COMMITTER_DATE": committed or when,
        "GIT_CONFIG_GLOBAL": os.devnull,
    }
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Made-up data", "--allow-empty"]):
        subprocess.run([*git, *step], check=True, env=environment)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def clone(repository, *flags):
    """Clone a repository beside itself, and return the clone."""
    subprocess.run(["git", "-C", repository, "config", "uploadpack.allowFilter", "true"], check=True)
    subprocess.run(["git", "clone", "-q", *flags, repository.as_uri(), repository.with_name("clone")], check=True)
    return repository.with_name("clone")
