"""A made-up job that waits in every way, with all that each profiler says about it."""

import json

from job import MS, PID, US, Job
from nsys_rep import Report, global_id

KIND = "CUPTI_ACTIVITY_KIND_"
NONE = (1 << 32) - 1
T = 1000 * MS


# Statements that give an export an allocation or a release at each kernel.
ALLOCATIONS = (
    "create table CUDA_GPU_MEMORY_USAGE_EVENTS (globalPid, start, deviceId, address, bytes, "
    "memKind, memoryOperationType, correlationId)",
    "insert into CUDA_GPU_MEMORY_USAGE_EVENTS select globalPid, start, 0, 1, 4096, 2, "
    f"1 - rowid % 2, correlationId from {KIND}KERNEL",
)


def waiting_job():
    job = Job()
    job.launch("gemm", MS)
    for name in ("EventRecord", "StreamWaitEvent", "EventSynchronize", "StreamSynchronize"):
        job.call(f"cuda{name}", 5 * US)
    job.call("cudaDeviceSynchronize", MS)
    return job


# The correlation id, the stream and the event of each wait.
WAITS = ((3, 20, 4), (4, NONE, 4), (5, 7, NONE), (6, NONE, NONE))


def table(name, columns, *rows):
    return f"create table {name} ({columns}); insert into {name} values " + ",".join(map(str, rows))


def save_export(path, *statements):
    pid, tid, other = global_id(), global_id(thread=1), global_id(thread=2)
    return waiting_job().save_nsys(
        path,
        "insert into StringIds values (50, 'read'), (51, 'main'), (52, '/home/me/libz.so')",
        f"alter table {KIND}KERNEL add registersPerThread default 64",
        f"alter table {KIND}KERNEL add staticSharedMemory default 1024",
        f"alter table {KIND}KERNEL add dynamicSharedMemory default 2048",
        "alter table TARGET_INFO_GPU add clockRate default 1000000000",
        table(f"{KIND}CUDA_EVENT", "correlationId, streamId, eventId", (2, 7, 4)),
        table(
            f"{KIND}SYNCHRONIZATION",
            "correlationId, streamId, eventId, syncType, globalPid",
            *((*wait, 2, pid) for wait in WAITS),
        ),
        table("TARGET_INFO_CUDA_CONTEXT_INFO", "processId, nullStreamId", (PID, 7)),
        table(
            "OSRT_API",
            "start, [end], globalTid, nameId",
            (T, T + 50, tid, 50),
            (1, 9, other, 50),
        ),
        table("SCHED_EVENTS", "start, globalTid, isSchedIn", (T + 40, tid, 1), (T + 10, tid, 0)),
        table("COMPOSITE_EVENTS", "id, start, globalTid", (1, T + 60, tid)),
        table(
            "SAMPLING_CALLCHAINS",
            "id, symbol, module, unresolved",
            *[(1, 0, 52, 1)] * 2,
            (1, 51, 0, 0),
        ),
        *statements,
    )


def native_report():
    report, tid = Report(waiting_job()), global_id(thread=1)
    kernel = next(event for event in report.events if event[1] == 79)
    kernel[107][101] |= {21: 64, 16: 1024, 17: 2048}
    report.machine[7][0][13] = 10**9
    report.contexts = [{1: 7, 4: PID}]
    frames = [{2: report.string("/home/me/libz.so"), 6: 1}] * 2 + [{1: report.string("main")}]
    report.events += [
        {1: 127, 107: {3: 2, 6: 7, 8: global_id(), 106: {1: 4}}},
        *({1: 106, 107: {3: c, 6: s, 8: global_id(), 105: {1: e}}} for c, s, e in WAITS),
        report.host("read", T, T + 50, 27),
        report.host("read", 1, 9, 27, thread=2),
        {1: 41, 106: {1: T + 40, 4: 1, 6: tid}},
        {1: 41, 106: {1: T + 10, 6: tid}},
        {1: 31, 104: {1: T + 60, 4: frames, 11: tid}},
    ]
    return report


def pytorch_trace():
    trace = json.loads(waiting_job().kineto_text())
    record = {"wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": 2}
    names = ("Stream Wait Event", "Event Sync", "Stream Sync", "Context Sync")
    for name, (correlation, stream, event) in zip(names, WAITS, strict=True):
        arguments = {"correlation": correlation, "stream": -1 if stream == NONE else stream}
        arguments |= record if event != NONE else {}
        head = {"ph": "X", "cat": "cuda_sync", "name": name, "ts": 1}
        trace["traceEvents"].append(head | {"args": arguments})
    return json.dumps(trace)
