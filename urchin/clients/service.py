"""Files that make the system keep `urchin serve` running."""

from __future__ import annotations

import plistlib

from urchin.clients.launch import Launch

_UNIT = """\
# Save as ~/.config/systemd/user/urchin.service, then run:
#   systemctl --user daemon-reload && systemctl --user enable --now urchin
[Unit]
Description=Urchin

[Service]
{environment}ExecStart={command}
Restart=on-failure
RestartSec=10

[Install]
WantedBy=default.target"""
_AGENT_ADVICE = """\
<!-- Save as ~/Library/LaunchAgents/local.urchin.plist, then run:
     launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/local.urchin.plist -->
"""


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def systemd_unit(serve: Launch) -> str:
    program, *arguments = map(_quoted, serve.argv)
    command = " ".join([program, *(word.replace("$", "$$") for word in arguments)])
    environment = "".join(f"Environment={_quoted('='.join(p))}\n" for p in serve.env.items())
    return _UNIT.format(environment=environment, command=command)


def launchd_agent(serve: Launch) -> str:
    job = {
        "Label": "local.urchin",
        "ProgramArguments": serve.argv,
        "EnvironmentVariables": serve.env,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
    }
    return plistlib.dumps(job).decode().replace("<plist", _AGENT_ADVICE + "<plist", 1).rstrip()
