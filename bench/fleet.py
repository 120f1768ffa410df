"""What watching a fleet costs, and what it finds. Ranks are simulated, and the shipper follows the
real recorder on the stand-in for CUDA: no GPU takes part."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

STEPS, KERNELS = 32, 300
WINDOWS_AN_HOUR = 119  # a simulated step takes 0.95 s


def usage_of(pid: int) -> tuple[float, int, int]:
    """Seconds of processor time so far, and resident bytes now and at most."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    status = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    now, most = (int(status[key].split()[0]) * 1024 for key in ("VmRSS", "VmHWM"))
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), now, most


class Fleet:
    """Simulated ranks and a real watcher."""

    def __init__(self, build: Path, store: str, ranks: int, seed: int = 1) -> None:
        load = [build / "standin/fleet-load", store, ranks, KERNELS, STEPS, seed]
        pipe = subprocess.PIPE
        self.load = subprocess.Popen(list(map(str, load)), stdin=pipe, stdout=pipe, text=True)
        self.watch = [str(build / "gpuwhy"), "watch", store, "--json"]
        self.watcher: subprocess.Popen[str] | None = None
        self.steps = 0
        self.alarms: list[dict[str, Any]] = []
        self.last_window: dict[str, Any] = {}

    def close(self) -> None:
        for process in (self.load, self.watcher):
            if process:
                process.kill()
                process.communicate()

    def store(self, windows: int, fault: tuple[int, int, int] = (-1, 0, 0)) -> list[float]:
        assert self.load.stdin and self.load.stdout
        print(windows, *fault, file=self.load.stdin, flush=True)
        self.steps += windows * STEPS
        return [float(word) for word in self.load.stdout.readline().split()]

    def judge(self) -> tuple[float, int, int]:
        """Waits for the last window's verdict. Its alarms are read with the next one's."""
        if not self.watcher:
            self.watcher = subprocess.Popen(self.watch, stdout=subprocess.PIPE, text=True)
        assert self.watcher.stdout
        for line in self.watcher.stdout:
            event = json.loads(line)
            self.alarms += [event] * (event["event"] == "alarm")
            if event["event"] == "window" and event["last_step"] == self.steps:
                self.last_window = event
                return usage_of(self.watcher.pid)
        sys.exit("the watcher ended")


@contextlib.contextmanager
def open_store(kind: str) -> Iterator[tuple[str, int | None]]:
    """Its address, and its server's process id."""
    with tempfile.TemporaryDirectory() as folder:
        if kind == "folder":
            yield folder, None
            return
        sys.path.append(str(Path(__file__).parent.parent / "tests/fleet/servers"))
        server = importlib.import_module("servers").ClickHouse(Path(folder) / "clickhouse")
        try:
            yield server.configure().start().url, server.process.pid
        finally:
            server.kill()


def windows_to_name(fleet: Fleet, rank: int, onset: int) -> float:
    found: list[int] = [alarm["last_step"] for alarm in fleet.alarms if alarm["rank"] == rank]
    return (found[0] - onset + 1) / STEPS if found else float("inf")


