"""`gpuwhy export`: the command itself, stats and folded stacks."""

import os
import resource
import signal
import subprocess
import time
from collections import Counter

from exports import ExportTest
from harness import PROGRAM
from job import MS, US, Job, Op, Span, training_job

FORMATS = ("perfetto", "chrome", "sqlite", "stats", "folded")
STATS_HEADER = (
    '"Name","Calls","TotalDurationNs","AverageNs","Percentage","MinNs","MaxNs","StdDev"\n'
)


class Command(ExportTest):
    def setUp(self):
        super().setUp()
        self.trace = training_job().save_kineto(self.folder / "trace.json")

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def test_the_ending_implies_the_format(self):
        for to, ending in zip(FORMATS, ("pftrace", "json", "sqlite", "csv", "folded")):
            path = self.folder / f"implied.{ending}"
            self.text("export", self.trace, "-o", path)
            self.assertEqual(path.read_bytes(), self.export(to, self.trace).read_bytes(), to)

    def test_bad_usage_says_what_to_do(self):
        out = self.folder / "out.bin"
        for arguments, words in (
            (("-o", out), "--to perfetto, chrome"),
            (("--to", "perfeto", "-o", out), "Did you mean 'perfetto'"),
            (("--to", "sqlite"), "needs a regular file"),
            (("--to", "chrome", "--steps", "2", "-o", out), "holds the whole profile"),
            (("--to", "chrome", "-o", self.folder / "a.json.gz"), "not compressed"),
            (("--to", "stats", "-o", self.folder / "no" / "a.csv"), "a.csv: cannot write"),
        ):
            self.assertIn(words, self.refusal("export", self.trace, *arguments))
        self.assertEqual(list(self.files()), ["trace.json"])

    def test_never_over_an_input(self):
        training_job().save_kineto(self.folder / "other.json")
        os.link(self.trace, self.folder / "hard")
        os.symlink(self.trace, self.folder / "soft")
        before = self.files()
        for to in FORMATS:
            for source, out in ((self.trace, "hard"), (self.trace, "soft"), (self.folder, "soft")):
                message = self.refusal("export", source, "--to", to, "-o", self.folder / out)
                self.assertIn("would replace this profile", message)
        with self.trace.open() as stdin:
            command = [PROGRAM, "export", "-", "-o", self.trace]
            self.assertEqual(
                subprocess.run(command, stdin=stdin, capture_output=True).returncode, 2
            )
        self.assertEqual(self.files(), before)

    def test_a_full_disk_leaves_the_old_file(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))

        out = self.write("old", "what was there")
        before = self.files()
        for to in FORMATS:
            command = [PROGRAM, "export", self.trace, "--to", to, "-o", out]
            result = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True)
            self.assertEqual(result.returncode, 2, to)
            self.assertIn("old: cannot write", result.stderr)
            self.assertEqual(self.files(), before)

    def test_an_interruption_leaves_nothing(self):
        endless = "with recursive c(n) as (select 1 union all select n from c) select max(n) from c"
        job = subprocess.Popen([PROGRAM, "sql", self.trace, endless, "-o", self.folder / "a.csv"])
        self.addCleanup(job.kill)
        while len(list(self.folder.iterdir())) == 1 and job.poll() is None:
            time.sleep(0.01)
        job.terminate()
        self.assertEqual(job.wait(60), -signal.SIGTERM)
        self.assertEqual(list(self.files()), ["trace.json"])

    def test_a_damaged_rank_fails_the_whole(self):
        ranks = [self.trace, self.write("rank1.json", '{"traceEvents": [{"ph": "X", "ts": 1}]}')]
        for to in FORMATS:
            message = self.refusal("export", *ranks, "--to", to, "-o", self.folder / "out")
            self.assertIn("rank1.json", message)
        self.assertEqual(sorted(self.files()), ["rank1.json", "trace.json"])

    def test_pipes(self):
        piped = self.text("export", "-", "--to", "stats", stdin=self.trace.read_bytes())
        self.assertEqual(piped, self.export("stats", self.trace).read_text())

    def test_secrets_stay_out(self):
        trace = training_job().save_kineto(self.trace, environment={"TOKEN": "hunter2"})
        for to in FORMATS:
            self.assertNotIn(b"hunter2", self.export(to, trace).read_bytes())


