"""Small inputs for each fuzz target, from the other tests' makers of files, and dictionaries.

No GPU ran them: every figure is made up.
"""

import gzip
import json
import pickle
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TESTS / "cli"), str(TESTS / "recorder")]

import amd  # noqa: E402
import dumps  # noqa: E402
import ncu  # noqa: E402
import ncu_source  # noqa: E402
import nsys_rep  # noqa: E402
import plans  # noqa: E402
import rocprof  # noqa: E402
import simulated  # noqa: E402
import snapshots  # noqa: E402
import test_archives  # noqa: E402
import test_folders  # noqa: E402
import test_hung_jobs as hung  # noqa: E402
import test_jax  # noqa: E402
import test_nsys_stats as stats  # noqa: E402
import test_nvprof_summary as nvprof  # noqa: E402
import test_phase_tables as phases  # noqa: E402
import test_rocprof_counters as amd_counters  # noqa: E402
import torch_job  # noqa: E402
import waits  # noqa: E402
import xplane  # noqa: E402
from job import MS, PID, US, Job  # noqa: E402
from nvprof import save_nvprof  # noqa: E402
from server_job import Server, detailed_step_name  # noqa: E402

import recording  # noqa: E402

KERNEL_NAMES = (
    "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_stages_32x5_nn",
    "sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n_tilesize128x128x32_execute_kernel__5x_cublas",
    "nvjet_tst_128x256_64x4_2x1_v_bz_coopA_TNT",
    "Cijk_Alik_Bljk_BBS_BH_MT128x64x32_MI32x32x8x1_ISA942",
    "void cutlass::Kernel<cutlass::gemm::GemmShape<64, 64, 32>, cutlass::half_t>(Params)",
    "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>>(int)",
    "void <unnamed>::scale<(bool)1, f(int)::{lambda(float)#1}>(float *) [clone .kd]",
    "_ZN2at6native18elementwise_kernelILi128EZNS0_3addERKfEUliE_EEviT0_",
    "_ZN2at6native13reduce_kernelILi512ENS0_8ReduceOpIDF16bNS0_7MeanOpsIf",
    "triton_poi_fused_add_relu_0",
    "void cutlass::Kernel<cutlass::gemm::kernel::Gemm<cutlass::gemm::threadblock::MmaPipelined<"
    "cutlass::gemm::GemmShape<128, 64, 8>, float, cutlass::gemm::warp::MmaSimt<float>>>>(Params)",
    "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)",
)

# The folders of src/ whose string literals make a target's dictionary.
VOCABULARIES = {
    "json": "import/kineto import/jax import/chrome import/flight import/rocprof import/pyspy "
    "import/rocprof/json index/operators index",
    "text": "import/rocprof import/nsys_stats import/ncu import/phases import/nsys",
    "protobuf": "",
    "sqlite": "import/nsys import/rocprof/database",
    "nsys-rep": "import/nsys index",
    "ncu-rep": "import/ncu import/cubin",
    "xplane": "import/jax",
    "archive": "",
    "pickle": "import/flight import/snapshot diagnose/hang",
    "recording": "import/recording index",
    "summaries": "",
    "names": "model/names",
    "options": "api",
}


def bundle(files):
    """Several files as one input; see scratch.c."""
    return b"".join(b"\n@@%s\n%s" % (name.encode(), as_bytes(data)) for name, data in files.items())


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


def small_job(steps=3, slowness=1, has_copies=True, start=1000 * MS):
    job = Job(start)
    for _ in job.steps(steps):
        with job.range("enumerate(DataLoader)"):
            job.spend(3 * MS)
        with job.range("forward"):
            job.launch("volta_sgemm_128x64_nn", slowness * MS)
        job.launch("ncclKernel_AllReduce", (4 - slowness) * MS)
        if has_copies:
            job.launch("HtoD", 50 * US, call="cudaMemcpyAsync", size=1 << 20, pageable=True)
        job.synchronise()
    return job


