#!/bin/sh
# Installs Urchin as ~/.local/bin/urchin, from the checkout or the urchin.pyz beside this script.
# It needs no network, root or pip, and edits no shell file. PYTHON chooses the interpreter.
set -eu

here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
target=$HOME/.local/bin/urchin

fail() {
    echo "install.sh: $1" >&2
    exit 1
}

if [ -f "$here/urchin.py" ]; then
    from=$here/urchin.py
elif [ -f "$here/urchin.pyz" ]; then
    from=$here/urchin.pyz
else
    fail "neither urchin.py nor urchin.pyz is in $here"
fi

if [ -n "${PYTHON:-}" ]; then
    set -- "$PYTHON"
else
    set -- python3 python3.14 python3.13 python3.12 python3.11 python3.10 python3.9 python
fi
for python in "$@" ""; do
    [ -n "$python" ] || fail "Urchin needs Python 3.9 or newer with sqlite3; set PYTHON to one"
    "$python" -c 'import sqlite3, sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null && break
done

case $python in
    *" "*) fail "a #! line cannot hold the space in $python; put it on PATH and give its name" ;;
    /*) interpreter=$python ;;
    */*) interpreter=$PWD/$python ;;
    *) interpreter="/usr/bin/env $python" ;;
esac

# Bundling again gives the copy bytecode for this host's Python.
mkdir -p "$HOME/.local/bin"
[ ! -L "$target" ] || rm -- "$target"
"$python" -B "$from" bundle --output "$target" --python "$interpreter"

case :$PATH: in
    *:"$HOME/.local/bin":*) echo "Next, run: urchin" ;;
    *) printf '%s\n' "$HOME/.local/bin is not on your PATH. Add it, or run: $target" ;;
esac
