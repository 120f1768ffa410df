"""Dumps as people keep them, damaged ones, and the answer in each format."""

import csv
import gzip
import io
import os
import pickle
import random

from dumps import Job, as_json, as_pickle
from test_hang_rules import DumpTest, stuck


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


class Files(DumpTest):
    def test_names_protocols_and_compression(self):
        job = stuck()
        self.write("a/job77_rank0_1700000000.pkl", pickle.dumps(job.dump(0), protocol=5))
        self.write("a/host1/_dump_1.gz", gzip.compress(as_pickle(job.dump(1))))
        self.write("a/rank_2/dump.json", b"\xef\xbb\xbf" + as_json(job.dump(2)) + b"\r\n")
        self.write("a/v2_trace_3", pickle.dumps(job.dump(3), protocol=4))
        self.write("a/train.log", "Watchdog caught collective operation timeout")
        answer = self.json("stragglers", self.folder / "a")
        self.assert_blames(answer, [2], "never-arrived")
        self.assertEqual((answer["ranks"], answer["warnings"]), (4, []))

    def test_damaged_ranks_are_named_and_the_rest_analysed(self):
        dump = stuck().dump(1)
        marker = self.folder / "ran"
        for content, cause in (
            (b"", "the file is empty"),
            (as_pickle(dump)[:-30], "the file is cut off"),
            (as_json(dump)[:-30], "the file is cut off"),
            (as_json(dump).replace(b"true", b"@", 1), "not valid JSON"),
            (b"\0" * 500, "neither a pickle nor JSON"),
            (as_pickle(dump | dict(more=Payload(marker))), "opcode GLOBAL would run Python code"),
            (as_pickle(dump | dict(entries=[{}])), "entry 1: it lacks"),
            (as_pickle(stuck().dump(3)), "not in its own group 2"),
        ):
            with self.subTest(cause):
                folder = self.save(stuck())
                path = self.write(folder / "trace_1", content)
                answer = self.json("stragglers", folder)
                self.assert_blames(answer, [2], "never-arrived")
                self.assertRegex(answer["warnings"][0], f"Rank 1 is damaged: {path}: .*{cause}")
        self.assertFalse(marker.exists())

    def test_of_two_dumps_of_a_rank_the_later(self):
        folder = self.save(stuck())
        self.write(folder / "early_0", as_pickle(Job(4).train(1).dump(0)))
        answer = self.json("stragglers", folder)
        self.assert_blames(answer, [2], "never-arrived")
        self.assertRegex(answer["warnings"][0], "Rank 0 is here twice: .*trace_0 is used")

    def test_refusals(self):
        content = as_pickle(stuck().dump(0))
        self.assertIn("only in its name", self.refusal("stragglers", self.write("dump", content)))
        cut = self.write("cut_0", content[:-5])
        self.assertRegex(self.refusal("stragglers", cut), f"{cut}: byte \\d+: the file is cut off")
        whole = self.write("whole_0", content)
        self.assertIn("absent_1", self.refusal("stragglers", whole, self.folder / "absent_1"))
        for command in ("stragglers", "info"):
            self.assertIn("would replace", self.refusal(command, whole, "-o", whole))
        self.assertEqual(whole.read_bytes(), content)

    def test_an_option_that_dumps_have_no_use_for_is_named(self):
        folder = self.save(stuck())
        for command, option, value in (("stragglers", "--steps", "2:5"), ("report", "--rank", "1")):
            answer = self.json(command, folder, option, value)
            self.assert_blames(answer, [2], "never-arrived")
            self.assertIn(f"{option} does not apply to dumps", " ".join(answer["warnings"]))

    def test_other_commands_point_to_stragglers(self):
        folder = self.save(stuck())
        info = self.json("info", folder / "trace_3")
        self.assertEqual(
            [info[key] for key in ("format", "rank", "entries", "pending", "kernels")],
            ["flight-recorder", 3, 7, 1, None],
        )
        self.assertIn(f"gpuwhy stragglers {folder}/\n", self.text("info", folder / "trace_3"))
        self.assertIn("gpuwhy stragglers", self.refusal("top", "kernels", folder / "trace_3"))
        self.assertIn("gpuwhy stragglers", self.refusal("top", "kernels", folder))

    def test_the_layout_of_early_releases(self):
        def early(dump):
            keys = ("pg_id", "profiling_name", "state", "retired")
            entries = [
                {key: e[key] for key in keys} | dict(seq_id=e["collective_seq_id"])
                for e in dump["entries"]
            ]
            return as_pickle(dict(version="1.0", entries=entries))

        job = Job(3).train().call([0, 2], done=False)
        self.assert_blames(self.judge(job, form=early), [1], "never-arrived")

    def test_a_pickle_that_shares_everything_is_read_in_linear_time(self):
        dump = stuck().dump(0)
        shape = [1] * 50000
        entry = dump["entries"][0] | dict(input_sizes=[shape] * 50000, frames=[{}] * 50000)
        path = self.write("trace_0", as_pickle(dump | dict(entries=[entry] * 50000)))
        self.assertEqual(self.json("info", path)["entries"], 50000)

    def test_random_damage_never_crashes(self):
        job = stuck().transfer(1, "recv", 0, done=False)
        folder = self.save(job)
        for seed in range(150):
            chance = random.Random(seed)
            dump = job.dump(1)
            odd = chance.choice(
                [-1, 0, 2**62, 2**70, None, "[9999999]", [[]], {}, 1.5, "nccl:send 1->77"]
            )
            for fields in (chance.choice(dump["entries"]), dump["pg_config"]["1"], dump):
                if seed % 2 and chance.random() < 0.4:
                    fields[chance.choice(list(fields))] = odd
            content = bytearray(as_pickle(dump) if seed % 4 else as_json(dump))
            for _ in range(0 if seed % 2 else 3):
                content[chance.randrange(len(content))] = chance.randrange(256)
            self.write(folder / "trace_1", bytes(content))
            self.assertIn(self.json("stragglers", folder)["ranks"], (3, 4), seed)
            job = stuck().transfer(1, "recv", 0, done=False)


class Pages(DumpTest):
    def test_frames_and_each_format(self):
        frames = [
            dict(name="barrier", filename="/lib/torch/distributed/distributed_c10d.py", line=4),
            dict(name="log\x1b[2J", filename="train.py", line=17),
        ]
        job = Job(3).train().call([0, 2], done=False)
        folder = self.save(job.call([1], "=*barrier*", done=False, frames=frames))
        answer = self.json("stragglers", folder)
        self.assertEqual((answer["schema"], answer["slowdown"]), ("gpuwhy/stragglers/1", None))
        self.assertEqual(
            answer["culprits"],
            [
                dict(rank=1, cause="hang", hang_kind="wrong-call", lost_ns=None, host=None)
                | dict(group="0", operation="all_reduce", sequence=4, step=None, phase=None)
                | dict(frames=["log\x1b[2J (train.py:17)"])
            ],
        )
        self.assertIn(
            "Rank 1 made that call at log\\x1b[2J (train.py:17)", self.prose("stragglers", folder)
        )
        self.assertIn("\\*barrier\\*", self.text("stragglers", folder, "--format", "markdown"))
        rows = list(csv.DictReader(io.StringIO(self.text("stragglers", folder, "--format", "csv"))))
        self.assertEqual(
            [(r["rank"], r["role"]) for r in rows],
            [("1", "culprit"), ("0", "victim"), ("2", "victim")],
        )
        self.assertFalse(rows[0]["operation"].startswith("="))