def operator_job():
    job, tensor = torch_job.TorchJob(), torch_job.tensor
    square, heads = tensor(512, 512), tensor(2, 8, 128, 64)
    convolution = (tensor(8, 3, 32, 32), tensor(16, 3, 3, 3), None, [1, 1], [1, 1], [1, 1])
    with job.module("Linear_0"):
        job.run("aten::mm", square, square, kernel=KERNEL_NAMES[0], sequence=1)
        job.allocate(500, 1, 1500)
    job.run("MmBackward0", square, sequence=1, forward_thread=1, thread=2)
    job.run("aten::convolution", *convolution, False, [0, 0], 1)
    job.run("aten::_scaled_dot_product_flash_attention", heads, heads, heads, 0.0, True)
    job.run("aten::add", square, square, 1)
    job.allocate(-500, 1, 1000)
    return job


def collective_job():
    job = torch_job.TorchJob()
    job.launch("ncclDevKernel_AllReduce_Sum_f32_RING_LL", MS)
    trace = json.loads(job.kineto_text())
    for event in trace["traceEvents"]:
        if event.get("cat") == "kernel":
            event["args"] |= {"Collective name": "allreduce", "In msg nelems": 64, "dtype": "Float"}
            event["args"] |= {"Out msg nelems": 64, "Group size": 2, "Process Group Name": "0"}
    return json.dumps(trace)


def server_files():
    job = Server(layers=1)
    job.prefill(64, 2 * MS)
    with job.range(detailed_step_name(8, 100)):
        job.replay(8, MS)
    jobs = {"trace.json": job, "capture.json": Server(layers=1).capture(8)}
    return {name: job.kineto_text(**test_folders.stating(0)) for name, job in jobs.items()}


def captures():
    jobs = (test_folders.rank_job(0, start=n * 1000 * MS, first_step=n, steps=1) for n in (1, 5))
    return {f"{n}.json": job.kineto_text(**test_folders.stating(0)) for n, job in enumerate(jobs)}


def zstd(content):
    return subprocess.run(["zstd", "-c"], input=content, capture_output=True, check=True).stdout


def one_event_a_line(text):
    return json.dumps(json.loads(text), separators=(",", ":")).replace("},{", "},\n{")


def dump_jobs():
    halves = {"1": [0, 1]}
    return {
        "absent": dumps.Job(3, halves).train(1).call([0, 2], done=False),
        "mismatch": dumps.Job(2).call([0], done=False).call([1], "broadcast", done=False),
        "transfers": dumps.Job(2, backend="gloo")
        .train(1)
        .transfer(0, "recv", 1, done=False)
        .transfer(1, "recv", 0, done=False, frames=[dict(name="f", filename="a.py", line=3)]),
    }


def dump_bundle(job, encode):
    return bundle({f"rank_{rank}": encode(job.dump(rank)) for rank in range(len(job.entries))})


def json_seeds(scratch, program):
    def output_of(*words):
        return subprocess.run(
            [program, *words], cwd=scratch, check=True, capture_output=True
        ).stdout

    def of_rank(rank):
        job = small_job(slowness=1 + 2 * (rank == 1), has_copies=False)
        return one_event_a_line(job.kineto_text(distributedInfo={"rank": rank, "world_size": 3}))

    kineto = one_event_a_line(small_job().kineto_text(baseTimeNanoseconds=10**18))
    counters = ncu.text_page(ncu.launch(only=["duration", "read"]))
    (scratch / "a.txt").write_text(counters)
    manifest = output_of("evidence", ".", "--json", "--run-id", "run")
    (scratch / "trace.json").write_text(kineto)
    (scratch / "operators.json").write_text(operator_job().kineto_text())
    frames = [
        {"args": {"filename": "/lib/python3.9/a.py", "line": 7}, "name": name, "ph": phase}
        | {"pid": 50, "tid": 1, "ts": time}
        for time, (phase, name) in enumerate(zip("BBEE", ["thread (51): a", "f", "f", "thread"]))
    ]
    return {
        "kineto": kineto,
        "kineto-gzip": gzip.compress(small_job(1).kineto_text().encode(), mtime=0),
        "kineto-zstd": zstd(small_job(1).kineto_text().encode()),
        "kineto-waits": one_event_a_line(waits.pytorch_trace()),
        "kineto-collective": one_event_a_line(collective_job()),
        "kineto-mtia": kineto.replace('"kernel"', '"mtia_ccp_events"'),
        "kineto-merged": one_event_a_line(test_folders.merged_text("[TP{}] {}"))[:30_000],
        "kineto-captures": bundle(captures()),
        "kineto-server": bundle(server_files()),
        "kineto-ranks": bundle({f"rank{rank}.json": of_rank(rank) for rank in range(3)}),
        "operators": one_event_a_line(operator_job().kineto_text()),
        "jax": one_event_a_line(test_jax.text_of(test_jax.events_of(small_job(2)))),
        "rocprof": rocprof.legacy_json(small_job(1)).replace("}, {", "},\n{"),
        "rocprofv3": one_event_a_line(json.dumps(rocprof.results_json(small_job(2)))),
        "rocprofv3-counters": json.dumps(rocprof.results_json(small_job(1), [("FETCH_SIZE", 7)])),
        "export": output_of("export", "trace.json", "--to", "chrome"),
        "export-operators": output_of("export", "operators.json", "--to", "chrome"),
        "export-1": (TESTS / "cli/version-1/export.json").read_bytes(),
        "manifest": bundle({"manifest.json": manifest, "a.txt": counters}),
        "py-spy": one_event_a_line(json.dumps(frames)),
    } | {f"dumps-{name}": dump_bundle(job, dumps.as_json) for name, job in dump_jobs().items()}


