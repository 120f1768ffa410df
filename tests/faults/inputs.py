"""A tiny input of every format. Their names, paths and hosts are all hostile."""

import gzip
import json
import os
import subprocess
import sys

import amd
import dumps
import ncu
import ncu_source
import rocprof
import simulated
import snapshots
import test_archives
import test_folders
import test_jax
import test_nsys_stats
import test_nvprof_summary
import test_phase_tables
import test_rocprof_counters
import waits
import xplane
from harness import PROGRAM, ROOT
from job import MS, Job
from nsys_rep import Report
from nvprof import save_nvprof
from server_job import Server, detailed_step_name
from torch_job import TorchJob, tensor

import fleet

sys.path.insert(0, str(ROOT / "examples"))
from simulate_fleet import Plan, simulate

# A window's title (OSC), a cleared screen (CSI, also as C1), a backspace, and turned text.
CONTROLS = "\x1b]0;x\x07\x1b[2J\x9b2J\x08\x7f\u202e\u2066\u200f"
MARK = f"=1+1{CONTROLS}"


def slow_job(job, load=10 * MS):
    job.gpu_name = f"{MARK}GPU"
    for _ in job.steps(4):
        with job.range("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"):
            job.spend(load)
        with job.range(f"@{CONTROLS}forward"), job.range(f"{MARK}train.py(1): step"):
            for name in (f"{MARK}gemm", f"\t+{CONTROLS}", f"-1{CONTROLS}", "_Z5scaleIfEvPT_"):
                job.launch(name, MS)
        job.call(f"\r={CONTROLS}", 1000)
        job.synchronise()
    return job


def copying(job):
    job.launch("HtoD", MS, call="cudaMemcpy", size=1 << 20, pageable=True)
    return job


