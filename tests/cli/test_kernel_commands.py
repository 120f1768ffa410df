"""`kernel` and `rules` as commands, and counters in `report` and `info`."""

import csv
import io
import re

import ncu
from harness import CommandTest, faults
from job import MS, US, Job
from ncu import IDLE, launch

BARRIERS = IDLE | {"stalls": {"barrier": 9.0}}  # can win 75% of the launch
SHAPE = {"grid": (1000, 1, 1)}  # as Job launches them


class KernelCommandTest(CommandTest):
    def setUp(self):
        super().setUp()
        launches = [launch("copy"), launch("scan", **BARRIERS), launch("scan", **BARRIERS)]
        self.path = self.write("a.ncu-rep", ncu.report(*launches))

    def test_kernels_rank_by_time_and_launches_keep_file_order(self):
        result = self.json("kernel", self.path)
        self.assertEqual(result["schema"], "gpuwhy/kernel/1")
        rows = [(row["name"], row["count"], row["saves_ns"]) for row in result["kernels"]]
        self.assertEqual(rows, [("scan", 2, 1_500_000), ("copy", 1, None)])
        self.assertEqual([item["name"] for item in result["launches"]], ["copy", "scan", "scan"])

    def test_against_a_baseline_in_another_form(self):
        def launches(*durations):
            return [launch(name, duration=float(ms * MS)) for name, ms in durations]

        before = launches(("up", 1), ("down", 3), ("down", 5), ("flat", 100), ("gone", 1))
        after = launches(("down", 1), ("flat", 104), ("fresh", 1), ("up", 2))
        paths = [
            self.write("new.csv", ncu.raw_csv(*after)),
            "--baseline",
            self.write("old.ncu-rep", ncu.report(*before)),
        ]
        rows = [
            (row["short_name"], row["change"], row["percent"])
            for row in self.json("kernel", *paths)["rows"]
        ]
        paired = [("up", "slower", 100), ("flat", "same", 4), ("down", "faster", -75)]
        self.assertEqual(rows, [*paired, ("fresh", "new", None), ("gone", "removed", None)])
        self.assertIn(
            "down faster 4.00 ms 1.00 ms -75.0% 2 1", self.prose("kernel", *paths, "--name", "down")
        )
        self.assertIn("does not go with", self.refusal("kernel", *paths, "--launch", 0))
        self.assertIn("would replace", self.refusal("kernel", *paths, "-o", paths[2]))

    def test_text_puts_the_verdict_first_and_fits(self):
        lines = self.text("kernel", self.path, env={"COLUMNS": "80"}).splitlines()
        verdict = next(line for line in lines if line.startswith("SLOW"))
        self.assertIn("barrier in scan", verdict)
        self.assertLessEqual(max(len(line) for line in lines if "gpuwhy" not in line), 80)
        for topic in ("throughput", "coalescing", "occupancy", "pipes", "stalls"):
            self.assertTrue(any(line.startswith(f"  {topic} ") for line in lines), topic)

    def test_picking_launches(self):
        def picked(*options):
            return [item["id"] for item in self.json("kernel", self.path, *options)["launches"]]

        self.assertEqual(picked("--name", "SC*"), [1, 2])
        self.assertEqual(picked("--launch", 2), [2])
        self.assertEqual(picked("--limit", 1), [1, 2])
        self.assertIn("Did you mean 'scan'", self.refusal("kernel", self.path, "--name", "scam"))
        self.assertIn("no launch has the id 9", self.refusal("kernel", self.path, "--launch", 9))

    def test_raw_metrics(self):
        options = ("kernel", self.path, "--launch", 0, "--metric", "dram__bytes_*.sum")
        wanted = {"dram__bytes_read.sum": 320e6, "dram__bytes_write.sum": 320e6}
        self.assertEqual(self.json(*options)["launches"][0]["raw_metrics"], wanted)
        self.assertIn("0 dram__bytes_read.sum 320000000", self.prose(*options))
        rows = csv.DictReader(io.StringIO(self.text(*options, "--format", "csv")))
        self.assertEqual({row["metric"]: float(row["value"]) for row in rows}, wanted)
        self.assertIn("no metric's name", self.refusal("kernel", self.path, "--metric", "nope"))

    def test_csv_has_a_row_for_each_launch(self):
        rows = list(csv.DictReader(io.StringIO(self.text("kernel", self.path, "--format", "csv"))))
        self.assertEqual([row["finding"] for row in rows], ["", "barrier", "barrier"])
        self.assertEqual((rows[1]["top_stall"], rows[1]["lts_t_bytes"]), ("barrier", ""))

    def test_names_stay_text(self):
        path = self.write("b", ncu.report(launch("=cmd\x1b[31m|<b>")))
        self.assertNotIn("\x1b", self.text("kernel", path))
        self.assertIn(",'=cmd", self.text("kernel", path, "--format", "csv"))
        self.assertNotIn("<b>", self.text("kernel", path, "--format", "markdown"))

    def test_several_files_are_read_together(self):
        self.write("more/b.csv", ncu.raw_csv(launch("fill")))
        self.write("more/run.log", "==PROF== Connected to process 1\n")
        launches = self.json("kernel", self.folder)["launches"]
        self.assertEqual([item["id"] for item in launches], [0, 1, 2, 0])
        self.assertTrue(launches[3]["file"].endswith("more/b.csv"))

    def test_rules_are_listed_explained_and_run_singly(self):
        self.assertEqual(len(self.json("rules")["rules"]), 14)
        self.assertIn("--section SourceCounters", self.prose("rules", "uncoalesced"))
        self.assertIn("Did you mean 'tail'", self.refusal("rules", "tails"))
        result = self.json("kernel", self.path, "--rule", "memory,tail")
        self.assertEqual([item["findings"] for item in result["launches"]], [[], [], []])
        self.assertNotIn("HEALTHY", result["verdict"])

    def test_report_and_info_take_counters(self):
        report = self.json(self.path)
        self.assertEqual((report["status"], faults(report)), ("slow", {"barrier": 1_500_000}))
        tuned = self.json(self.write("b", ncu.report(launch("a"), launch("b"))))
        self.assertEqual((tuned["status"], tuned["findings"]), ("healthy", []))
        empty = self.json(self.write("c", ncu.report(launch(only=["registers"]))))
        self.assertEqual(empty["status"], "unclear")
        info = self.json("info", self.path)
        self.assertEqual(
            (info["kernels"], info["kernel_total_ns"], info["copies"]), (3, 3 * MS, None)
        )
        self.assertEqual(info["devices"][0]["architecture"], "Ampere")

    def test_the_wrong_kind_of_profile_points_to_the_right_command(self):
        self.assertIn("`gpuwhy kernel`", self.refusal("top", "kernels", self.path))
        self.assertIn("needs a timeline", self.refusal("report", self.path, "--steps", "1"))
        self.assertIn("would replace", self.refusal("kernel", self.path, "-o", self.path))
        job = Job()
        job.launch("k", MS)
        self.assertIn("is a timeline", self.refusal("kernel", job.save_kineto(self.folder / "t")))


