"""Each planted fault is found with its gain, and a healthy job gets no alarm."""

from harness import CommandTest, faults
from job import MS, US, Job, Op, Span, training_job

SGEMM = "volta_sgemm_128x64_nn"
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"


def filler(job, length=MS):
    """Ordinary work, in kernels of which none dominates."""
    for name in ("gemm_a", "softmax_b", "gemm_c", "gemm_d"):
        job.launch(name, length // 4)


class Findings(CommandTest):
    def report(self, job, *options):
        report = self.json("report", job.save_nsys(self.folder / "job.sqlite"), *options)
        self.assert_adds_up(report)
        return report

    def finding(self, job, expected_id, saves_ns):
        first = self.report(job)["findings"][0]
        self.assertEqual(first["id"], expected_id)
        # A fix leaves a cost, such as a launch.
        self.assertAlmostEqual(first["saves_ns"], saves_ns, delta=0.02 * saves_ns)
        self.assertTrue(first["title"] and first["evidence"] and first["advice"])
        return first

    def stalled_job(self, stall):
        """In each of 4 steps the host stalls with the GPU drained, which costs no lead."""
        job = Job()
        for _ in job.steps(4):
            stall(job)
            filler(job)
            job.spend(job.gpu_free - job.now)
        return job

    def test_healthy_job(self):
        report = self.report(training_job())
        self.assertEqual((report["status"], report["findings"]), ("gpu-bound", []))
        self.assertTrue(report["verdict"].startswith("GPU-BOUND: the GPU is busy for 99.9%"))

    def test_long_synchronisation_while_the_gpu_works_is_no_fault(self):
        job = training_job()
        job.synchronise("cudaDeviceSynchronize")
        report = self.report(job)
        self.assertEqual(report["findings"], [])
        self.assertIn("17.9 ms in cudaDeviceSynchronize", report["remarks"][0])

    def test_data_loading_costs_only_what_the_gpu_does_not_hide(self):
        job = training_job(steps=4, load=10 * MS)
        finding = self.finding(job, "data-loading", 3 * (7 * MS + 10 * US))  # after warm-up
        self.assertEqual(finding["figures"]["batch_ns"], 10 * MS)
        self.assertIn("num_workers=4", finding["advice"])

    def test_loader_on_another_thread_is_not_blamed(self):
        job = self.stalled_job(lambda job: job.spend(3 * MS))
        job.ranges.append(Span("enumerate(DataLoader)", 0, job.now, thread=2))
        self.assertEqual(list(faults(self.report(job))), ["host-code"])

    def test_garbage_collection_on_any_thread(self):
        def collect(job):
            with job.range("gc.collect", thread=2):
                job.spend(2 * MS)

        self.finding(self.stalled_job(collect), "gc", 8 * MS)

    def test_host_code_is_located(self):
        def log(job):
            with job.range("outer"):
                job.spend(US)
                with job.range("logging"):
                    job.spend(2 * MS)

        finding = self.finding(self.stalled_job(log), "host-code", 4 * (2 * MS + 6 * US))
        self.assertEqual(finding["where"], "logging 2.00 ms")
        unknown = dict(phase=None, operator=None, kernel=None, stack=[])
        self.assertEqual(finding["location"], unknown | dict(range="logging"))
        self.assertIsNone(finding["fix"])
        self.assertTrue(6 * MS < finding["figures"]["likely_saves_ns"] < 8 * MS)

    def test_slow_calls(self):
        calls = {
            "cudaMalloc_v3020": "allocation",
            "cuModuleLoadData": "compilation",
            "cudaMemGetInfo": "host-code",
        }
        for call, expected in calls.items():
            with self.subTest(call):
                job = self.stalled_job(lambda job, call=call: job.call(call, 2 * MS))
                finding = self.finding(job, expected, 8 * MS)
                self.assertEqual(finding["where"], call.split("_v")[0] + " 2.00 ms")

    def test_running_a_compiled_model_is_not_compilation(self):
        def run(job):
            with job.range("train.py(7): main"), job.range("torch/_inductor/compile_fx.py(9): run"):
                job.spend(2 * MS)

        report = self.json("report", self.stalled_job(run).save_kineto(self.folder / "t.json"))
        self.assertEqual(list(faults(report)), ["host-code"])
        self.assertIn("main (train.py:7)", report["findings"][0]["where"])
        frame = dict(file="train.py", line=7, function="main")
        self.assertEqual(report["findings"][0]["location"]["stack"], [frame])

    def test_profiler_overhead(self):
        job = self.stalled_job(lambda job: job.call("flush", 2 * MS))
        path = job.save_nsys(
            self.folder / "job.sqlite",
            "create table PROFILER_OVERHEAD as select start, [end], globalTid, nameId"
            " from CUPTI_ACTIVITY_KIND_RUNTIME where [end] - start = 2000000",
        )
        report = self.json("report", path)
        self.assertEqual(faults(report), {"profiler-overhead": 8 * MS})
        self.assertEqual(report["status"], "unclear")

    def test_waiting_is_called_harmless_only_while_the_gpu_computes(self):
        for name, fields in (("gemm", {}), ("HtoD", {"call": "cudaMemcpyAsync", "size": 1 << 28})):
            job = Job()
            for _ in job.steps(6):
                job.launch(name, 20 * MS, **fields)
                job.launch("scale", MS)
                job.synchronise()
            remarks = self.json(job.save_kineto(self.folder / name))["remarks"]
            self.assertEqual(any("Not a problem" in line for line in remarks), name == "gemm")

    def test_a_lone_copy_is_not_gpu_bound(self):
        job = Job()
        job.launch("DtoH", 3 * US, call="cudaMemcpyAsync", size=4)
        self.assertEqual(self.json(job.save_kineto(self.folder / "t"))["status"], "unclear")

    def test_counters_are_not_asked_for_where_kernels_hardly_run(self):
        job = self.stalled_job(lambda job: job.spend(200 * MS))
        self.assertIsNone(self.json(job.save_kineto(self.folder / "t"))["counters_command"])

    def test_launch_bound(self):
        job = Job()
        for _ in job.steps(4):
            for number in range(10):
                job.spend(45 * US)
                job.launch(f"kernel_{number}", 10 * US)
        finding = self.finding(job, "launch-bound", 50 * US + 39 * 40 * US)
        self.assertEqual(finding["figures"]["typical_kernel_ns"], 10 * US)
        self.assertIn("Replay the launches as a CUDA graph", finding["advice"])

    def test_gaps_between_long_kernels_are_not_the_cost_of_launching(self):
        job = Job()
        for _ in job.steps(4):
            for number in range(10):
                job.spend(895 * US)
                job.launch(f"kernel_{number}", 600 * US)
        finding = self.finding(job, "launch-bound", 900 * US + 39 * 300 * US)
        self.assertIn("does more than launch them", finding["advice"])

    def test_long_work_after_a_wait_is_host_code(self):
        job = Job()
        for _ in job.steps(4):
            filler(job, 2 * MS)
            job.synchronise()
            job.spend(5 * MS)
        idle = self.report(job)["ledger"][0]["idle"]
        self.assertEqual((idle["sync"], idle["host-code"]), (0, 3 * (5 * MS + 5 * US)))

    def test_a_wait_owns_the_slow_launches_after_it_up_to_its_own_length(self):
        job = Job()
        for _ in job.steps(4):
            for number in range(20):
                job.spend(195 * US)
                job.launch(f"small_{number}", 10 * US)
            job.launch("large", 2 * MS)
            job.synchronise()
            job.synchronise()  # finds the GPU idle, and must not clear the debt
        idle = self.report(job)["ledger"][0]["idle"]
        self.assertEqual(idle["sync"], 3 * (2 * MS + 5 * US))

    def test_reading_a_scalar_is_a_sync_and_not_a_pageable_copy(self):
        job = Job()
        for _ in job.steps(4):
            filler(job, 400 * US)
            job.launch("DtoH", US, call="cudaMemcpyAsync", size=4, pageable=True)
            job.now = job.calls[-1].end = job.gpu_free + 200 * US
        finding = self.finding(job, "host-sync", 3 * 205 * US)
        self.assertIn("reading 4 B each", finding["evidence"])

    def test_queue_stall_is_not_blamed_on_what_the_host_does_meanwhile(self):
        job = Job()
        job.launch("first", MS)
        job.gpu_free += 50 * MS
        job.launch("second", MS)
        job.synchronise()
        self.finding(job, "queue-stall", 50 * MS)
        self.assertEqual(self.report(job)["status"], "unclear")

    def busy_job(self, extra):
        """The host is far ahead, and each of 4 steps has 4 ms of ordinary work besides."""
        job = Job()
        for _ in job.steps(4):
            extra(job)
            filler(job, 4 * MS)
        return job

    def test_waste_in_busy_time(self):
        def many(name, length, **fields):
            return lambda job: [
                job.launch(name, length, call_length=100, **fields) for _ in range(250)
            ]

        copy = {"call": "cudaMemcpyAsync", "size": 1 << 20}
        cases = [
            ("exposed-communication", 8 * MS, lambda job: job.launch(ALL_REDUCE, 2 * MS)),
            ("exposed-copies", 8 * MS, lambda job: job.launch("HtoD", 2 * MS, **copy)),
            ("small-copies", 8 * MS, many("DtoD", 8 * US, **copy)),
            ("tiny-kernels", 3.9 * MS, many("add", 4 * US)),
            ("no-tensor-cores", 9.7 * MS, lambda job: job.launch(SGEMM, 2 * MS)),
            ("small-grid", 6 * MS, lambda job: job.launch("narrow", 2 * MS, blocks=25)),
            ("dominant-kernel", 12 * MS, lambda job: job.launch("solve", 6 * MS)),
            (
                "pageable-copy",
                8 * MS - 4 * 40 * US,  # a megabyte still crosses the link
                lambda job: job.launch("HtoD", 2 * MS, **copy, pageable=True),
            ),
        ]
        for expected, saves, extra in cases:
            with self.subTest(expected):
                found = faults(self.report(self.busy_job(extra)))
                self.assertEqual(list(found), [expected])
                self.assertAlmostEqual(found[expected], saves, delta=0.02 * saves)

    def test_no_tensor_cores_needs_a_gpu_that_has_them(self):
        job = self.busy_job(lambda job: job.launch(SGEMM, 2 * MS))
        for job.gpu_name, job.capability in (
            ("Tesla P100", 6),
            ("GeForce GTX 1660", 7),
            ("?", None),
        ):
            self.assertEqual(self.report(job)["findings"], [])

    def test_overlapped_work_is_no_fault(self):
        job = training_job()
        for op in list(job.ops):
            job.ops.append(Op(ALL_REDUCE, op.start, op.end, stream=8))
            job.ops.append(Op("narrow", op.start, op.end - US, stream=9, blocks=1))
            op.blocks = 10
        report = self.report(job)
        self.assertEqual((report["findings"], report["ledger"][0]["communication_ns"]), ([], 0))

    def test_gain_is_capped_when_the_host_is_the_limit(self):
        job = Job()
        for _ in job.steps(4):
            job.launch(ALL_REDUCE, 2 * MS)
            job.spend(6 * MS)
            job.launch("gemm_a", 100 * US)
        report = self.report(job)
        self.assertEqual(list(faults(report)), ["host-code"])
        (waiting,) = report["next_in_line"]
        self.assertEqual((waiting["id"], waiting["saves_ns"]), ("exposed-communication", 0))
        self.assertEqual(waiting["figures"]["uncapped_ns"], 8 * MS)

    def test_unified_memory(self):
        job = Job()
        job.launch("touch", 100 * US)
        job.gpu_free += 500 * US
        job.ops.append(Op("migration", job.gpu_free - 10 * US, job.gpu_free, size=4096))
        slow = job.launch("touch", 900 * US)
        job.ops.append(Op("migration", slow.start + US, slow.start + 2 * US, size=4096))
        self.finding(job, "unified-memory", 490 * US + 10 * US + 800 * US)

    def test_idle_without_calls_is_unknown_and_never_healthy(self):
        job = self.stalled_job(lambda job: job.spend(3 * MS))
        job.calls, job.ranges = [], []
        report = self.report(job)
        self.assertEqual((report["status"], faults(report)), ("unclear", {}))
        self.assertEqual(report["findings"][0]["id"], "unexplained-idle")
        self.assertIsNone(report["ledger"][0]["slack_ns"])

    def test_graphs_whose_kernels_are_not_recorded_do_not_read_as_a_host_fault(self):
        def run_graph(job):
            job.call("cudaGraphLaunch", 10 * US)
            job.call("cudaStreamSynchronize", 20 * MS)

        report = self.report(self.stalled_job(run_graph))
        self.assertEqual((report["status"], faults(report)), ("unclear", {}))
        self.assertIn("Graphs are launched", report["findings"][0]["evidence"])

    def test_jitter_names_the_step_and_its_cause(self):
        job = Job()
        for number in job.steps(40):
            job.call("cudaMalloc", MS if number == 6 else 0)
            filler(job)
            job.spend(job.gpu_free - job.now)
        (note,) = self.report(job)["findings"]
        self.assertEqual(
            (note["id"], note["saves_ns"], note["figures"]["step"]), ("step-jitter", 0, 7)
        )
        self.assertIn("allocation, by 1.00 ms", note["evidence"])

    def test_a_barely_used_gpu_raises_no_alarm(self):
        job = training_job()
        for start in (job.ops[0].start, job.gpu_free):
            job.now = job.gpu_free = start
            job.launch("fill", US, device=1)
        report = self.report(job)
        self.assertEqual((report["status"], len(report["ledger"])), ("gpu-bound", 2))

    def test_a_gpu_that_only_copies_is_judged_only_if_no_other_computes(self):
        job = training_job()
        for start in (job.ops[0].start, job.gpu_free):
            job.now = job.gpu_free = start
            job.launch("HtoD", 2 * MS, size=1 << 20, device=1)
        report = self.report(job)
        self.assertEqual((report["status"], report["findings"]), ("gpu-bound", []))
        self.assertEqual(self.report(job, "--device", 1)["status"], "slow")

    def test_another_process_on_the_gpu_is_seen_behind_its_later_short_kernels(self):
        job = training_job(load=10 * MS)
        job.ops += [
            Op("gemm", 990 * MS, job.gpu_free, pid=7),
            Op("short", 991 * MS, 992 * MS, pid=7),
        ]
        self.assertIn("Another process", " ".join(self.report(job)["remarks"]))

    def test_a_fault_that_gpus_share_is_told_once(self):
        job = training_job(load=10 * MS)
        job.ops += [Op(op.name, op.start, op.end, op.correlation, device=1) for op in job.ops]
        self.assertEqual([f["id"] for f in self.report(job)["findings"]], ["data-loading"])
        self.assertIn("One thread feeds several GPUs", self.prose(self.folder / "job.sqlite"))
        self.assertIn("on device 0 and 1 more", self.text(self.folder / "job.sqlite"))
        self.assertEqual(
            [lane["device"] for lane in self.report(job, "--device", 1)["ledger"]], [1]
        )