def launches():
    slow = ncu.launch("gemm", (40, 1, 1), **ncu.IDLE, sectors=80_000_000, achieved=20.0, spills=9)
    slow.remarks = ["This kernel wastes 75% of its sectors."]
    slow.per_instruction = {
        "memory_l2_theoretical_sectors_global": {16: 60_000_000, 32: 20_000_000},
        "memory_l2_theoretical_sectors_global_ideal": {16: 10_000_000, 32: 10_000_000},
        "smsp__pcsamp_warps_issue_stalled_long_scoreboard": {16: 900, 48: 100},
    }
    few = ncu.launch(only=["duration", "sm", "memory", "dram", "registers", "achieved"])
    return slow, few


def files_in(folder):
    return {path.name: path.read_text() for path in sorted(folder.iterdir())}


def text_seeds(scratch, _program):
    tables = files_in(small_job(has_copies=False).save_rocprof(scratch / "rocprof"))
    tables[f"{PID}_memory_copy_trace.csv"] = (
        "Kind,Direction,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,Start_Timestamp,"
        "End_Timestamp\nMEMORY_COPY,MEMORY_COPY_HOST_TO_DEVICE,1,0,1,1000000100,1000000200\n"
    )
    old_rows = rocprof.legacy_kernels(small_job(1, has_copies=False), FETCH_SIZE=7)
    amd.save(scratch / "pmc", ("scale", amd.counters()))
    amd.save_workload(scratch / "workload", amd.counters(), dispatches=1)
    slow, few = launches()
    rows = phases.rows(phases.slow_second_rank, ranks=3, steps=5)
    return {
        "rocprof": bundle(tables),
        "rocprof-pmc": bundle(files_in(scratch / "pmc")),
        "rocprof-compute": bundle(files_in(scratch / "workload")),
        "ncu-markdown": ncu.MARKDOWN_PAGE,
        "rocprof-counters": amd_counters.COLLECTION,
        "rocprof-stats": "Name,Calls,TotalDurationNs,AverageNs,Percentage,MinNs,MaxNs,StdDev\n"
        '"gemm<a, b>",2,10,5,100,4,6,1\n',
        "rocprof-1": stats.as_csv([old_rows[0], *(row.values() for row in old_rows)]),
        "nvprof": nvprof.ALIGNED,
        "nvprof-old": nvprof.OLD,
        "nvprof-csv": nvprof.CSV,
        "stats": stats.CAPTURED,
        "stats-aligned": stats.aligned(stats.KERNELS) + stats.aligned(stats.CALLS),
        "stats-semicolons": stats.as_csv(stats.rows_of(stats.KERNELS), delimiter=";"),
        "stats-traces": bundle({f"run_{k}.csv": v for k, v in stats.traces(small_job()).items()}),
        "stats-utf16": stats.KERNELS.replace("relu", "\U0001f600").encode("utf-16"),
        "ncu-utf16": ("\ufeff" + ncu.text_page(few)).encode("utf-16-be"),
        "phases": "\n".join([phases.HEADER, *rows, ""]),
    } | {
        f"{name}-{launch.name}": form(launch)
        for name, form in ncu.FORMS.items()
        for launch in (slow, few)
        if form is not ncu.report
    }


