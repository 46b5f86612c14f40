"""Importing ahead in a server: once an upgrade replaces its zipapp, an import from it fails."""

from __future__ import annotations

import pkgutil
from contextlib import suppress
from importlib import import_module

import urchin


def import_all(*, but: tuple[str, ...]) -> None:
    for module in pkgutil.iter_modules(urchin.__path__, "urchin."):
        if module.name.split(".")[1] not in ("__main__", *but):
            with suppress(ModuleNotFoundError):  # Whatever needs it will say what Python lacks.
                path = getattr(import_module(module.name), "__path__", [])
                for inner in pkgutil.iter_modules(path, f"{module.name}."):
                    import_module(inner.name)
