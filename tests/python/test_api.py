"""The Python API gives the program's answers. It needs nothing but Python."""

import gc
import html
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import gpuwhy
from harness import CommandTest
from job import MS, training_job
from samples import write_counters
from test_folders import rank_job, stating

ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"
HOSTILE = '</script>"><img src=x onerror=alert(1)>\x1b[2J'


class ApiTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.path = training_job(load=5 * MS).save_kineto(self.folder / "trace.json")
        self.profile = gpuwhy.open(self.path)

    def save_ranks(self):
        (self.folder / "job").mkdir()
        for rank in range(4):
            rank_job(rank, slow=2).save_kineto(self.folder / f"job/{rank}.json", **stating(rank))
        return self.folder / "job"

    def code_of(self, function, *arguments, **options):
        with self.assertRaises(gpuwhy.Error) as caught:
            function(*arguments, **options)
        return caught.exception.code


class Results(ApiTest):
    def test_they_are_the_json_and_the_file_is_read_once(self):
        path, profile = self.path, self.profile
        whatif = ("--fix", "loader", "--fix", "no-sync", "--scale", "gemm=0.5")
        right = [
            self.json(path),
            self.json("info", path),
            self.json("whatif", path, *whatif),
            self.json("top", "kernels", path, "--in", "forward", "--any-thread"),
        ]
        report = profile.report()
        path.unlink()
        answers = [
            report,
            profile.info(),
            profile.whatif(["loader", "no-sync"], scale={"gemm": 0.5}),
            profile.ask("top", "kernels", in_="forward", any_thread=True, name=None),
        ]
        self.assertEqual(answers, right)
        self.assertEqual(report["findings"][0]["id"], "data-loading")

    def test_no_answer_depends_on_those_before_it(self):
        questions = [{}, {"step_range": "forward"}, {"steps": "2:3"}, {"step_range": "backward"}]
        for options in questions + questions[::-1]:
            words = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
            self.assertEqual(self.profile.report(**options), self.json(self.path, *words))
            rows = self.json("top", "steps", self.path, *words)["rows"]
            self.assertEqual(
                self.profile.top("steps", **options)["name"], [r["name"] for r in rows]
            )
        # More than the library keeps.
        for limit in [*range(1, 40)] * 2:
            self.assertEqual(
                len(self.profile.ask("top", "steps", limit=limit)["rows"]), min(limit, 6)
            )
        draws = {self.profile.ask("sql", "select random() as r")["rows"][0]["r"] for _ in range(3)}
        self.assertEqual(len(draws), 3)

    def test_ranks_counters_and_selections(self):
        job, counters = self.save_ranks(), self.folder / "counters.ncu-rep"
        write_counters(counters)
        self.assertEqual(gpuwhy.open(job).stragglers(), self.json("stragglers", job))
        self.assertEqual(gpuwhy.open(job).ranks()["rank"], [0, 1, 2, 3])
        self.assertEqual(gpuwhy.open(counters).kernel(), self.json("kernel", counters))
        selected = gpuwhy.open(job, rank=0, steps="2:3")
        self.assertEqual(selected.report(), self.json(job, "--rank=0", "--steps=2:3"))
        # It must not give all steps to someone who asked for two.
        self.assertEqual(self.code_of(selected.table, "kernels"), "usage")

    def test_a_diff_and_its_gate(self):
        after = training_job().save_kineto(self.folder / "after.json")
        faster = gpuwhy.diff(self.profile, after, gate=3)
        self.assertEqual(faster, self.json("diff", self.path, after, "--gate=3"))
        self.assertEqual((faster["verdict"], faster.passed), ("faster", True))
        self.assertFalse(gpuwhy.diff(after, self.path, gate=3).passed)
        self.assertEqual(gpuwhy.diff(self.profile, self.profile)["verdict"], "same")

    def test_it_prints_as_text_and_is_stored_as_a_dict(self):
        report = self.profile.report()
        self.assertEqual(str(report), self.text(self.path).rstrip())
        self.assertEqual(pickle.loads(pickle.dumps(report)), json.loads(json.dumps(report)))
        self.profile.close()
        self.assertEqual(str(report), str(dict(report)))
        self.assertIsNone(report._repr_html_())

    def test_a_name_stays_text(self):
        job = training_job()
        job.ops[0].name = job.ops[-1].name = HOSTILE
        profile = gpuwhy.open(job.save_kineto(self.path))
        report, table = profile.report(), profile.table("kernels")
        frame = re.fullmatch(
            r'<iframe sandbox="allow-scripts" [^<>]*srcdoc="([^"<>]*)"[^<>]*></iframe>',
            report._repr_html_(),
        )
        self.assertEqual(html.unescape(frame[1]), self.text(self.path, "--format=html"))
        self.assertEqual(table[0]["name"], HOSTILE)
        self.assertIn("&lt;img", table._repr_html_())
        self.assertNotIn("<img", table._repr_html_())
        self.assertNotIn("\x1b", f"{table}{report}")


