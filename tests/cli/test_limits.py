"""Input past each stated limit is refused, under a cap on memory and on processor time."""

import gzip
import json
import os
import resource
import struct
import subprocess
import unittest
from pathlib import Path

import dumps
import ncu
import nsys_rep
import test_phase_tables as phases
from harness import PROGRAM, CommandTest
from job import US, Job, Op, Span, training_job

MIB = 1 << 20
MEMORY_CAP = 1024 * MIB
# A sanitizer reserves terabytes of addresses, and is many times slower.
IS_SANITIZED = b"__asan_init" in Path(PROGRAM).read_bytes()
SECONDS_CAP = 120 if IS_SANITIZED else 20
EVENTS = b'{"traceEvents": [{"ph": "X", "cat": "kernel", "name": "k", "ts": 1, "dur": 1}, '
STATS_HEADER = b"Name,Calls,TotalDurationNs,AverageNs,Percentage,MinNs,MaxNs,StdDev\n"


def set_caps():
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))
    resource.setrlimit(resource.RLIMIT_FSIZE, (MEMORY_CAP, MEMORY_CAP))
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))


def zstd_bomb(start, filler, gibibytes=32):
    """One raw block, then blocks of four bytes that each stand for 128 KiB of the filler."""

    def header(kind, size, is_last=False):
        return struct.pack("<I", size << 3 | kind << 1 | is_last)[:3]

    run = header(1, 128 << 10) + filler
    frame = b"\x28\xb5\x2f\xfd\x00\x38" + header(0, len(start)) + start
    return frame + run * (gibibytes << 13) + header(0, 0, is_last=True)


