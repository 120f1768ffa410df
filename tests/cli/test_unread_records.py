"""Nothing that looks like a device's work vanishes unnamed."""

import json

from harness import CommandTest
from job import MS, Job, training_job
from nvprof import save_nvprof

KIND = "CUPTI_ACTIVITY_KIND_"


class PyTorch(CommandTest):
    def renamed(self, job, **categories):
        text = job.kineto_text()
        for old, new in categories.items():
            text = text.replace(f'"cat": "{old}"', f'"cat": "{new}"')
        return self.write("job.json", text)

    def test_other_accelerators_are_read(self):
        job = training_job(load=5 * MS)
        right = self.json(self.renamed(job))["ledger"]
        for calls, work in (("xpu_runtime", "kernel"), ("mtia_runtime", "mtia_ccp_events")):
            report = self.json(self.renamed(job, cuda_runtime=calls, kernel=work))
            self.assertEqual((report["ledger"], report["warnings"]), (right, []))

    def test_an_mtia_s_waits_are_no_work_and_its_dma_is_a_copy(self):
        job = Job()
        for name in ("remote", "event_wait", "event_record", "dma_request"):
            job.launch(name, MS)
        info = self.json("info", self.renamed(job, kernel="mtia_ccp_events"))
        self.assertEqual((info["kernels"], info["copies"]), (1, 1))

    def test_unknown_categories_are_named_and_counted(self):
        path = self.renamed(training_job(), kernel="npu_task", cuda_runtime="npu_api")
        host, device = self.json("info", path)["warnings"]
        self.assertRegex(host, "^Events of the category npu_api .*: 18")
        self.assertRegex(device, "^GPU records of the category npu_task .*: 18")

    def test_a_block_of_zeros_is_damage_wherever_it_lies(self):
        text = training_job(steps=40).kineto_text().encode()
        first = text.index(b'"kernel"') + 1000
        for start in range(first, first + 300, 23):
            path = self.write("job.json", text[:start] + bytes(2048) + text[start + 2048 :])
            info = self.json("info", path)
            self.assertIn(f"skipped: 1, the first at byte {start}.", info["warnings"][0])
            self.assertTrue(110 <= info["kernels"] < 120, info["kernels"])
            self.assertEqual(info["kernel_total_ns"], info["kernels"] * MS)

    def test_an_amd_gpu_is_named_whatever_its_number(self):
        job = Job()
        job.launch("gemm", MS, device=9)
        job.gpu_name, job.capability = "AMD Instinct MI300X", 9
        trace = json.loads(job.kineto_text())
        for name in (job.gpu_name, None):
            path = self.write("job.json", json.dumps(trace))
            self.assertEqual(self.json("info", path)["devices"][0]["name"], name)
            trace["deviceProperties"][1]["name"] = "AMD Instinct MI210"


class Tables(CommandTest):
    def info(self, *statements):
        return self.json("info", training_job().save_nsys(self.folder / "a.sqlite", *statements))

    def test_a_version_suffix_changes_nothing(self):
        renames = (f"alter table {t} rename to {t}_V3" for t in (f"{KIND}KERNEL", "NVTX_EVENTS"))
        self.assertEqual(self.info(*renames), self.info())

    def test_tables_of_work_that_are_not_read_are_named(self):
        for table in (f"{KIND}MEM_DECOMPRESS", f"{KIND}KERNEL_V2", "VULKAN_WORKLOAD"):
            copy = f"create table {table} as select * from {KIND}KERNEL"
            self.assertRegex(self.info(copy)["warnings"][0], f"the table {table} .*: 18")
            self.assertEqual(self.info(f"{copy} limit 0")["warnings"], [])

    def test_a_block_of_zeros_in_a_table_is_refused(self):
        path = next(training_job().save_rocprof(self.folder).glob("*kernel_trace.csv"))
        text = path.read_bytes()
        start, end = text.index(b"softmax_b"), text.rindex(b"softmax_b")
        path.write_bytes(text[:start] + bytes(end - start) + text[end:])
        self.assertIn("line 3: a block of zeros", self.refusal("info", path))

    def test_rocprof_s_markers_are_no_kernels(self):
        rows = "Name,Calls,TotalDurationNs,AverageNs,Percentage\nk(),3,90,30,100\nMarker,5,0,0,0\n"
        self.assertEqual(self.json("info", self.write("r.stats.csv", rows))["kernels"], 3)


class Nvprof(CommandTest):
    def save(self, job):
        return save_nvprof(self.folder / "job.nvvp", job)

    def test_it_reads_as_nsight_systems_would_have_it(self):
        job = training_job(load=5 * MS)
        job.launch("HtoD", MS, call="cudaMemcpy", size=1 << 20, pageable=True)
        old, new = self.save(job), job.save_nsys(self.folder / "job.sqlite")
        self.assertEqual(self.json("info", old)["format"], "nvprof")
        self.assertEqual(self.json(old)["ledger"], self.json(new)["ledger"])
        for subject in ("kernels", "copies", "apis", "ranges"):
            self.assertEqual(*(self.json("top", subject, path)["rows"] for path in (old, new)))

    def test_a_rare_function_shows_by_its_number(self):
        job = Job()
        job.call("cudaRare", MS)
        self.assertIn("(runtime call 9999)", self.text("top", "apis", self.save(job)))
