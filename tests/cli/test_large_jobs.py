"""The short cuts that large profiles take leave the answers alone."""

import json
import sqlite3
from contextlib import closing

from harness import CommandTest
from job import MS, US, Job


class LargeJobs(CommandTest):
    def test_a_window_of_a_long_run_is_predicted_from_its_own_steps(self):
        job = Job()
        for step in job.steps(700):
            for number in range(100):
                job.spend((55 if 400 <= step < 410 else 25) * US)
                job.launch(f"kernel_{number}", 20 * US)
        path = job.save_nsys(self.folder / "job.sqlite")
        for steps, launch_us in (("3:8", 30), ("403:408", 60), ("693:698", 30)):
            with self.subTest(steps):
                whatif = self.json("whatif", path, "--steps", steps, "--scale", "kernel_=0.5")
                self.assertAlmostEqual(whatif["after_ns"], 100 * launch_us * US, delta=15 * US)
                self.assertEqual(whatif["unexplained_percent"], 0)
                rows = self.json("top", "path", path, "--steps", steps)["rows"]
                self.assertEqual(sum(row["total_ns"] for row in rows), 600 * launch_us * US)
                self.assertNotIn("unexplained", json.dumps(rows).lower())

    def test_a_path_that_is_walked_in_parts_loses_no_time(self):
        job = Job()
        for _ in job.steps(2100):
            job.spend(MS)
            for _ in range(100):
                job.launch("solve", 20 * US)
            job.synchronise()
        path = job.save_nsys(self.folder / "job.sqlite")
        rows = self.json("top", "path", path, "--steps", "2:2100")["rows"]
        right = {"solve": 2 * MS, "(host code)": MS, "cudaLaunchKernel": 5 * US}
        self.assertEqual(
            {row["name"]: row["total_ns"] for row in rows},
            {name: 2099 * length for name, length in right.items()},
        )

    def test_kernels_are_rated_alike_however_many_they_are(self):
        eager = "void at::native::vectorized_elementwise_kernel<4, at::native::{}<float>>(int)"
        findings = []
        for step_count in (6, 1500):
            job = Job()
            for _ in job.steps(step_count):
                job.launch("ampere_fp16_s16816gemm_fp16_128x128_ldg8_f2f_tn", 100 * US)
                for number in range(22):
                    functor = "CUDAFunctor_add" if number % 2 else "MulFunctor"
                    job.launch(eager.format(functor), (50 + number) * US)
            first = self.json("report", job.save_nsys(self.folder / f"{step_count}.sqlite"))
            findings.append(first["findings"][0])
        self.assertIn("unfused", findings[0]["id"])
        self.assertEqual(findings[1]["evidence"], findings[0]["evidence"])

    def test_an_export_of_many_rows_keeps_each_id(self):
        job = Job()
        for number in range(5000):
            job.launch(
                "HtoD" if number % 37 == 0 else "solve", US, size=8 if number % 37 == 0 else None
            )
        export = self.folder / "export.sqlite"
        self.text("export", job.save_nsys(self.folder / "job.sqlite"), "-o", export)
        with closing(sqlite3.connect(export)) as database:
            rows = database.execute("select id, call_id, correlation from gpu_ops").fetchall()
        self.assertEqual(sorted(rows), [(number,) * 3 for number in range(1, 5001)])

    def test_findings_keep_their_place_in_the_code_among_many_gpus(self):
        job = Job()
        for _ in job.steps(6):
            with job.range("shuffle"):
                job.spend(20 * MS)
            for device in range(40):
                job.launch("solve", 20 * US, device=device)
        finding = self.json("report", job.save_kineto(self.folder / "job.json"))["findings"][0]
        self.assertEqual((finding["id"], finding["location"]["range"]), ("host-code", "shuffle"))

    def test_a_character_is_escaped_at_every_place_of_a_long_name(self):
        job = Job()
        names = {f"{'k' * place}{odd}{'z' * 20}" for place in range(1, 35) for odd in '"\\é'}
        for name in sorted(names):
            job.launch(name, 20 * US)
        rows = self.json("top", "kernels", job.save_kineto(self.folder / "job.json"))["rows"]
        self.assertEqual({row["source_name"] for row in rows}, names)