class JoinTest(CommandTest):
    def timeline(self, *kernels, pause=0):
        """Ten steps of the given (name, time, blocks)."""
        job = Job()
        for _ in job.steps(10):
            job.spend(pause)
            for name, length, blocks in kernels:
                job.launch(name, length, blocks=blocks)
            if pause:
                job.synchronise()
        return job.save_kineto(self.folder / "trace.json")

    def join(self, timeline, *launches):
        return self.json("report", timeline, self.write("counters", ncu.report(*launches)))

    def test_findings_are_weighed_by_the_real_run(self):
        timeline = self.timeline(("scan", 4 * MS, 1000), ("rare", MS, 1000), ("copy", 5 * MS, 1000))
        rare = launch("rare", **SHAPE, **BARRIERS, duration=9e6)
        report = self.join(
            timeline, rare, launch("scan", **SHAPE, **BARRIERS), launch("copy", **SHAPE)
        )
        steps = report["ledger"][0]["steps"]
        found = [(f["where"].split(",")[0], f["saves_ns"] / steps) for f in report["findings"]]
        self.assertEqual(
            [(name, round(gain)) for name, gain in found], [("scan", 3 * MS), ("rare", 750 * US)]
        )
        self.assertEqual((report["status"], report["counters_command"]), ("gpu-bound", None))
        self.assertEqual(report["remarks"][-1], "The counters cover 100% of the time in kernels.")

    def test_only_the_measured_shape_counts(self):
        timeline = self.timeline(("scan", 4 * MS, 1000), ("scan", 6 * MS, 2000))
        report = self.join(timeline, launch("scan", **SHAPE, **BARRIERS))
        self.assertAlmostEqual(
            faults(report)["barrier"], report["ledger"][0]["steps"] * 3 * MS, delta=1
        )
        self.assertEqual(report["measured_kernels"][0]["measured_pct"], 40)
        other = self.join(timeline, launch("scan", grid=(7, 1, 1), **BARRIERS))
        self.assertNotIn("barrier", faults(other))
        self.assertIn("other launch shapes", other["warnings"][0])

    def test_spellings_of_one_name_match_and_other_instances_do_not(self):
        traced = "void at::native::apply<4, true, at::native::{}<float>, 2ul>(int, char const*)"
        timeline = self.timeline(
            (traced.format("AddFunctor"), 4 * MS, 1000), (traced.format("MulFunctor"), 6 * MS, 1000)
        )
        for signature in (
            "void at::native::apply<(int)4, (bool)1, at::native::AddFunctor<float>, "
            "(unsigned long)2>(int, const char *)",
            "void apply<4, 1, AddFunctor<float>, 2>(int, T3)",
        ):
            item = launch("apply", **SHAPE, **BARRIERS)
            item.signature = signature
            [row] = self.join(timeline, item)["measured_kernels"]
            self.assertAlmostEqual(row["percent"], 40, delta=0.1)
        for item.signature in ("void apply<8, 1, AddFunctor<float>, 2>(int, T3)", "apply"):
            self.assertIn("none of their kernels", self.join(timeline, item)["warnings"][0])

    def test_counters_clear_a_dominant_kernel(self):
        timeline = self.timeline(("copy", 10 * MS, 1000))
        self.assertIn("dominant-kernel", faults(self.json(timeline)))
        report = self.join(timeline, launch("copy", **SHAPE))
        self.assertEqual((report["status"], report["findings"]), ("healthy", []))

    def test_counters_of_a_small_part_do_not_make_a_job_healthy(self):
        timeline = self.timeline(
            ("copy", 2 * MS, 1000), ("scan", 4 * MS, 1000), ("sort", 4 * MS, 1000)
        )
        report = self.join(timeline, launch("copy", **SHAPE))
        self.assertEqual((report["status"], report["findings"]), ("gpu-bound", []))

    def test_counters_that_cannot_show_efficiency_do_not_make_a_job_healthy(self):
        names = ("copy", "scan", "sort")
        timeline = self.timeline(*((name, 3 * MS, 1000) for name in names))
        for figures in (["duration"], ["duration", "sm", "memory"]):
            launches = [launch(name, **SHAPE, **IDLE, only=figures) for name in names]
            self.assertEqual(self.join(timeline, *launches)["status"], "gpu-bound")

    def test_a_kernel_wins_no_more_than_the_host_allows(self):
        job = Job()
        for _ in job.steps(10):
            for _ in range(20):
                job.launch("scan", 300 * US, blocks=1000)
                job.spend(500 * US)
        report = self.join(job.save_kineto(self.folder / "t"), launch("scan", **SHAPE, **BARRIERS))
        [found] = (f for f in report["findings"] + report["next_in_line"] if f["id"] == "barrier")
        self.assertLessEqual(found["figures"]["likely_saves_ns"], found["saves_ns"])

    def test_an_idle_gpu_keeps_its_verdict(self):
        timeline = self.timeline(("scan", MS, 1000), pause=20 * MS)
        alone = self.json(timeline)
        report = self.join(timeline, launch("scan", **SHAPE, **BARRIERS))
        self.assertEqual(report["verdict"], alone["verdict"])
        self.assertEqual(report["findings"][0]["id"], alone["findings"][0]["id"])

    def test_a_timeline_alone_gives_the_profiling_command(self):
        timeline = self.timeline(
            ("void ns::scan<int>(int*)", 6 * MS, 1000),
            ("it's $(odd)", 2 * MS, 1000),
            ("ncclDevKernel_AllReduce_Sum_f32_RING_LL", 3 * MS, 1000),
            ("tiny", 50 * US, 1000),
        )
        command = self.json(timeline)["counters_command"]
        self.assertRegex(
            command, r"^ncu --set full -k 'regex:\^\(scan\|[\w.]+\)\$' (-s \d+ )?-c 2 -o "
        )
        self.assertIn(f"    {command}\n", self.text(timeline))

    def test_the_profiling_command_reaches_every_kernel_that_it_names(self):
        def asked(*kernels):
            command = self.json(self.timeline(*kernels))["counters_command"]
            return re.search(r"\^\((.*)\).* -c (\d+)", command).groups()

        large = [("scan", 20 * MS, 1000), ("solve", 19 * MS, 1000)]
        for length, before, expected in (
            (200 * US, True, ("scan|solve", "2")),  # the largest, but the others outweigh it
            (100 * US, True, ("scan|solve", "2")),
            (400 * US, True, ("fill", "100")),
            (200 * US, False, ("fill|scan|solve", "100")),
        ):
            frequent = [("fill", length, 1000)] * 150
            self.assertEqual(asked(*(frequent + large if before else large + frequent)), expected)

    def test_no_ncu_command_for_another_vendor(self):
        job = Job()
        job.gpu_name = "AMD Instinct MI300X"
        job.launch("scan", MS, call="hipLaunchKernel")
        self.assertIsNone(self.json(job.save_kineto(self.folder / "t"))["counters_command"])
