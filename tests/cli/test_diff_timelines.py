"""`diff` on timelines: steps, repeats, whole runs, noise and the gate."""

import csv
import io
import random

from diffing import DiffTest, changes
from job import MS, US, Job, Op, training_job


def stepped(steps=6, marker="ProfilerStep#{}", **kernels):
    """Each kernel has a length, or a list of them for several calls. No marker leaves repeats."""
    job = Job()
    for number in range(steps):
        with job.range(marker.format(number) if marker else "all"):
            for name, lengths in kernels.items():
                for length in lengths if isinstance(lengths, list) else [lengths]:
                    job.launch(name, length, call_length=0)
            job.spend(US)
            job.synchronise()
    job.ranges = job.ranges if marker else []
    return job


def irregular(scale=1, slowdown=1):
    """Its kernels come in no fixed order, so it has no repeats."""
    job = Job()
    names = ["gemm_a"] * 30 * scale + ["softmax_b"] * 20 * scale + ["adam_c"] * 10 * scale
    random.Random(1).shuffle(names)
    for name in names:
        job.launch(name, round(MS * slowdown))
    return job


class Timelines(DiffTest):
    def save(self, before, after):
        return before.save_kineto(self.folder / "a.json"), after.save_kineto(self.folder / "b.json")

    def compare(self, before, after, *options):
        return self.diff(*self.save(before, after), *options)

    def test_runs_of_different_lengths_compare_by_step(self):
        diff = self.compare(stepped(4, gemm_a=MS), stepped(40, gemm_a=MS))
        self.assertEqual((diff["verdict"], diff["basis"]), ("same", "step"))
        self.assertEqual((diff["before_ns"], diff["after_ns"]), (MS, MS))
        self.assertEqual((diff["before_samples"], diff["after_samples"]), (4, 40))

    def test_a_kernel_with_the_name_of_an_idle_cause_keeps_its_own_row(self):
        jobs = training_job(load=9 * MS), training_job(load=5 * MS)
        for op in jobs[0].ops + jobs[1].ops:
            op.name = "data-loading"
        self.assertEqual(changes(self.compare(*jobs)["parts"]), {"idle": -4 * MS})

    def test_api_calls_pair_whatever_their_version_suffixes(self):
        jobs = Job(), Job()
        for job, suffix in zip(jobs, ("_v2", "_v2_v12000")):
            job.call("cudaGetDeviceProperties" + suffix, MS)
        (row,) = self.compare(*jobs)["rows"]
        self.assertEqual((row["name"], row["reason"]), ("cudaGetDeviceProperties", "same"))

    def test_idle_time_is_split_by_cause_and_by_range(self):
        diff = self.compare(training_job(load=9 * MS), training_job(load=5 * MS))
        self.assertEqual((diff["verdict"], diff["rows"][0]["name"]), ("faster", "data-loading"))
        self.assertEqual(changes(diff["parts"]), {"idle": -4 * MS})
        self.assertIn("DataLoader", diff["ranges"][0]["name"])
        self.assertEqual(diff["ranges"][0]["change_ns"], -4 * MS)

    def test_a_kernel_counts_for_the_range_that_launched_it(self):
        slower = training_job()
        for index, op in enumerate(slower.ops):
            op.start += index // 3 * MS
            op.end += (index + 1) // 3 * MS
        diff = self.compare(training_job(), slower)
        self.assertEqual(changes(diff["ranges"]), {"backward": MS})

    def test_more_calls_are_told_from_slower_calls(self):
        before = stepped(gemm_a=[MS] * 2, softmax_b=MS, adam_c=[MS] * 2)
        after = stepped(gemm_a=[MS] * 5, softmax_b=3 * MS, adam_c=[MS // 2] * 6)
        keys = ("name", "reason", "from_calls_ns", "from_speed_ns")
        self.assertEqual(
            [tuple(row[key] for key in keys) for row in self.compare(before, after)["rows"]],
            [
                ("gemm_a", "more calls", 3 * MS, 0),
                ("softmax_b", "slower calls", 0, 2 * MS),
                ("adam_c", "more calls", 3 * MS, -2 * MS),
            ],
        )

    def test_hidden_communication_is_not_called_faster(self):
        hidden = stepped(gemm_a=4 * MS)
        for op in list(hidden.ops):
            hidden.ops.append(Op("ncclAllReduce", op.start, op.start + 2 * MS, stream=9))
        diff = self.compare(stepped(gemm_a=4 * MS, ncclAllReduce=2 * MS), hidden)
        row = diff["rows"][0]
        self.assertEqual((row["part"], row["reason"]), ("communication", "more overlap"))
        self.assertEqual((row["from_overlap_ns"], row["from_speed_ns"]), (-2 * MS, 0))

    def test_one_job_reads_the_same_in_every_format(self):
        job = training_job(load=4 * MS)
        paths = [
            job.save_kineto(self.folder / "a.json"),
            job.save_nsys(self.folder / "b.sqlite"),
            job.save_rocprof(self.folder / "c"),
        ]
        for before, after in zip(paths, paths[1:] + paths[:1]):
            diff = self.diff(before, after)
            self.assertEqual((diff["verdict"], diff["change_ns"]), ("same", 0))
            self.assertEqual(changes(diff["rows"]) | changes(diff["ranges"]), {})

    def test_another_vendors_kernels_pair_by_kind(self):
        before = stepped(ampere_sgemm_128x64_nn=4 * MS, ncclKernel_AllReduce=MS)
        after = stepped(Cijk_Ailk_Bljk_SB_MT64x16x64=2 * MS, rcclAllReduce=MS)
        diff = self.diff(
            before.save_nsys(self.folder / "a.sqlite"), after.save_rocprof(self.folder / "b")
        )
        self.assertEqual(changes(diff["categories"]), {"gemm": -2 * MS})
        self.assertEqual([row["paired_by"] for row in diff["rows"]], ["category"] * 2)

    def test_a_named_step_range_may_be_in_one_profile_only(self):
        paths = self.save(stepped(5, gemm_a=[MS] * 2), stepped(9, "batch {}", gemm_a=[MS] * 3))
        self.assertEqual(self.diff(*paths)["verdict"], "incomparable")
        diff = self.diff(*paths, "--step-range", "batch")
        self.assertEqual((diff["verdict"], diff["change_ns"]), ("slower", MS))
        self.assertIn(
            "Did you mean", self.refusal("diff", paths[1], paths[1], "--step-range=bacth 1")
        )

    def test_repeats_stand_in_for_steps(self):
        paths = self.save(*(stepped(n, None, gemm_a=MS, adam_c=MS) for n in (5, 10)))
        diff = self.diff(*paths)
        self.assertEqual((diff["verdict"], diff["basis"]), ("same", "repeat"))
        self.assertIn("--same-work", diff["remarks"][0])
        diff = self.diff(*paths, "--same-work")
        self.assertEqual((diff["verdict"], diff["basis"], diff["percent"]), ("slower", "run", 100))

    def test_a_large_kernel_outside_the_repeats_counts(self):
        jobs = [stepped(50, None, gemm_a=10 * US, adam_c=10 * US) for _ in range(2)]
        jobs[0].launch("solve", 10 * MS)
        jobs[1].launch("solve", 20 * MS)
        diff = self.compare(*jobs)
        self.assertEqual((diff["verdict"], changes(diff["rows"])), ("slower", {"solve": 10 * MS}))

    def test_a_longer_run_without_steps_is_no_regression(self):
        diff = self.compare(irregular(), irregular(scale=2))
        self.assertEqual((diff["verdict"], diff["basis"]), ("incomparable", "run"))
        self.assertIn("2 times as many", diff["headline"])

    def test_runs_cut_off_at_one_time_are_not_the_same_for_that(self):
        diff = self.compare(irregular(scale=2), irregular(slowdown=2))
        self.assertEqual(diff["verdict"], "incomparable")

    def test_a_whole_run_is_a_single_sample(self):
        for slowdown, verdict in ((1.04, "same"), (1.06, "slower")):
            paths = self.save(irregular(), irregular(slowdown=slowdown))
            diff = self.diff(*paths)
            self.assertEqual((diff["verdict"], diff["interval"]), (verdict, None))
            self.assertIn("There is no interval", self.text("diff", *paths))
            self.assertEqual(self.fails_gate(*paths, 5), verdict == "slower")

    def test_warm_up_is_cut_from_both_runs_or_from_neither(self):
        def run(pause):
            job = irregular()
            job.synchronise()
            job.spend(pause)
            job.launch("first_use", MS)
            return job

        diff = self.compare(run(4 * MS), run(6 * MS))
        self.assertEqual((diff["verdict"], diff["change_ns"]), ("same", 2 * MS))

    def test_the_slowest_gpu_is_compared(self):
        def two_gpus(length):
            job = Job()
            for _ in job.steps(5):
                job.launch("gemm_a", MS, call_length=0)
                job.gpu_free = job.now
                job.launch("gemm_a", length, call_length=0, device=1)
                job.synchronise()
            return job

        diff = self.compare(two_gpus(2 * MS), two_gpus(3 * MS))
        self.assertEqual(changes(diff["rows"]), {"gemm_a": MS})
        self.assertIn("device 1", diff["remarks"][0])

    def test_of_a_folder_of_ranks_the_one_that_the_others_wait_for_is_compared(self):
        for name, lengths in (("a", (4, 4, 4)), ("b", (4, 6, 4))):
            for rank, length in enumerate(lengths):
                job = stepped(gemm_a=length * MS, ncclAllReduce=(max(lengths) + 1 - length) * MS)
                self.write(f"{name}/{rank}.json", job.kineto_text(distributedInfo={"rank": rank}))
        diff = self.diff(self.folder / "a", self.folder / "b")
        self.assertEqual(changes(diff["rows"]), {"gemm_a": 2 * MS})
        self.assertIn("rank 1", diff["remarks"][0])
        diff = self.diff(self.folder / "a", self.folder / "b", "--rank", "0")
        self.assertEqual(changes(diff["rows"]), {"ncclAllReduce": 2 * MS})
        self.assertIn("waiting for other ranks", diff["remarks"][0])

    def test_a_gpu_that_only_copies_is_passed_over(self):
        jobs = irregular(), irregular(slowdown=2)
        for job in jobs:
            job.ops.append(Op("HtoD", 0, 9000 * MS, device=1, size=10**9))
        self.assertEqual(self.compare(*jobs)["verdict"], "slower")

    def test_a_long_warm_up_does_not_hide_a_change(self):
        def run(slowdown):
            job = irregular(slowdown=slowdown)
            job.ops[0].name = "first_use"
            job.ops += [Op(name, 0, 20 * MS) for name in ("gemm_a", "softmax_b")]
            return job

        diff = self.compare(run(1), run(1.2))
        self.assertEqual((diff["verdict"], round(diff["percent"])), ("slower", 20))

    def test_a_profile_that_is_cut_short_shows_no_gain(self):
        whole, cut = self.save(irregular(), irregular())
        cut.write_bytes(cut.read_bytes()[:-9000])
        self.assertIn("cut short", self.diff(whole, cut)["headline"])

    def test_a_kernel_cut_in_three_is_not_three_faster_repeats(self):
        def run(parts, blocks):
            job = Job()
            for _ in range(12 * parts):
                job.launch("stencil", 3 * MS // parts, blocks=blocks)
            return job

        diff = self.compare(run(1, 3000), run(3, 1000))
        self.assertEqual((diff["verdict"], diff["basis"], diff["change_ns"]), ("same", "run", 0))
        self.assertEqual(self.compare(run(1, 3000), run(3, 3000))["verdict"], "incomparable")

    def test_a_capture_of_fixed_length_compares_by_repeat(self):
        def run(repeats, length):
            return stepped(repeats, None, gemm_a=length, softmax_b=length, adam_c=length)

        diff = self.compare(run(10, 2 * MS), run(20, MS))
        self.assertEqual((diff["basis"], diff["percent"]), ("repeat", -50))

    def test_copies_around_unchanged_repeats_count(self):
        def run(copy):
            job = Job()
            job.launch("HtoD", copy, call="cudaMemcpyAsync", size=10**9)
            for _ in range(40):
                job.launch("gemm_a", MS)
                job.launch("adam_c", MS)
            return job

        diff = self.compare(run(60 * MS), run(10 * MS))
        self.assertEqual((diff["basis"], diff["change_ns"]), ("run", -50 * MS))

    def test_work_that_left_the_gpu_is_not_free(self):
        moved = Job()
        for _ in range(10):
            moved.launch("adam_c", MS)
        moved.synchronise()
        with moved.range("aten::sum"):
            moved.spend(110 * MS)
        diff = self.compare(irregular(), moved)
        self.assertEqual((diff["verdict"], round(diff["percent"])), ("slower", 100))

    def test_a_slow_context_creation_is_no_moved_work(self):
        def run(creation, copies):
            job = Job()
            job.call("cudaFree", creation)
            for _ in range(copies):
                job.launch("HtoD", MS, call="cudaMemcpyAsync", size=1000)
            job.launch("solve", 10 * MS)
            return job

        diff = self.compare(run(100 * MS, 20), run(400 * MS, 1))
        self.assertEqual((diff["verdict"], diff["change_ns"]), ("faster", -19 * MS))

    def test_a_range_around_each_part_of_a_kernel_is_no_faster_step(self):
        def run(parts):
            job = Job()
            for number in range(12 * parts):
                with job.range(f"iteration {number}"):
                    job.launch("stencil", 3 * MS // parts, blocks=3000 // parts)
            return job

        diff = self.compare(run(1), run(3))
        self.assertEqual((diff["verdict"], diff["basis"]), ("same", "run"))

    def test_a_servers_mix_of_steps_is_no_change_of_speed(self):
        def server(period, decode=2 * MS):
            job = Job()
            for number in range(1, 61):
                is_prefill = number % period == 0
                counts = "1(500)_generation_0(0)" if is_prefill else "0(0)_generation_8(8)"
                with job.range(f"execute_context_{counts}"):
                    job.launch("gemm_a", 40 * MS if is_prefill else decode)
                    job.synchronise()
            return job

        self.assertEqual(self.compare(server(20), server(5))["verdict"], "incomparable")
        self.assertEqual(self.compare(server(20), server(20, MS))["verdict"], "faster")
        diff = self.compare(server(20), server(5, MS), "--steps", "decode")
        self.assertEqual((diff["verdict"], diff["rows"][0]["change_ns"]), ("faster", -MS))
        self.assertEqual((diff["before_samples"], diff["after_samples"]), (57, 48))

    def test_a_profile_with_unread_gpu_work_shows_no_gain(self):
        whole, partial = self.save(irregular(), irregular())
        partial.write_text(partial.read_text().replace('"kernel"', '"npu_kernel"', 30))
        self.assertIn("not understood", self.diff(whole, partial)["headline"])

    def test_gpus_that_swap_their_loads_gain_nothing(self):
        def two_gpus(*lengths):
            job = Job()
            for device, length in enumerate(lengths):
                job.gpu_free = job.now
                job.launch("solve", length, device=device)
            return job

        diff = self.compare(two_gpus(90 * MS, 40 * MS), two_gpus(40 * MS, 89 * MS))
        self.assertEqual((diff["verdict"], diff["change_ns"]), ("same", -MS))

    def test_an_incomparable_diff_has_no_change_in_any_format(self):
        paths = self.save(irregular(), irregular(scale=2))
        for form in ("text", "markdown"):
            self.assertNotRegex(self.text("diff", *paths, "--format", form), r"[+-][\d.]+ ?(%|ms)")
        self.assertNotRegex(self.text("diff", *paths, "--format", "html"), r"\+100\.0%")
        empty = Job()
        empty.call("cudaMalloc", MS)
        for after in (paths[1], empty.save_kineto(self.folder / "empty.json")):
            table = self.text("diff", paths[0], after, "--format", "csv")
            rows = csv.DictReader(io.StringIO(table))
            self.assertEqual(
                {(row["verdict"], row["change_ns"], row["percent"]) for row in rows},
                {("incomparable", "", "")},
            )

    def test_repeats_that_are_given_up_leave_no_rows(self):
        rows = [("set_up", 1000 * MS, 1020 * MS)]
        rows += [(f"k{n % 3}", (1100 + 20 * n) * MS, (1101 + 20 * n) * MS) for n in range(60)]
        lines = "".join(f"Agent 0,7,{name},{start},{end}\n" for name, start, end in rows)
        header = "Agent_Id,Queue_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n"
        self.write("1_kernel_trace.csv", header + lines)
        header = "Kind,Direction,Source_Agent_Id,Destination_Agent_Id\n"
        self.write("1_memory_copy_trace.csv", header + "MEMORY_COPY,HOST_TO_DEVICE,1,0\n")
        diff = self.diff(self.folder, self.folder)
        self.assertEqual((diff["verdict"], diff["rows"]), ("incomparable", []))

    def test_random_jobs_add_up_and_mirror(self):
        names = ["gemm_a", "gemm_b", "ncclAllReduce", "softmax_1", "softmax_2", "odd", "odd_too"]
        for seed in range(25):
            source = random.Random(seed)
            jobs = Job(), Job()
            for job in jobs:
                kernels = source.sample(names, 4)
                for _ in job.steps(source.randint(1, 7)):
                    for _ in range(source.randint(1, 9)):
                        with job.range(source.choice(["forward", "aten::mm", "gc"])):
                            job.spend(source.choice([0, source.randrange(2 * MS)]))
                            job.gpu_free -= source.randrange(200 * US)
                            job.launch(source.choice(kernels), source.randrange(1, MS))
                job.ranges = job.ranges if seed % 3 else []
            with self.subTest(seed=seed):
                paths = self.save(*jobs)
                self.diff(*paths)
                self.assertEqual(self.diff(paths[0], paths[0])["verdict"], "same")

    def test_each_form_of_output_keeps_names_as_text(self):
        name = "=gemm|<b>\x1b[1m"
        paths = self.save(stepped(**{name: MS}, adam_c=MS), stepped(**{name: 2 * MS}, adam_c=MS))
        self.assertIn(
            "SLOWER: a step takes 3.00 ms, up from 2.00 ms (+50.0%).", self.prose("diff", *paths)
        )
        markdown = self.text("diff", *paths, "--format", "markdown")
        self.assertIn(
            "| 1.00 ms | 2.00 ms | +1.00 ms | +100.0% | slower calls |", markdown.replace("\\", "")
        )
        self.assertNotRegex(markdown, "<b>|\x1b")
        rows = list(csv.DictReader(io.StringIO(self.text("diff", *paths, "--format", "csv"))))
        self.assertEqual((rows[0]["name"][:3], rows[0]["change_ns"]), ("'=g", "1000000"))

    def test_bad_usage_is_refused(self):
        before, after = self.save(stepped(gemm_a=MS), stepped(gemm_a=MS))
        kept = before.read_bytes()
        for message, *arguments in (
            ("name two profiles", before),
            ("standard input", "-", "-"),
            ("needs a percentage", before, after, "--gate", "lots"),
            ("needs a percentage", before, after, "--gate", "-3"),
            ("missing.json", before, "missing.json", "--gate", "3"),
            ("6 steps", before, after, "--steps", "9:"),
            ("a.json: no GPU work is on device 3", before, after, "--device", "3"),
            ("contains 'conv'", before, after, "--name", "conv"),
            ("a.json", before, after, "-o", before),
        ):
            self.assertIn(message, self.refusal("diff", *arguments))
        self.assertEqual(before.read_bytes(), kept)

    def test_other_grids_are_remarked_on(self):
        before, after = (stepped(gemm=time, softmax=time, adam=time) for time in (MS, 4 * MS))
        self.assertEqual(self.compare(before, after)["remarks"], [])
        for op in after.ops:
            op.blocks *= 4
        self.assertIn("batch size", self.compare(before, after)["remarks"][0])
