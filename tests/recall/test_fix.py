from tests.recall.support import RecallCase, ran, turn
from urchin.errors import BlankInput, TooLarge
from urchin.recall.fix import fix

# What was stored, the same error seen again elsewhere, and a different error of the same kind.
ERRORS = [
    (
        "ModuleNotFoundError: No module named 'yaml'",
        'Traceback (most recent call last):\n  File "C:\\app\\run.py", line 9, in <module>\n'
        "    import yaml\nModuleNotFoundError: No module named 'yaml'",
        "ModuleNotFoundError: No module named 'requests'",
    ),
    (
        "error[E0382]: borrow of moved value: `rows`\n --> src/main.rs:4:20",
        "\x1b[31merror[E0382]\x1b[0m: borrow of moved value: `rows`\n --> lib/db.rs:90:1\n"
        "error: could not compile `tides` due to 1 previous error",
        "error[E0308]: mismatched types",
    ),
    (
        "Error: listen EADDRINUSE: address already in use 127.0.0.1:3000\n    at Server.setup",
        "Error: listen EADDRINUSE: address already in use :::8080\n    at listenInCluster (net:19)",
        "Error: connect ECONNREFUSED 127.0.0.1:3000",
    ),
    (
        "panic: runtime error: invalid memory address or nil pointer dereference\n"
        "[signal SIGSEGV addr=0x18 pc=0x4a2f1c]",
        "2026-03-04 10:00:01 panic: runtime error: invalid memory address or nil pointer"
        " dereference\n[signal SIGSEGV addr=0x0 pc=0x77ab10]",
        "panic: runtime error: index out of range [3] with length 3",
    ),
    (
        "curl: (22) The requested URL returned error: 403",
        "curl: (22) The requested URL returned error: 403",
        "curl: (22) The requested URL returned error: 502",
    ),
    (
        "AssertionError: the queue should be drained by now",
        "tests/q.py:88: AssertionError: the queue should be drained by now",
        "AssertionError: 3 != 4",
    ),
]


class FixTest(RecallCase):
    def fix(self, error):
        return self.store.read(fix, error)

    def test_likeness(self):
        for n, (stored, _, _) in enumerate(ERRORS):
            self.record(ran(f"job{n}", 1, "2026-03-02T09:00:00Z", stored, f"s{n}"))
        for n, (_, again, other) in enumerate(ERRORS):
            self.assertEqual([cure.ref for cure in self.fix(again)], [f"s{n}"], again)
            self.assertEqual(self.fix(other), [], other)
        for vague in ("error", "/a/b 12", "the", "\x1b[0m", "a." * 90_000):
            self.assertEqual(self.fix(vague), [])
        self.assertRaises(BlankInput, self.fix, "\n")
        self.assertRaises(TooLarge, self.fix, "x" * 200_001)

    def test_retries_are_one_story_and_cured_ones_come_first(self):
        error = ERRORS[0][0]
        self.record(
            ran("pytest", 1, "2026-03-02T09:00:00Z", error),
            ran("pip install yaml", 1, "2026-03-02T09:01:00Z", "No matching distribution"),
            ran("pytest", 1, "2026-03-02T09:02:00Z", error),
            ran("pytest", 0, "2026-03-02T09:03:00Z", session="other", workspace="/src/other"),
            ran("pip install pyyaml", 0, "2026-03-02T09:04:00Z"),
            ran("pytest", 0, "2026-03-02T09:05:00Z"),
            ran("black .", 0, "2026-03-02T09:06:00Z"),
            ran("tox", 1, "2026-03-09T09:00:00Z", error, "later"),
        )
        cured, open_ = self.fix(error)
        steps = [event["content"].split("\n")[0] for event in cured.commands]
        self.assertEqual(steps, ["pip install yaml", "pip install pyyaml"])
        self.assertEqual(cured.success["timestamp"], "2026-03-02T09:05:00Z")
        self.assertEqual((open_.ref, open_.success), ("later", None))
        self.assertIn("no later success", self.urchin("fix", error).stdout)

    def test_an_error_pasted_into_a_prompt(self):
        error = ERRORS[2][0]
        self.record(
            turn(f"My server will not start:\n{error}", "then"),
            turn("The cause is a stale dev server.", "then", "assistant", "2026-03-02T09:01:00Z"),
            turn(error, "just asked", timestamp="2026-03-09T09:00:00Z"),
        )
        (cure,) = self.fix(ERRORS[2][1])
        self.assertEqual(cure.explanation["content"], "The cause is a stale dev server.")


class UnresolvedTest(RecallCase):
    def test_it_shows_the_first_tries_and_not_where_the_turn_went(self):
        error, place = "ImportError: cannot import name 'soft_unicode'", {"workspace": "/src/app"}
        self.record(
            ran("pytest", 1, "2026-03-02T09:00:00Z", error),
            ran("pip install -U jinja2", 0, "2026-03-02T09:01:00Z"),
            turn("I have not fixed it.", "work", "assistant", "2026-03-02T09:02:00Z", **place),
            *(ran(f"make other{n}", 0, f"2026-03-02T09:1{n}:00Z") for n in range(9)),
            turn("Stopping here, so bye.", "work", "assistant", "2026-03-02T09:30:00Z", **place),
        )
        self.assert_in_order(self.call("fix", error=error), "jinja2", "not fixed it", "no later")