def sqlite_seeds(scratch, _program):
    # Times of eight bytes can become any others in place. The long name needs an overflow page.
    job = small_job(start=1 << 56)
    job.launch("k" * 1200, MS)
    small_pages = ("pragma page_size = 512", "vacuum")
    default = "alter table CUPTI_ACTIVITY_KIND_KERNEL add column blockX default 64"
    legacy = rocprof.legacy_tables(job) | {"A": rocprof.legacy_kernels(job, FETCH_SIZE=7)}
    paths = [
        job.save_nsys(scratch / "nsys", *waits.ALLOCATIONS, *small_pages),
        job.save_nsys(scratch / "nsys-through-library", default, *small_pages),
        waits.save_export(scratch / "nsys-waits", *small_pages),
        save_nvprof(scratch / "nvprof", job, *small_pages),
        rocprof.save_rocpd(scratch / "rocpd", job, *small_pages, counters=[("FETCH_SIZE", 7)]),
        rocprof.save_rocpd(scratch / "rocpd-4", job, *small_pages, schema=4),
        rocprof.save_tables(scratch / "rocprof-1", legacy, small_pages),
    ]
    return {path.name: path.read_bytes() for path in paths}


def native_report():
    report = nsys_rep.Report(small_job(), release="2025@6@1@1")
    where = {1: 1001 * MS, 2: 1002 * MS, 6: 7, 8: nsys_rep.global_id()}
    report.events += [
        {1: 80, 107: where | {103: {1: 4096, 4: 2}}},
        {1: 79, 107: where | {107: {1: 3}}},
        {110: {3: 2, 4: "Not all CUDA events might have been collected."}},
        report.host("Chunk Allocation", 1001 * MS, 1002 * MS, 3),
    ]
    report.machine[9] = [{1: 1, 2: 0, 3: PID}]
    return report


def nsys_rep_seeds(_scratch, _program):
    report = native_report()
    instants = [{1: 1000}, {1: nsys_rep.EPOCH, 2: 5}]
    clocks = {2: {1: [{3: {1: pair}} for pair in instants]}}
    seeds = {"plan": plans.of_native_report(report), "file": report.content()}
    seeds["plan-waits"] = plans.of_native_report(waits.native_report())
    report.session = {}
    return seeds | {"plan-with-clocks": plans.of_native_report(report, clocks)}


def ncu_rep_seeds(_scratch, _program):
    slow, few = launches()
    return {
        "plan": plans.of_counter_report(ncu.report(slow)),
        "plan-names-last": plans.of_counter_report(ncu.report(few, few, names_come_last=True)),
        "file": ncu.report(few),
        "plan-cubin": plans.of_counter_report(ncu_source.report(ncu_source.gather(only=["sm"]))),
    }


def xplane_seeds(_scratch, _program):
    job = small_job(2)
    grouped = xplane.Space(small_job(2))
    grouped.host = xplane.Plane("/host:CPU")
    memory = {"allocator_name": "GPU_2_bfc", "allocation_bytes": 256, "addr": 1}
    for group, op in enumerate(job.ops[:3]):
        grouped.host.add(grouped.MAIN, op, "a/MatMul:MatMul", "MatMul", group_id=group)
        grouped.host.add(grouped.MAIN, op, "MemoryAllocation", **memory)
        grouped.gpu.add((-9, "Steps"), op, group_id=group)
    return {"jax": xplane.Space(job).content(), "tensorflow": grouped.content()}


def archive_seeds(_scratch, _program):
    text = small_job(1).kineto_text().encode()
    files = [("é/t.json", text), ("notes.gz", gzip.compress(b"notes", mtime=0))]
    plain = test_archives.tar_of([*files, ("link", "/nowhere")])
    return {
        "tar": plain,
        "tgz": gzip.compress(plain, mtime=0),
        "zip": test_archives.zip_of(files),
        "ncu-repz": zstd(ncu.report(launches()[1])),
    }


def protobuf_seeds(_scratch, _program):
    fixed32 = b"\x25" + struct.pack("<f", 1.5)
    return {
        "events": nsys_rep.message({1: native_report().events[-4:]}),
        "result": ncu.pack_result(launches()[1], []),
        "fields": ncu.pack((1, 2**64 - 1), (3, "text"), (47, 5), (5, 0.5), (100, "")) + fixed32,
    }