class Tables(ApiTest):
    def test_events_are_the_rows_of_sql(self):
        for path in (self.path, self.save_ranks()):
            for name in ("kernels", "copies", "api_calls", "ranges", "gpu_ops", "steps", "ledger"):
                right = self.json("sql", path, f"select * from {name}")
                table = gpuwhy.open(path).table(name)
                self.assertEqual((table.columns, list(table)), (right["columns"], right["rows"]))
        self.assertEqual(len(self.profile.table("kernels")), 18)

    def test_a_table_that_several_threads_fill(self):
        profile = gpuwhy.open(training_job(steps=12_000).save_nsys(self.folder / "run.sqlite"))
        table, right = profile.table("kernels"), profile.sql("select * from kernels")
        self.assertEqual([name for name in right.columns if table[name] != right[name]], [])
        self.assertEqual(table["step"], [1 + row // 3 for row in range(36_000)])

    def test_the_subjects_of_top(self):
        def totals(rows):
            return [(row["name"], row["count"], row["total_ns"]) for row in rows]

        right = self.json("top", "apis", self.path)["rows"]
        self.assertEqual(totals(self.profile.table("apis")), totals(right))
        self.assertEqual(self.profile.table("apis").columns, list(right[0]))
        phases = self.json("top", "phases", self.path)["rows"]
        self.assertEqual(totals(self.profile.table("phases")), totals(phases))
        self.assertTrue(phases)
        backward = self.profile.top("kernels", in_="backward")
        self.assertEqual(totals(backward), [("gemm_c", 6, 6 * MS)])
        self.assertEqual(len(self.profile.top("kernels", limit=2)), 2)

    def test_rows_and_columns(self):
        table = self.profile.table("kernels")
        self.profile.close()
        self.assertEqual(table["name"], ["gemm_a", "softmax_b", "gemm_c"] * 6)
        self.assertEqual(table["rank"], [None] * 18)
        self.assertEqual((table[-1], table[::-5]), (list(table)[-1], list(table)[::-5]))
        self.assertRaises(IndexError, table.__getitem__, 18)
        self.assertRaises(KeyError, table.__getitem__, "nam")

    def test_a_column_of_mixed_types_loses_nothing(self):
        for values, right in (
            ("(1), (null), (0.5)", [1.0, None, 0.5]),
            ("('a'), (2), (0.1), (null)", ["a", "2", "0.1", None]),
            (f"({2**53 + 1}), (0.5)", [str(2**53 + 1), "0.5"]),
            (f"({-(2**63)}), (null)", [-(2**63), None]),
            ("(cast(x'ff' as text)), (cast(x'fe' as text)), ('')", ["\ufffd", "\ufffd", ""]),
        ):
            self.assertEqual(self.profile.sql(f"values {values}")["column1"], right)

    def test_an_unrecorded_table_warns(self):
        write_counters(self.folder / "counters.ncu-rep")
        with self.assertWarnsRegex(gpuwhy.ProfileWarning, "`kernels` is empty"):
            table = gpuwhy.open(self.folder / "counters.ncu-rep").table("kernels")
        self.assertEqual((len(table), len(table.warnings)), (0, 1))


class Failures(ApiTest):
    def test_they_are_exceptions_with_codes(self):
        profile = self.profile
        self.assertRaisesRegex(FileNotFoundError, "gone.json", gpuwhy.open, "gone.json")
        self.assertEqual(self.code_of(gpuwhy.open, self.write("a.json", "{]")), "bad-input")
        self.assertEqual(self.code_of(gpuwhy.open), "usage")
        self.assertEqual(self.code_of(gpuwhy.profile, on_trace_ready=print), "usage")
        self.assertEqual(self.code_of(gpuwhy.open, f"{self.path}\0.gz"), "usage")
        self.assertEqual(self.code_of(gpuwhy.open, self.path, steps=(2, 5)), "usage")
        self.assertEqual(self.code_of(profile.report, limt=3), "usage")
        self.assertEqual(self.code_of(profile.report, output=self.folder / "a.txt"), "usage")
        self.assertEqual(self.code_of(profile.table, "kernel"), "usage")
        self.assertEqual(self.code_of(profile.report, device=9), "no-data")
        self.assertEqual(len(profile.table("kernels")), 18)
        with profile:
            pass
        self.assertEqual(self.code_of(profile.report), "usage")

    def test_ctrl_c_ends_a_call(self):
        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        self.assertRaises(KeyboardInterrupt, self.profile.sql, ENDLESS)
        self.assertEqual(len(self.profile.table("kernels")), 18)

    def test_other_threads_run_and_may_close_or_cancel(self):
        with ThreadPoolExecutor(2) as pool:
            calls = [pool.submit(self.code_of, self.profile.sql, ENDLESS) for _ in range(2)]
            while len(self.profile._calls) < 2:
                time.sleep(0.01)
            self.profile.close()
            while not all(call.done() for call in calls):
                self.profile.cancel()
        self.assertEqual([call.result() for call in calls], ["cancelled"] * 2)

    def test_closing_frees_it_at_once_even_after_a_failure(self):
        gc.disable()
        self.addCleanup(gc.enable)
        handle = weakref.ref(self.profile._open.handle)
        report = self.profile.report()
        try:
            self.profile.table("none")
        except gpuwhy.Error:
            self.profile.close()
        for thread in threading.enumerate():
            if thread.name == "gpuwhy":
                thread.join()
        self.assertEqual((handle(), report["status"]), (None, "slow"))


class Importing(CommandTest):
    def test_it_loads_nothing_of_the_analysis(self):
        script = "from gpuwhy import *; import sys; print(open.__module__, *sys.modules)"
        printed = subprocess.check_output([sys.executable, "-S", "-c", script], text=True)
        module, *loaded = printed.split()
        self.assertIn(module, ("io", "_io"))
        ours = {name for name in loaded if name.startswith("gpuwhy.")}
        self.assertEqual(ours, {"gpuwhy._guard", "gpuwhy._recorder", "gpuwhy._steps"})
        self.assertEqual({"ctypes", "json", "pathlib"} & set(loaded), set())

    def test_the_server_says_what_to_install(self):
        self.write("hidden/mcp.py", "")
        told = self.refusal("mcp", env={"PYTHONPATH": str(self.folder / "hidden")})
        self.assertRegex(told, r"needs the extra gpuwhy\[mcp\].* -m pip install 'mcp>=")
