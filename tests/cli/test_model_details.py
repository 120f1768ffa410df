"""What importers read beside the timeline, as the Chrome export shows and keeps it."""

import json

from harness import CommandTest
from job import MS, Job
from waits import KIND, native_report, pytorch_trace, save_export

RECORD, STREAM_WAIT, EVENT, STREAM, DEVICE = range(5)
OS_CALL, DESCHEDULED, SAMPLED = range(3)
SYNCS = [(RECORD, 2, 7), (STREAM_WAIT, 3, 20), (EVENT, 4, None), (STREAM, 5, 7), (DEVICE, 6, None)]


class Details(CommandTest):
    def records(self, source):
        """By kind. They must survive a second export."""
        found = []
        for path in (self.folder / "once.json", self.folder / "twice.json"):
            self.text("export", source, "-o", path)
            source, records = path, {}
            for event in json.loads(path.read_text())["traceEvents"]:
                kind = event.get("cat", event["name"].removeprefix("gpuwhy_"))
                records.setdefault(kind, []).append(event.get("args"))
            del records["process_name"], records["process"]
            found.append(records)
        self.assertEqual(*found)
        return found[0]

    def assert_has_syncs(self, records):
        syncs = [(s["kind"], s["correlation"], s["stream"]) for s in records["sync"]]
        self.assertEqual(syncs, SYNCS)

    def assert_has_all(self, records):
        self.assert_has_syncs(records)
        self.assertEqual(records["default_stream"], [{"process": 0, "id": 7}])
        kernel, device = records["kernel"][0], records["device"][0]
        self.assertEqual((kernel["registers per thread"], kernel["shared memory"]), (64, 3072))
        self.assertEqual((device["clock_hz"], device["memory_bytes"]), (10**9, 0))
        names = [name["text"] for name in records["host_state_name"]]
        self.assertEqual(
            [(s["kind"], names[s["name"]], s["end"] - s["start"]) for s in records["host_state"]],
            [
                (OS_CALL, "read", 50),
                (DESCHEDULED, "descheduled", 30),
                (SAMPLED, "libz.so\nmain", MS),
            ],
        )

    def test_an_export_of_nsight_systems(self):
        export = save_export(self.folder / "job.sqlite")
        self.assert_has_all(self.records(export))

    def test_a_native_report(self):
        report = native_report()
        self.assert_has_all(self.records(self.write("job.nsys-rep", report.content())))

    def test_a_pytorch_trace(self):
        records = self.records(self.write("job.json", pytorch_trace()))
        self.assert_has_syncs(records)
        self.assertEqual([s["record_correlation"] for s in records["sync"]], [0, 2, 2, 0, 0])
        self.assertNotIn("shared memory", records["kernel"][0])

    def test_only_the_program_s_own_prefetch_is_one(self):
        job = Job()
        for _ in range(3):
            job.launch("migration", MS, call="cudaMemPrefetchAsync", size=4096)
        job.launch("HtoD", MS, call="cudaMemcpyAsync", size=4096)
        export = job.save_nsys(
            self.folder / "job.sqlite",
            f"alter table {KIND}MEMCPY add migrationCause",
            f"update {KIND}MEMCPY set migrationCause = rowid",
        )
        migration, prefetch, pinned = 2, 8, 16
        flags = [copy["flags"] for copy in self.records(export)["gpu_memcpy"]]
        self.assertEqual(flags, [migration | prefetch, migration, migration, pinned])
