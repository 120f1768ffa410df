"""Times every command on every format and odd shape, at a usual size and at ten times that.

It prints the worst gaps first: how many times a figure exceeds its target. Times are processor
time, so a busy machine matters little. A format whose seed is not given is left out.
"""

import argparse
import gzip
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from folders import write_rocprof
from measure import Cost, measure
from odd_traces import SHAPES, write_odd_trace
from tile import add_seed_options, kineto_seed, tile_kineto, tile_nsys
from tile_native import tile_native

GROWTH = 10
MOST_GROWTH = 12
MOST_REPORTS = 3
MOST_REPORTS_FOR_WHATIF = 2
MOST_WRITINGS = 2  # of its bytes, for an export, if that is more
MEGABYTE = 1_000_000
SUBJECTS = "kernels copies apis ranges steps ops memory phases path gaps collectives".split()
IN_PYTHON = "import gpuwhy, sys; p = gpuwhy.open(sys.argv[1]); p.report(); p.table('kernels')"

Writer = Callable[[Path, int], object]  # fills a folder, at a multiple of the usual size
Gap = tuple[float, str]


def commands(gpuwhy: Path, folder: Path, out: Path) -> dict[str, list[str]]:
    path = str(folder)
    words = {
        "report": ["report", path],
        "page": ["report", path, "-o", f"{out}.html"],
        "window": ["report", path, "--until", "20ms"],
        "info": ["info", path],
        **{f"top {subject}": ["top", subject, path] for subject in SUBJECTS},
        "whatif": ["whatif", path, "--fix", "cuda-graphs"],
        "diff": ["diff", path, path],
        "stragglers": ["stragglers", path],
        "evidence": ["evidence", path],
        "sql": ["sql", path, "select name, sum(duration_ns) from kernels group by 1"],
        **{
            f"export {ending}": ["export", path, "-o", f"{out}.{ending}"]
            for ending in ("pftrace", "json", "sqlite", "csv", "folded")
        },
    }
    package = Path(__file__).resolve().parent.parent / "python"
    python = ["env", f"PYTHONPATH={package}", sys.executable, "-B", "-c", IN_PYTHON, path]
    return {name: [str(gpuwhy), *each] for name, each in words.items()} | {"Python": python}


def writers(options: argparse.Namespace, scratch: Path) -> dict[str, Writer]:
    size = options.megabytes * MEGABYTE
    kernels = options.kernels

    def odd(shape: str, folder: Path, times: int) -> None:
        write_odd_trace(folder / "trace.json", shape, kernels * times)

    def ranks(folder: Path, times: int) -> None:
        world = kernels * times // 500
        for rank in range(world):
            write_odd_trace(folder / f"rank{rank}.json", "plain", 500, rank, world)

    def pytorch(folder: Path, times: int) -> None:
        tile_kineto(kineto_seed(options, scratch), folder / "trace.json", size * times)

    def gzipped(folder: Path, times: int) -> None:
        pytorch(folder, times)
        plain = folder / "trace.json"
        with plain.open("rb") as source, gzip.open(f"{plain}.gz", "wb", compresslevel=1) as out:
            shutil.copyfileobj(source, out)
        plain.unlink()

    found: dict[str, Writer] = {shape: partial(odd, shape) for shape in SHAPES}
    found |= {"ranks": ranks, "pytorch": pytorch, "gzipped": gzipped}
    found["rocprof"] = lambda folder, times: write_rocprof(folder, kernels * times // 50)
    if options.nsys_seed:
        found["export"] = lambda to, n: tile_nsys(options.nsys_seed, to / "run.sqlite", size * n)
    if options.native_seed:
        found["native"] = lambda to, n: tile_native(options.native_seed, to / "run.nsys-rep", 6 * n)
    return found


def written(inputs: Path, name: str, write: Writer, times: int) -> Path:
    folder = inputs / f"{name}-{times}"
    if not folder.exists():
        draft = Path(tempfile.mkdtemp(dir=inputs))
        write(draft, times)
        draft.rename(folder)
    return folder


def writing_seconds(path: Path) -> float:
    """The processor time that it takes to write as many bytes as the file has."""
    piece = bytes(MEGABYTE)
    start = time.process_time()
    with tempfile.TemporaryFile(dir=path.parent, buffering=0) as file:
        for _ in range(path.stat().st_size // MEGABYTE):
            file.write(piece)
        return time.process_time() - start


def gaps(place: str, command: str, costs: list[Cost], report: Cost, out: Path) -> Iterator[Gap]:
    small, large = costs
    most: float = MOST_REPORTS_FOR_WHATIF if command == "whatif" else MOST_REPORTS
    if command.startswith("export"):
        writing = writing_seconds(out.with_suffix(f".{command.split()[1]}"))
        most = max(most, round(MOST_WRITINGS * writing / report.processor_seconds, 1))
    growth = large.processor_seconds / small.processor_seconds
    for figure, ratio, target in (
        ("time on ten times the input", growth, MOST_GROWTH),
        ("memory on ten times the input", large.peak_bytes / small.peak_bytes, MOST_GROWTH),
        ("time, in reports", large.processor_seconds / report.processor_seconds, most),
    ):
        cells = f"{figure} | {ratio:.1f} | {target} | {large.processor_seconds:.2f} s"
        yield ratio / target, f"| {place} | {command} | {cells} |"


def time_input(options: argparse.Namespace, name: str, folders: list[Path], out: Path) -> list[Gap]:
    small, large = (commands(options.gpuwhy.resolve(), folder, out) for folder in folders)
    # A command may have nothing to say of an input, as `top memory` has of most.
    chosen = [
        command
        for command in small
        if (command == "report" or re.search(options.commands, command))
        and subprocess.run(small[command], capture_output=True).returncode == 0
    ]
    costs = measure([each[c] for c in chosen for each in (small, large)], options.rounds)
    print(f"{name}: {len(chosen)} commands; report {costs[1].processor_seconds:.2f} s", flush=True)
    return [
        gap
        for index, command in enumerate(chosen)
        for gap in gaps(name, command, costs[2 * index : 2 * index + 2], costs[1], out)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuwhy", type=Path, default=Path("build/gpuwhy"))
    add_seed_options(parser)
    parser.add_argument("--native-seed", type=Path, help="a small .nsys-rep")
    parser.add_argument("--kernels", type=int, default=10_000, help="in a usual made-up trace")
    parser.add_argument("--megabytes", type=int, default=20, help="of a usual repeated profile")
    parser.add_argument("--only", default="", help="a regular expression that picks inputs")
    parser.add_argument("--commands", default="", help="and one that picks commands")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the inputs for next time")
    options = parser.parse_args()
    found: list[Gap] = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        inputs = options.inputs or scratch
        os.makedirs(inputs, exist_ok=True)
        for name, write in writers(options, scratch).items():
            if re.search(options.only, name):
                folders = [written(inputs, name, write, times) for times in (1, GROWTH)]
                found += time_input(options, name, folders, scratch / "out")
    missed = sorted((gap for gap in found if gap[0] > 1), reverse=True)
    print(f"\n{len(missed)} of {len(found)} figures miss their target.\n")
    print("| Input | Command | Figure | Is | Target | On the large input |")
    print("|---|---|---|---:|---:|---:|")
    print("\n".join(row for _, row in missed))


if __name__ == "__main__":
    main()
