#!/usr/bin/env python3
"""Run Urchin from a checkout. The package beside this file wins `import urchin`."""

import sys

from urchin.__main__ import launch

if __name__ == "__main__":
    sys.exit(launch())