class Stats(ExportTest):
    def job(self):
        job = Job()
        for name, length in (("a", 90 * MS), ("a", 10 * MS), ('=b("c")', 100 * US), ("d", 1000)):
            job.launch(name, length)
        return job

    def test_rocprofs_columns_and_numbers_from_every_source(self):
        right = STATS_HEADER + (
            '"a",2,100000000,50000000.000000,99.90,10000000,90000000,56568542.494924\n'
            '"\'=b(""c"")",1,100000,100000.000000,0.0999,100000,100000,0.00000000e+00\n'
            '"d",1,1000,1000.000000,9.990e-04,1000,1000,0.00000000e+00\n'
        )
        for save in (Job.save_kineto, Job.save_nsys, Job.save_rocprof):
            source = save(self.job(), self.folder / save.__name__)
            self.assertEqual(self.export("stats", source).read_text(), right)

    def test_ranks_add_up_and_steps_select(self):
        ranks = [training_job().save_kineto(self.folder / f"rank{n}.json") for n in range(3)]
        self.assertIn('"gemm_a",18,18000000,', self.export("stats", *ranks).read_text())
        selected = self.export("stats", *ranks, "--steps", "2:3")
        self.assertIn('"gemm_a",6,6000000,', selected.read_text())

    def test_unknown_figures_stay_empty(self):
        old = self.write("a.csv", "Name,Calls,TotalDurationNs,AverageNs,Percentage\nk,2,10,5,100\n")
        path = self.export("stats", old)
        self.assertEqual(path.read_text(), STATS_HEADER + '"k",2,10,5.000000,100.00,,,\n')
        self.assertEqual(self.json("top", "kernels", path), self.json("top", "kernels", old))
        self.assertIn("no timeline", self.refusal("export", old, "--to", "perfetto"))


class Folded(ExportTest):
    def stacks(self, job, *options):
        path = self.export("folded", job.save_kineto(self.folder / "trace.json"), *options)
        lines = [line.rsplit(" ", 1) for line in path.read_text().splitlines()]
        self.assertEqual(max(Counter(stack for stack, _ in lines).values()), 1)
        return {stack: int(time) for stack, time in lines}

    def test_work_belongs_to_the_ranges_that_launched_it(self):
        right = {
            "ProfilerStep;forward;gemm_a": 6 * MS,
            "ProfilerStep;forward;softmax_b": 6 * MS,
            "ProfilerStep;backward;gemm_c": 6 * MS,
        }
        self.assertEqual(self.stacks(training_job()), right)
        self.assertEqual(set(self.stacks(training_job(), "--steps", "2").values()), {MS})

    def test_frames_threads_and_odd_names(self):
        job = Job()
        job.launch("inside", 7)
        job.launch("elsewhere", 5, thread=2)
        for depth, name in enumerate(("train.py(3): main", "a;b\nc", "aten::mm")):
            job.ranges.append(Span(name, job.now - MS + depth, job.now))
        job.launch("after", 3)
        job.ranges.append(Span("ends in the call", job.now - 5 * US, job.now - US))
        job.ops.append(Op("orphan", job.now, job.now + 2))
        right = {
            "train.py(3): main;a:b\\nc;aten::mm;inside": 7,
            "elsewhere": 5,
            "after": 3,
            "(launch not recorded);orphan": 2,
        }
        self.assertEqual(self.stacks(job), right)

    def test_frames_of_an_unknown_thread_are_in_no_stack(self):
        job = Job()
        with job.range("threading.py(359): wait", thread=0), job.range("shared", thread=0):
            job.launch("k", 9)
        self.assertEqual(self.stacks(job), {"shared;k": 9})

    def test_ranges_that_keep_overlapping_do_not_pile_up(self):
        for name, deepest in (("request", 2), ("request {}", 10)):
            job = Job()
            with job.range("serve"):
                job.spend(MS)
                for number in range(300):
                    job.ranges.append(Span(name.format(number), job.now - 1, job.now + 5 * MS))
                    job.launch("k", 9, call_length=20 * US)
                job.spend(10 * MS)
            stacks = self.stacks(job)
            self.assertEqual(sum(stacks.values()), 300 * 9)
            self.assertLessEqual(max(stack.count(";") for stack in stacks), deepest)
            self.assertTrue(all(stack.startswith("serve;request") for stack in stacks))

    def test_very_deep_ranges_keep_the_innermost(self):
        job = Job()
        job.launch("k", 9)
        job.ranges += [Span(f"r{n}", job.now - MS + n, job.now + MS - n) for n in range(2000)]
        [(stack, length)] = self.stacks(job).items()
        self.assertEqual((stack.count(";"), length), (1024, 9))
        self.assertRegex(stack, "^r976;r977;.*;r1999;k$")
