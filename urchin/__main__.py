"""The entry point of `python -m urchin`, the launcher and the zipapp."""

import gc
import sys

OLDEST_PYTHON = (3, 9)


def launch() -> int:
    if sys.version_info < OLDEST_PYTHON:
        found = "{}.{}".format(*sys.version_info)
        sys.stderr.write(f"Urchin needs Python 3.9 or newer, not {found}; try python3.11.\n")
        return 1
    # Urchin makes few cycles, and looking for them at each start and exit costs a tenth of a run.
    gc.set_threshold(50000)
    from urchin.cli import main

    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(launch())
