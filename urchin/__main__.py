"""The entry point of `python -m urchin`, the launcher and the zipapp."""

import sys

OLDEST_PYTHON = (3, 9)


def launch() -> int:
    if sys.version_info < OLDEST_PYTHON:
        found = "{}.{}".format(*sys.version_info)
        sys.stderr.write(f"Urchin needs Python 3.9 or newer, not {found}; try python3.11.\n")
        return 1
    from urchin.cli import main

    return main()


if __name__ == "__main__":
    sys.exit(launch())