def gzipped(start, filler, mebibytes):
    """It expands less than the limit allows."""
    return gzip.compress(start) + gzip.compress(filler * (MIB // len(filler)), 1) * mebibytes


class Limits(CommandTest):
    def assert_refused(self, content, message, command="report"):
        path = content if isinstance(content, Path) else self.write("input", content)
        settings = os.environ | {"GPUWHY_THREADS": "2", "MALLOC_ARENA_MAX": "1"}
        result = subprocess.run(
            [PROGRAM, command, path], capture_output=True, env=settings, preexec_fn=set_caps
        )
        said = result.stderr.decode()
        self.assertEqual((result.returncode, result.stdout), (2, b""), said)
        self.assertIn(path.name, said)
        self.assertRegex(said, message)

    def test_expansion(self):
        database = training_job().save_nsys(self.folder / "run.sqlite").read_bytes()
        for start, filler in (
            (EVENTS, b" "),
            (STATS_HEADER, b"\n"),
            (database, b"\0"),
            (nsys_rep.Report(training_job()).content(), b"\0"),
            (phases.HEADER.encode() + b"\n", b"\n"),
        ):
            with self.subTest(start[:20]):
                self.assert_refused(zstd_bomb(start, filler), "expands more than 1000 times")

    def test_a_json_value(self):
        for opening in (b'{"name": "', b'{"args": ['):
            self.assert_refused(gzipped(EVENTS + opening, b"1,", 2000), "limit of 64 MiB")

    def test_nesting(self):
        self.assert_refused(gzipped(EVENTS + b'{"args": ', b"[", 2000), "limit of 64 MiB")
        deep = b'{"version": "2.10", "pg_config": {}, "entries": ' + b"[" * 100_000
        self.assert_refused(deep, "limit of 512 levels", "stragglers")

    def test_a_csv_row(self):
        self.assert_refused(gzipped(STATS_HEADER, b"k", 2000), "limit of 4 MiB for a row")
        self.assert_refused(gzipped(STATS_HEADER + b'"', b"k\n", 2000), "limit of 4 MiB for a row")
        self.assert_refused(STATS_HEADER + b"k," * 20_000 + b"\n", "limit of 16384 columns")

    def test_a_name(self):
        job = Job()
        job.launch("k" * (MIB + 1), US)
        job.save_rocprof(self.folder / "rocprof")
        for content in (
            job.kineto_text(),
            job.save_nsys(self.folder / "run.sqlite"),
            nsys_rep.Report(job).content(),
            self.folder / "rocprof",
        ):
            self.assert_refused(content, "a name of 1048577 bytes is past the limit")
        self.assert_refused(ncu.report(ncu.launch("k" * (MIB + 1))), "limit of 1 MiB")

    def test_threads_functions_and_lanes(self):
        threads, functions, lanes = Job(), Job(), Job()
        threads.calls = [Span("f", n, n + 1, thread=n + 1) for n in range(65_536)]
        functions.calls = [Span(f"f{n}x", n, n + 1) for n in range(65_536)]
        lanes.ops = [Op("k", n, n + 1, pid=n + 1) for n in range(4097)]
        for job, message in (
            (threads, "65535 threads"),
            (functions, "65535 different API functions"),
            (lanes, "4096 pairs"),
        ):
            self.assert_refused(job.save_nsys(self.folder / "run.sqlite"), f"more than {message}")

    def test_times(self):
        job = Job()
        job.launch("k", 100 * 365 * 86400 * 10**9)
        info = self.json("info", job.save_kineto(self.folder / "lone.json"))
        self.assertEqual(info["kernels"], 0)
        self.assertIn("lost their time: 1", info["warnings"][0])
        job = Job()
        for stream in range(2000):
            job.gpu_free = 0
            job.launch("k", 29 * 86400 * 10**9, stream=stream)
        self.assert_refused(job.kineto_text(), "over 70 years")

    def test_work_of_one_gpu_that_lies_years_apart(self):
        job = Job()
        job.ops += [Op("k", start, start + 1000) for start in (10**9, 10**18)]
        self.assert_refused(job.kineto_text(), "over 2 years")

    def test_a_block_of_a_native_report(self):
        report = nsys_rep.Report(training_job())
        stream, offset = report.stream()
        block = ncu.varint(5 * MIB) + ncu.varint(1025 * MIB) + bytes(5 * MIB)
        report.sections["Raw Sampling Data"] = stream[: offset + len("QDTEXT00")] + block
        self.assert_refused(report.content(), "limit of 1 GiB")

    def test_a_counter_report(self):
        names = ncu.block(names=[f"metric{n}" for n in range(200_001)])
        self.assert_refused(ncu.report(ncu.launch()) + names, "limit of 200000 names")
        stalls = {ncu.STALL_CYCLES.format(f"reason{n}"): 1.0 for n in range(65)}
        self.assert_refused(ncu.report(ncu.launch(raw=stalls)), "limit of 64 stall reasons")
        start, first = ncu.report_parts([ncu.launch(only=["duration"])])
        again = ncu.block(results=[ncu.pack_result(ncu.launch(only=["duration"]), [])])
        self.assert_refused(start + first + again * 500_000, "limit of 500000 launches")

    def test_a_dump(self):
        dump = dumps.Job(2).train().dump(0)
        start = dumps.as_pickle(dump)[:-1]
        groups = {str(n): {"name": str(n), "ranks": "[0]"} for n in range(4097)}
        for content, message in (
            (gzipped(start, b"N", 2000), "larger than 256 MiB"),
            (gzipped(start, b"N", 20), "more than 16\\d+ values"),
            (dumps.as_pickle(dump | {"entries": dump["entries"][:1] * 1_100_000}), "entries"),
            (dumps.as_pickle(dump | {"pg_config": groups}), "more than 4096 groups"),
        ):
            with self.subTest(message):
                self.assert_refused(self.write("rank_0", content), message, "stragglers")

    def test_ranks(self):
        dump = dumps.Job(2).train().dump(0)
        dump["pg_config"]["0"]["ranks"] = json.dumps([0, 1 << 20])
        path = self.write("rank_0", dumps.as_pickle(dump))
        self.assert_refused(path, "up to 1048576 ranks", "stragglers")
        rows = "".join(f"{rank},0,a,0,1,0,compute,\n" for rank in range((1 << 20) + 1))
        self.assert_refused(f"{phases.HEADER}\n{rows}", "limit of 1,048,576 ranks", "stragglers")

    @unittest.skipIf(IS_SANITIZED, "making the files takes too long to do twice")
    def test_files_in_a_folder(self):
        folder = self.folder / "run"
        folder.mkdir()
        for index in range(500_001):
            # Links are quicker to make than files, but a file can have only so many.
            if index % 1000 == 0:
                original = self.write(f"run/{index}", b"")
            else:
                os.link(original, f"{folder}/{index}")
        self.assert_refused(folder, "more than 500000 files")