def many_gpus():
    job = Job()
    for _ in job.steps(3):
        with job.range(f"{MARK}prepare"):
            job.spend(10 * MS)
        for device in range(17):
            job.launch(f"{MARK}gemm", MS // 10, device=device)
    return job


def torch_job(load):
    job = copying(slow_job(TorchJob(), load))
    with job.module(f"{MARK}Linear_0"):
        job.allocate(512, 1, 512)
        job.run("aten::mm", tensor(64, 64), tensor(64, 64), kernel=f"{MARK}gemm")
        job.run(f"aten::{MARK}", tensor(8, type=MARK))
    return job.kineto_text()


def wasteful_job():
    """It has no steps, and most findings about busy time."""
    job = TorchJob()
    heads, square = tensor(2, 8, 128, 64), tensor(509, 509)
    for number in range(12):
        job.run("aten::mm", square, square, kernel="ampere_sgemm_128x64_nn", length=number * MS + 1)
        for name in ("add", "mul", "rsqrt"):
            kernel = f"void at::native::elementwise_kernel<4, at::native::{name}_kernel>()"
            job.run(f"aten::{name}", square, square, kernel=kernel)
        copying(job).synchronise()
        job.call("cudaMalloc", 2 * MS)
    job.run("aten::_scaled_dot_product_flash_attention", heads, heads, heads, 0.0, True)
    job.launch("_ZN2at6native13reduce_kernelILi512ENS0_8ReduceOpIDF16bNS0_7MeanOpsIf", MS)
    return job.kineto_text()


def launches(duration):
    slow = ncu.launch(f"{MARK}gemm", duration=duration, sectors=80_000_000, load_bytes=8)
    tuned = ncu.launch()
    for item in (slow, tuned):
        item.values |= {f"{MARK}metric": f"{MARK}value", "device__attribute_display_name": MARK}
    return slow, tuned


def zstd(content):
    return subprocess.run(["zstd", "-c"], input=content, capture_output=True, check=True).stdout


def files():
    """The name and content of each input that is one file."""
    plain = slow_job(Job())
    phases = test_phase_tables.rows(test_phase_tables.slow_second_rank, ranks=3, steps=6)
    phases = "\n".join([test_phase_tables.HEADER, *phases, ""])
    yield "torch", torch_job(10 * MS)
    yield "faster", gzip.compress(torch_job(MS).encode())
    yield "cut", zstd(torch_job(MS)[:-3000].encode())
    yield "wasteful", wasteful_job()
    yield "torch-waits", waits.pytorch_trace()
    yield "native-waits", waits.native_report().content()
    yield "native", Report(copying(slow_job(Job()))).content()
    yield "packed-native", gzip.compress(Report(plain).content())
    yield "jax", test_jax.text_of(test_jax.events_of(plain))
    yield "xplane", xplane.Space(plain).content()
    yield "rocprofv3-json", json.dumps(rocprof.results_json(copying(slow_job(Job()))))
    yield "rocprofv3-pmc", json.dumps(rocprof.results_json(plain, [(MARK, 1)]))
    yield "nvprof", test_nvprof_summary.CSV.replace("cudaMemcpy", MARK)
    members = [(f"{MARK}/trace", plain.kineto_text().encode())]
    yield "tar", gzip.compress(test_archives.tar_of([*members, (MARK + "link", "/")]))
    yield "zip", test_archives.zip_of(members)
    yield "stats", test_nsys_stats.CAPTURED.replace("relu", MARK).encode("utf-16")
    yield (
        "rocprof-stats",
        f"Name,Calls,TotalDurationNs,AverageNs,Percentage\n{MARK},2,10,5,100\n",
    )
    yield "ncu-markdown", ncu.MARKDOWN_PAGE
    yield "ncu-repz", zstd(ncu.report(*launches(3e6)))
    yield "rocprof-json", rocprof.legacy_json(plain)
    yield "pmc", test_rocprof_counters.COLLECTION.replace("relu", MARK).replace("L2Cache", MARK)
    yield "phases", phases.replace("forward", f"{MARK}forward")
    yield "lines", ncu_source.report(ncu_source.gather())
    yield "tuned", ncu.report(*launches(1e6))
    yield "damaged", phases.replace(",0,forward,", f",{MARK},forward,", 1)
    for name, form in ncu.FORMS.items():
        yield name, form(*launches(3e6))


def write_ranks(folder, **plan):
    simulate(Plan(ranks=3, steps=4, victims="1", stacks=True, **plan), folder)
    for path in sorted(folder.iterdir()):
        trace = json.loads(path.read_text()) | {"host_name": MARK}
        for event in trace["traceEvents"]:
            if event.get("cat") in ("kernel", "python_function") and "nccl" not in event["name"]:
                event["name"] = MARK + event["name"]
        path.unlink()
        path.with_name(MARK + path.name).write_text(json.dumps(trace))


def write_messy_folder(folder):
    """Two ranks with two captures each, a copy, a doubled rank, a link and a host-only trace."""
    (folder / "node").mkdir(parents=True)
    for rank, cycle in ((0, 0), (0, 1), (1, 0), (1, 1)):
        job = test_folders.rank_job(
            rank, start=(1 + cycle) * 1000 * MS, first_step=9 * cycle, steps=2
        )
        job.save_kineto(folder / f"node/{MARK}{rank}_{cycle}.json", **test_folders.stating(rank))
    (folder / f"{MARK}copy").write_bytes((folder / f"node/{MARK}0_0.json").read_bytes())
    test_folders.rank_job(5, steps=1).save_kineto(folder / "old.json", **test_folders.stating(1))
    Job().save_kineto(folder / f"{MARK}launcher.json")
    (folder / "latest").symlink_to("node")


def write_server(folder):
    job = Server(layers=2)
    job.prefill(64, 20 * MS, scheduling=2 * MS)
    for _ in range(3):
        with job.range(detailed_step_name(8, 100)):
            job.replay(8, 5 * MS)
            job.sample(sort=MS)
        job.wait(2 * MS)
    folder.mkdir()
    job.save_kineto(folder / f"{MARK}trace.json", **test_folders.stating(0))
    Server(layers=2).capture(8).save_kineto(folder / "capture.json", **test_folders.stating(0))


def write_dumps(folder):
    job = dumps.Job(3, {MARK: [0, 1, 2]}).train(2)
    frames = [dict(name=MARK, filename=MARK, line=1)]
    job.call([0, 1], f"all_reduce{MARK}", MARK, done=False, frames=frames)
    folder.mkdir()
    for rank, form in enumerate((dumps.as_pickle, dumps.as_json, dumps.as_pickle)):
        path = folder / f"{MARK}_rank_{rank}"
        path.write_bytes(form(job.dump(rank)))
        os.utime(path, ns=(dumps.START + 601 * 10**9,) * 2)


class HostileRank(fleet.Rank):
    def begin_segment(self):
        self.host = MARK + self.host
        super().begin_segment()


def recorded_job(folder):
    job = fleet.Job(folder, 0, kernels=(f"{MARK}gemm", "attention", "norm"), clock=fleet.long_ago)
    job.size = 3
    job.ranks = [HostileRank(job, rank) for rank in range(job.size)]
    return job


def steps_only():
    job = simulated.Job()
    job.trace(False)
    for _ in range(4):
        job.step()
    return job.end()


def write_inputs(folder):
    """Returns the path of each, by a plain name."""
    paths = {}

    def place(name):
        return paths.setdefault(name, folder / f"{MARK}{name}")

    def make(*arguments):
        subprocess.run([PROGRAM, *arguments], check=True, capture_output=True)

    for name, content in files():
        place(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    plain = slow_job(Job())
    copying(slow_job(Job())).save_nsys(place("nsys"))
    place("packed-nsys").write_bytes(gzip.compress(paths["nsys"].read_bytes()))
    waits.save_export(place("nsys-waits"), *waits.ALLOCATIONS)
    save_nvprof(place("nvprof-db"), copying(slow_job(Job())))
    place("stats-traces").mkdir()
    for name, content in test_nsys_stats.traces(many_gpus()).items():
        (paths["stats-traces"] / f"run_{name}.csv").write_text(content)
    plain.save_rocprof(place("rocprof"))
    rocprof.save_rocpd(place("rocpd"), plain, counters=[(MARK, 1)])
    rocprof.save_rocpd(paths["rocpd"], plain, counters=[("SQ_WAVES", 1)], suffix="_b2")
    rocprof.save_rocpd(place("rocpd-4"), plain, schema=4)
    rocprof.save_tables(place("rocprof-db"), rocprof.legacy_tables(plain))
    write_ranks(place("ranks"), fault="host-stall")
    write_ranks(place("slow-kernel"), fault="slow-kernel", factor=3)
    write_messy_folder(place("messy"))
    write_server(place("server"))
    many_gpus().save_kineto(place("many-gpus"))
    place("merged").write_text(test_folders.merged_text("[TP{}] {}"))
    place("stale").mkdir()
    os.link(paths["native"], paths["stale"] / f"{MARK}.nsys-rep")
    plain.save_nsys(paths["stale"] / f"{MARK}.sqlite", test_folders.starting_at(1))
    make("export", paths["ranks"], "--to", "chrome", "-o", place("chrome-ranks"))
    amd.save_workload(place("amd"), amd.counters(l1=0.9, dram=0.2, accesses=64))
    full = snapshots.Allocator(1 << 20).steps(6, leak=1 << 20)
    place("snapshot").write_bytes(full.pickled())
    write_dumps(place("dumps"))
    paths["dump"] = paths["dumps"] / f"{MARK}_rank_0"
    recorded_job(place("recording")).run(10, slow={1: 1.5}).end()
    place("steps-only").write_bytes(steps_only())
    recorded_job(place("hung")).run(3).hang(1)
    for name in ("recording", "hung"):
        make("ship", paths[name], "--to", place("store"), "--once", "--job", name, "--window=2s")
    place("bundle").mkdir()
    for name in ("torch", "ncu-report"):
        os.link(paths[name], paths["bundle"] / paths[name].name)
    make("evidence", paths["bundle"], "--run-id", MARK, "-o", place("manifest"))
    make("export", paths["torch"], "--to", "chrome", "-o", place("chrome"))
    make("export", paths["torch"], "--to", "sqlite", "-o", place("export"))
    return paths