def scale(build: Path, kind: str, ranks: int) -> None:
    with (
        open_store(kind) as (store, server),
        contextlib.closing(Fleet(build, store, ranks)) as fleet,
    ):
        fault = (ranks // 3, STEPS + STEPS // 2, 15)
        rows, spent, total_bytes, most = [], 0.0, 0.0, 0
        for _ in range(4):
            encoding, storing, total_bytes = fleet.store(1, fault)
            start = time.monotonic()
            before = spent
            spent, _, most = fleet.judge()
            rows.append((encoding, storing, time.monotonic() - start, spent - before))
        encoding, storing, judging, processor = (statistics.median(column) for column in zip(*rows))
        span = fleet.last_window["step_ns"] * STEPS / 1e9 / fleet.last_window["slowdown"]
        worst = max(sum(row[:3]) for row in rows)
        print(
            f"{kind}, {ranks:,} ranks: a window of {span:.1f} s is encoded in {encoding:.1f} s, "
            f"stored in {storing:.1f} s and judged in {judging:.1f} s; "
            f"at worst {worst / span:.0%} of its span\n"
            f"  watcher: {processor:.1f} s of processor a window, {most / 1e6:,.0f} MB\n"
            f"  summary: {total_bytes / ranks / fleet.steps:.0f} bytes a rank and step\n"
            f"  onset of 15%: named after {windows_to_name(fleet, *fault[:2]):.1f} windows; "
            f"alarms: {', '.join(alarm['cause'] for alarm in fleet.alarms)}"
        )
        if server:
            print(f"  server: {usage_of(server)[0] / len(rows):.1f} s of processor a window")


def healthy_day(build: Path, hours: int) -> None:
    with open_store("folder") as (store, _), contextlib.closing(Fleet(build, store, 64)) as fleet:
        fleet.store(1)
        fleet.judge()
        memory = []
        for _ in range(hours):
            shutil.rmtree(Path(store) / "jobs/simulated/windows")
            fleet.store(WINDOWS_AN_HOUR)
            memory.append(fleet.judge()[1] / 1e6)
        print(
            f"healthy, 64 ranks, {hours} hours: {len(fleet.alarms)} alarms in "
            f"{fleet.steps // STEPS:,} windows; "
            f"watcher {memory[0]:.1f} MB after the first hour, {memory[-1]:.1f} MB after the last"
        )


def onsets(build: Path, trials: int) -> None:
    for percent in (5, 10, 30):
        delays = []
        for seed in range(trials):
            with (
                open_store("folder") as (store, _),
                contextlib.closing(Fleet(build, store, 64, seed)) as fleet,
            ):
                fault = (seed * 7 % 64, 4 * STEPS + 1 + seed * STEPS // trials, percent)
                fleet.store(9, fault)
                fleet.judge()
                delays.append(windows_to_name(fleet, *fault[:2]))
        print(
            f"onset of {percent}%, 64 ranks: {sum(delay <= 2 for delay in delays)} of {trials} "
            f"named within two windows; median {statistics.median(delays):.1f}, "
            f"at worst {max(delays):.1f}"
        )


def finish(process: subprocess.Popen[bytes]) -> tuple[float, int]:
    usage = os.wait4(process.pid, 0)[2]
    process.returncode = 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def shipper(build: Path, seconds: int) -> None:
    """A step is 1,500 kernels of 300 names with their calls, and an all-reduce."""
    gpuwhy, standin, steps = str(build / "gpuwhy"), build / "standin", seconds * 40_000 // 1500
    env = os.environ | dict(RANK="0", WORLD_SIZE="8", CUDA_HOME=str(standin / "toolkit"))
    with tempfile.TemporaryDirectory() as folder:
        run = f"{folder}/run"
        ship = [gpuwhy, "ship", run, "--to", f"{folder}/store", "--json"]
        nvml = dict(LD_LIBRARY_PATH=str(standin / "nvml"), STANDIN_NVML="1980 60 0 0")
        following = subprocess.Popen(
            ship, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env | nvml
        )
        job = [str(standin / "standin-rank"), str(steps), "1500", "23"]
        subprocess.run(
            [gpuwhy, "record", "--no-report", "-o", run, "--", *job], env=env, check=True
        )
        following.terminate()
        assert following.stdout
        account = json.load(following.stdout)
        spent, memory = finish(following)
        peer, _ = finish(
            subprocess.Popen(
                [gpuwhy, "stragglers", run], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
        )
        raw = sum(path.stat().st_size for path in Path(run).iterdir())
    print(
        f"shipper at 40,000 kernels a second: {spent / seconds:.2%} of a core, "
        f"{memory / 1e6:.0f} MB; {spent / peer:.2f} times what `stragglers` takes on the same\n"
        f"  {account['bytes'] / account['steps']:.0f} bytes a step, "
        f"from {raw / steps:,.0f} of recording"
    )


def main() -> None:
    parts = ["folder", "clickhouse", "day", "onsets", "shipper"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--ranks", type=int, default=10_000)
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument("--trials", type=int, default=16)
    parser.add_argument("--seconds", type=int, default=60, help="that the shipper follows a job")
    options = parser.parse_args()
    build = options.build.resolve()
    os.environ["no_proxy"] = "*"
    for part in options.only:
        if part == "day":
            healthy_day(build, options.hours)
        elif part == "onsets":
            onsets(build, options.trials)
        elif part == "shipper":
            shipper(build, options.seconds)
        else:
            scale(build, part, options.ranks)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
