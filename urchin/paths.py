"""Workspaces and repositories. A recorded path may come from any operating system."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from urchin.errors import InvalidInput


class Repository(NamedTuple):
    top: str  # The folder of this checkout.
    common: str  # The git folder that its worktrees share.

    @property
    def project(self) -> str:
        """The main checkout, which names the project for all of them."""
        parent, name = os.path.split(self.common)
        return parent if name == ".git" else self.top if "modules" in self.common else self.common


def _is_windows(path: str) -> bool:
    return path[1:3] in (":\\", ":/") or path.startswith("\\\\")


def comparable(path: str) -> str:
    if _is_windows(path):
        path = path.replace("\\", "/").lower()
    return path.rstrip("/")


def is_under(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it, by whole segments."""
    return bool(path) and f"{comparable(path)}/".startswith(f"{comparable(folder)}/")


def lineage(path: str) -> Iterator[str]:
    """A path and each folder above it, in comparable form."""
    path = comparable(path)
    while path:
        yield path
        path = path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2] or path


def relative(path: str, folder: str) -> str:
    below = folder and is_under(path, folder)
    return (path[len(folder.rstrip("/\\")) + 1 :] or ".") if below else path


def joined(folder: str, path: str) -> str:
    """`path` made absolute by the rules of the system that recorded it."""
    import ntpath
    import posixpath

    rules = ntpath if _is_windows(folder) or _is_windows(path) else posixpath
    return str(rules.normpath(rules.join(folder, path)))


def absolute(path: str) -> str:
    """A path that the user typed."""
    if "\0" in path:
        raise InvalidInput("a path cannot hold a NUL character")
    if _is_windows(path) and os.name != "nt":
        return path
    return os.path.abspath(os.path.expanduser(path))


def repository_of(path: str) -> Repository | None:
    """Find the enclosing repository from its files, without running git."""
    while os.path.isabs(path):
        git = os.path.join(path, ".git")
        try:
            if os.path.isfile(git):
                git = os.path.join(path, _first_line(git).removeprefix("gitdir: "))
            if os.path.isfile(os.path.join(git, "HEAD")):
                if os.path.isfile(shared := os.path.join(git, "commondir")):
                    git = os.path.join(git, _first_line(shared))
                return Repository(path, os.path.normpath(git))
        except OSError:
            return None
        if path == (path := os.path.dirname(path)):
            break
    return None


def _first_line(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline(4096)).strip()


def project_of(path: str) -> str:
    repository, home = repository_of(path), os.path.expanduser("~")
    # A home kept in git for its dot-files does not make every folder one project.
    if repository is None or repository.top in (home, os.path.realpath(home)):
        return path
    return repository.project
