"""Saves a made-up job as nvprof's database."""

import sqlite3
import struct
from contextlib import closing

KIND = "CUPTI_ACTIVITY_KIND_"


def save_nvprof(path, job, *statements):
    strings = {"": 0}
    thread = struct.pack("<III", 100, 1, 0)
    ids = {"cudaLaunchKernel": 211, "cudaMemcpy": 31}

    def string(text):
        return strings.setdefault(text, len(strings))

    gpu = "start end deviceId streamId correlationId"
    tables = {
        f"CONCURRENT_KERNEL {gpu} name gridX gridY gridZ": [
            (op.start, op.end, 0, 7, op.correlation, string(op.name), op.blocks, 1, 1)
            for op in job.ops
            if op.size is None
        ],
        f"MEMCPY {gpu} bytes copyKind srcKind dstKind": [
            (op.start, op.end, 0, 7, op.correlation, op.size, 1, 1, 3) for op in job.ops if op.size
        ],
        "RUNTIME start end cbid processId threadId correlationId": [
            (s.start, s.end, ids.get(s.name, 9999), 100, 1, s.correlation) for s in job.calls
        ],
        "MARKER flags timestamp id objectKind objectId name": [
            row
            for number, s in enumerate(job.ranges)
            for row in (
                (4, s.end, number, 2, thread, 0),
                (2, s.start, number, 2, thread, string(s.name)),
            )
        ],
        "DEVICE id name numMultiprocessors computeCapabilityMajor": [
            (0, string(job.gpu_name), job.sm_count, job.capability)
        ],
    }
    with closing(sqlite3.connect(path)) as database:
        database.execute("create table StringTable (value, _id_ integer primary key)")
        database.executemany("insert into StringTable values (?, ?)", strings.items())
        for header, rows in tables.items():
            table, *columns = header.split()
            database.execute(f"create table {KIND}{table} ([{'], ['.join(columns)}])")
            marks = ",".join("?" * len(columns))
            database.executemany(f"insert into {KIND}{table} values ({marks})", rows)
        database.commit()
        database.executescript(";".join(statements))
    return path
