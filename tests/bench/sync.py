"""Time events crossing from one device to another by folder, by hub and by file.

python tests/bench/sync.py [urchin.pyz] [--events 100000]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path


def make_events(path, number):
    """Half short commands, half prose of up to 150 words, from a seeded vocabulary."""
    dice = random.Random(1)
    words = ["".join(dice.choices("etaoinshrdlucmfw", k=dice.randint(2, 9))) for _ in range(20_000)]
    weights, total = [], 0
    for rank in range(len(words)):
        weights.append(total := total + 1 / (rank + 1))
    with open(path, "w") as file:
        for n in range(number):
            length = dice.randint(2, 10) if n % 2 else dice.randint(10, 150)
            event = {
                "id": str(uuid.UUID(int=dice.getrandbits(128), version=4)),
                "timestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1.75e9 + n * 300)),
                "source": "claude",
                "kind": "command" if n % 2 else "conversation",
                "content": " ".join(dice.choices(words, cum_weights=weights, k=length)),
                "workspace": f"/home/dev/src/project{n // 100 % 20}",
                "session": str(uuid.UUID(int=n // 100)),
                "actor": {"account": "dev", "device": "laptop"},
                "meta": {"exit": 0} if n % 2 else {"role": "assistant"},
            }
            file.write(json.dumps(event) + "\n")


class Bench:
    def __init__(self, program, root):
        self.program, self.root, self.settings = program, root, {}

    def start(self, home, *arguments, **settings):
        (place := self.root / home).mkdir(exist_ok=True)
        env = {"HOME": str(place), "USERPROFILE": str(place), "USER": "dev"}
        env.update(
            {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        )
        env.update({f"URCHIN_{k.upper()}": v for k, v in {**self.settings, **settings}.items()})
        command = [sys.executable, self.program, *arguments]
        return subprocess.Popen(command, env=env, cwd=self.root, stdout=subprocess.PIPE, text=True)

    def run(self, home, *arguments):
        began = time.perf_counter()
        process = self.start(home, *arguments)
        process.communicate()
        if process.returncode:
            sys.exit(f"urchin {' '.join(arguments)} failed")
        return time.perf_counter() - began

    def journal(self, home):
        return (self.root / home / ".local/share/urchin/journal/events.jsonl").read_bytes()

    def cross(self, label, taker, send, take):
        out, back = self.run("sender", *send), self.run(taker, *take)
        if self.journal(taker) != self.journal("sender"):
            sys.exit(f"{label}: the journals differ")
        print(f"{label:7} send {out:5.1f} s, receive {back:5.1f} s, in all {out + back:5.1f} s")

    def small_sync(self, taker, *command):
        times = []
        for _ in range(5):
            self.run(taker, "remember", "one more")
            times.append(self.run(taker, *command))
        print(f"{'':7} one new event after that: {sorted(times)[2]:.2f} s (median of 5)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", nargs="?", default=Path(__file__).parents[2] / "urchin.py")
    parser.add_argument("--events", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(os.path.abspath(options.program), root := Path(scratch))
        make_events(root / "events.jsonl", options.events)
        bench.run("sender", "import", "events.jsonl")
        print(f"{options.events:,} events, {len(bench.journal('sender')) / 2**20:.0f} MiB")
        bench.cross("file", "c", ["export", "-o", "all.jsonl.gz"], ["import", "all.jsonl.gz"])
        by_folder = ["sync", "--dir", "folder"]
        bench.cross("folder", "a", by_folder, by_folder)
        sizes = [path.stat().st_size for path in root.glob("folder/*/*")]
        print(f"{'':7} {len(sizes)} files, {sum(sizes) / 2**20:.0f} MiB")
        bench.small_sync("a", *by_folder)
        with bench.start("hub", "serve", "--port", "0", intake_token="bench") as hub:
            try:
                url = next(word for word in hub.stdout.readline().split() if "://" in word)
                bench.settings = {"cloud_url": url, "cloud_token": "bench"}
                bench.cross("hub", "b", ["sync"], ["sync"])
                bench.small_sync("b", "sync")
            finally:
                hub.terminate()


if __name__ == "__main__":
    main()
