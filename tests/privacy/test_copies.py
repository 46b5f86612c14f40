"""Erasure and ignore rules reach every copy of a text, and every folder of a project."""

import json
import os
import shutil
import time
import unittest

from tests.collectors.tools import Claude, Copilot, jsonl
from tests.support import HomeCase, needs, note

WORDS = "the launch word is plumjam"


class CopiesCase(HomeCase):
    def shown(self):
        return self.urchin("export").stdout + self.urchin("recent").stdout

    def copilot_list(self, *prompts):
        text = json.dumps({"commandHistory": prompts})
        path = self.write(".copilot/command-history-state.json", text)
        os.utime(path, (time.time() - 3600,) * 2)

    def read_all_again(self):
        for name in ("checkpoints", "index"):
            shutil.rmtree(self.data / name)
        self.urchin("collect")
        self.urchin("doctor", "--deep")


class Erasure(CopiesCase):
    def listed_then_written(self):
        """The recall list is collected; the transcript is returned unsaved."""
        claude = Claude(self.home)
        claude.prompt(WORDS)
        row = {"display": WORDS, "timestamp": claude.millis, "sessionId": claude.session}
        self.write(".claude/history.jsonl", jsonl({**row, "project": claude.workspace}))
        self.urchin("collect")
        self.assertEqual(self.contents(), [WORDS])
        return claude

    def test_earlier_versions_go_with_an_event(self):
        versions = [note(f"{WORDS} 0")]
        for number in (1, 2):
            replaces = {"replaces": [versions[-1]["id"]]}
            versions.append({**note(f"{WORDS} {number}"), "corrects": replaces})
        lines = jsonl(*versions, note("other"))
        self.urchin("import", "-", given=lines)
        self.urchin("forget", "--id", versions[-1]["id"], "--yes")
        self.urchin("import", "-", given=lines)
        self.assertEqual(self.contents(), ["other"])

    def test_a_stand_in_goes_with_its_original(self):
        self.listed_then_written().save()
        self.urchin("collect")
        self.urchin("forget", "--id", self.journal()[-1]["id"], "--yes")
        self.assert_nowhere("plumjam")
        self.read_all_again()
        self.assert_nowhere("plumjam")

    def test_an_erased_stand_in_keeps_out_its_original_but_not_a_later_repeat(self):
        claude = self.listed_then_written()
        self.urchin("forget", "--id", self.journal()[0]["id"], "--yes")
        claude.save()
        self.read_all_again()
        self.assert_nowhere("plumjam")
        claude.millis += 3_600_000
        claude.prompt(WORDS)
        claude.save()
        self.urchin("collect")
        self.assertEqual(self.contents(), [WORDS])

    def test_every_repeated_option_counts(self):
        for flag, field in [("--session",) * 2, ("--source",) * 2, ("--text", "--title")]:
            with self.subTest(flag):
                names = [f"{word}{field}" for word in ("first", "second")]
                self.store.record([{**note("x"), field[2:]: name} for name in names])
                self.urchin("forget", flag, names[0], flag, names[1], "--yes")
                for name in names:
                    self.assert_nowhere(name)

    def test_a_session_that_is_not_collected_is_pointed_out(self):
        done = self.urchin("forget", "--session", "3f9a12c4", "--dry-run")
        self.assertIn("no collected session starts with 3f9a12c4", done.stderr)

    def test_before_names_its_cutoff_and_refuses_an_unclear_unit(self):
        hours = {"recent": 24 * 20, "old": 24 * 40}
        for text, age in hours.items():
            then = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - age * 3600))
            self.store.record_one(note(text, timestamp=then))
        for age in ("1M", "1ms"):
            done = self.urchin("forget", "--before", age, "--yes", status=2)
            self.assertIn("mo for months", done.stderr)
        for age in ("1mo", "1 month ago"):
            self.assertIn("Everything before", self.urchin("forget", "--before", age, "-y").stdout)
            self.assertEqual(self.contents(), ["recent"])

    @needs("git")
    @unittest.skipIf(os.name == "nt", "needs symlinks")
    def test_a_workspace_covers_its_worktrees_links_and_spellings(self):
        self.git(self.home, "init", "acme")
        self.git(self.home / "acme", "commit", "--allow-empty", "-m", "begin")
        self.git(self.home / "acme", "worktree", "add", self.home / "tree")
        (self.home / "link").symlink_to(self.home / "acme")
        places = [str(self.home / "tree"), str(self.home / "link"), "~/acme"]
        self.store.record([note(WORDS, workspace=place) for place in places])
        self.store.record_one(note("other", workspace=str(self.home)))
        rules = self.write(".urchinignore", "ignore: ~/acme\n")
        self.assertNotIn("plumjam", self.shown())
        rules.unlink()
        self.urchin("forget", "--workspace", self.home / "link", "--yes")
        self.assertEqual(self.contents(), ["other"])


class Ignoring(CopiesCase):
    def test_a_later_rule_hides_a_reflection_on_an_ignored_command(self):
        self.store.record_one(note("pass show plumjam", kind="command", meta={"exit": 1}))
        cites = {"cites": [self.journal()[0]["id"]]}
        self.store.record_one(note("plumjam failed", "urchin-agent", "agent", meta=cites))
        rules = self.write(".urchinignore", "ignore_process: pass\n")
        self.assertNotIn("plumjam", self.shown())
        self.store.rebuild_index()
        self.assertNotIn("plumjam", self.shown())
        self.urchin("doctor", "--deep")
        rules.unlink()
        self.assertIn("plumjam failed", self.shown())

    def test_a_later_rule_hides_the_stand_in_of_an_ignored_prompt(self):
        self.copilot_list(WORDS)
        self.urchin("collect")
        copilot = Copilot(self.home, workspace="/clients/acme")
        copilot.prompt(WORDS)
        copilot.save()
        self.urchin("collect")
        self.write(".urchinignore", "ignore: /clients/acme\n")
        self.assertNotIn("plumjam", self.shown())
        self.urchin("doctor", "--deep")


class UserPatterns(CopiesCase):
    def test_a_pattern_does_not_defeat_an_ignore_rule(self):
        self.configure(redact_patterns=["acme"])
        self.write(".urchinignore", "ignore: /clients/acme\n")
        self.store.record_one(note(WORDS, workspace="/clients/acme"))
        self.assert_nowhere("plumjam")

    def test_a_pattern_spares_what_gives_an_event_its_meaning(self):
        self.configure(redact_patterns=["[0-9a-f]{8}", "role|user|claude"])
        claude = Claude(self.home)
        claude.prompt("ticket 0badcafe")
        claude.save()
        self.urchin("collect")
        (event,) = self.journal()
        self.assertEqual(event["content"], "ticket [redacted:custom]")
        self.assertEqual((event["source"], event["session"]), ("claude", claude.session))
        self.assertEqual(event["meta"], {"role": "user"})

    def test_a_new_pattern_does_not_double_a_listed_prompt(self):
        copilot = Copilot(self.home)
        copilot.prompt(WORDS)
        copilot.save()
        self.copilot_list(WORDS)
        self.urchin("collect")
        self.configure(redact_patterns=["plumjam"])
        self.urchin("collect", "--again")
        self.assertEqual(self.contents(), [WORDS])