def pickle_seeds(_scratch, _program):
    def encoder(protocol):
        return lambda dump: pickle.dumps(dump | {"more": (1.5, 2**70, None)}, protocol)

    jobs = dump_jobs()
    seeds = {name: dump_bundle(job, dumps.as_pickle) for name, job in jobs.items()}
    full = snapshots.Allocator(1 << 20, cached=1 << 30).steps(5, leak=1 << 20)
    seeds["snapshot"] = full.pickled()
    full.fail(1 << 29, 60, device_free=0)
    seeds["snapshot-out-of-memory"] = full.pickled()
    return seeds | {f"protocol-{n}": dump_bundle(jobs["mismatch"], encoder(n)) for n in (3, 5)}


def recording_seeds(_scratch, _program):
    job = simulated.Job(budget_ppm=10_000)
    job.step(stall=20 * MS)
    job.step(is_lost=True)
    first = job.heartbeat()
    job.begin_segment()
    job.trace(False)
    job.step()
    job.heartbeat(lag=MS)
    job.trace(True)
    job.step(syncs=True)
    job.add("range", job.host - MS, job.host, name="f (a.py:1)", thread=7, type=recording.OWN_FRAME)
    job.add("note", job.host, name="a note")

    def rank(number, waits):
        trained = hung.Rank(number, 3).train(4)
        return trained.phase("backward").call().kernel(hung.NCCL_KERNEL) if waits else trained

    released = (TESTS / "recorder/version-1/rank3.000000.gpuwhy").read_bytes()
    return {
        "sampled": plans.of_recording(first, job.end()),
        "hung": plans.of_recording(*(rank(n, n != 1).stop(60) for n in range(3))),
        "ended": plans.of_recording(*(rank(n, False).stop(has_ended=True) for n in range(3))),
        "version-1": plans.of_recording(released),
        "file": first,
    }


def summaries_seeds(_scratch, _program):
    jobs = sorted((TESTS / "fleet/version-1/jobs").iterdir())
    return {job.name: plans.of_stored_job(job) for job in jobs}


def names_seeds(_scratch, _program):
    return {
        str(index): f"{name}\n{name.replace('128', '64').replace('float', 'int')}"
        for index, name in enumerate(KERNEL_NAMES)
    }


def options_seeds(_scratch, _program):
    """A digit that picks one of the options in options.c, its value, and the files."""
    values = "2:3 1.5ms forward *gemm? total gemm=0.5 loader,fusion H100 2.5".split()
    job = small_job()
    job.gpu_name, job.sm_count = "NVIDIA A100-SXM4-80GB", 108
    trace = job.kineto_text()
    seeds = {str(n): f"{n}{value}\n@@profile\n{trace}" for n, value in enumerate(values)}
    return seeds | {"9": f"9memory,tail\n@@profile\n{ncu.text_page(launches()[1])}"}


MAKERS = {
    "json": json_seeds,
    "text": text_seeds,
    "protobuf": protobuf_seeds,
    "sqlite": sqlite_seeds,
    "nsys-rep": nsys_rep_seeds,
    "ncu-rep": ncu_rep_seeds,
    "xplane": xplane_seeds,
    "archive": archive_seeds,
    "pickle": pickle_seeds,
    "recording": recording_seeds,
    "summaries": summaries_seeds,
    "names": names_seeds,
    "options": options_seeds,
}


def write_seeds(target, folder, program):
    """`program` is a gpuwhy, which writes the formats that are its own."""
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name, data in MAKERS[target](Path(scratch), program).items():
            (folder / name).write_bytes(as_bytes(data))


def dictionary(target):
    words = {"\\x0a@@", "\\x80"}
    for folder in VOCABULARIES[target].split():
        for source in (TESTS.parent / "src" / folder).glob("*.[ch]"):
            code = re.sub(r"#include.*|'\\?.'", "", source.read_text())
            literals = re.findall(r'"((?:[^"\\\n]|\\.)*)"', code)
            words |= {word for word in literals if re.fullmatch(r"[ -$&-\[\]-~]{2,60}", word)}
    return "".join(f'"{word}"\n' for word in sorted(words))
