"""Every importer, command and form of output, as command lines on the files of inputs.py."""

import shlex

from inputs import MARK

TABLES = ("text", "json", "csv", "markdown")
PAGES = (*TABLES, "html")
STREAMS = ("perfetto", "chrome", "stats", "folded")

TIMELINES = (
    "faster cut native packed-native nsys packed-nsys jax rocprof rocprof-json "
    "rocprof-db rocpd rocpd-4 rocprofv3-json xplane nvprof tar zip chrome "
    "nvprof-db nsys-waits native-waits torch-waits stats-traces rocprof-stats wasteful"
).split()
COUNTERS = (
    "ncu-csv-raw ncu-csv-details ncu-csv-gui ncu-text ncu-markdown ncu-repz rocprofv3-pmc rocpd"
).split()
FIXES = (
    "no-sync,keep-on-gpu,pin-memory,overlap-copies,memory-pool,overlap-communication,tf32,"
    "less-recomputation,product-shapes,layout,fused-optimizer,fusion,cuda-graphs"
)
SUBJECTS = "kernels apis copies ranges steps ops memory collectives gaps path phases".split()

# @NAME is an input, and MARK a hostile word. A command runs once in each of its formats.
ANSWERS = {
    **{f"info @{name}": TABLES for name in ("torch", "recording", "ncu-report", "dump")},
    **{f"report @{name}": ("text",) for name in TIMELINES},
    **{f"report @{name}": PAGES for name in ("torch", "bundle", "ranks", "recording")},
    **{f"report @{name}": TABLES for name in ("stats", "ncu-report", "pmc")},
    "report @messy": ("text",),
    "report @server": ("text", "json", "html"),
    "top ops @server": ("text",),
    "whatif @server --fix no-sync": ("text",),
    "whatif @torch --fix loader,prefetch,bf16,fusion --scale ProfilerStep=2": PAGES,
    f"whatif @wasteful --fix {FIXES} --gpu H100": ("text",),
    **{f"{command} @steps-only": ("text",) for command in ("report", "top steps")},
    "top memory @nsys-waits": ("text",),
    "top ops @wasteful": ("text",),
    "whatif @ranks --scale gemm=0.5": ("text",),
    "report @many-gpus": ("text",),
    "report @merged": ("text",),
    "report @stale": ("text",),
    "top kernels @chrome-ranks": ("text",),
    "report @ranks --rank 1 --steps 2:3": ("text",),
    **{f"top {subject} @torch": TABLES for subject in SUBJECTS},
    "top kernels @torch --in ProfilerStep --by category --sort mean --limit 1": ("text",),
    "top ops @torch --by module": TABLES,
    "top ops @torch --by shape": TABLES,
    "top kernels @ranks": TABLES,
    **{f"top {name} @torch --by line": ("text",) for name in ("kernels", "ops", "gaps", "memory")},
    "report @snapshot": PAGES,
    "top memory @snapshot --by line": ("text",),
    "diff @snapshot @snapshot": PAGES,
    "kernel @ncu-report": PAGES,
    "kernel @lines": PAGES,
    "kernel @amd": PAGES,
    "report @amd": ("text",),
    "kernel @pmc": PAGES,
    **{f"kernel @{name}": ("text",) for name in COUNTERS},
    "kernel @ncu-report --metric '*'": PAGES,
    "kernel @tuned --baseline @ncu-report": PAGES,
    "rules": TABLES,
    "rules uncoalesced": ("text",),
    "diff @torch @faster": PAGES,
    "diff @faster @torch --gate 3": ("json",),
    "diff @ncu-report @tuned": PAGES,
    "diff @ncu-report @tuned @ncu-text": PAGES,
    "diff @nsys-waits @torch-waits": ("text",),
    "diff @recording @recording": ("text",),
    "diff @ncu-report": ("json",),
    "diff @stats @torch": PAGES,
    "diff @ranks @slow-kernel": ("text",),
    **{f"stragglers @{name}": PAGES for name in ("ranks", "slow-kernel", "phases", "recording")},
    **{f"stragglers @{name}": PAGES for name in ("dumps", "hung")},
    "stragglers @slow-kernel --method argus": PAGES,
    "evidence @bundle --run-id MARK": ("json",),
    "evidence --verify @manifest @dumps": TABLES,
    "evidence --verify @manifest @bundle": ("text",),
    "sql @torch 'select name, range, duration_ns from kernels order by start_ns'": PAGES,
    "sql @ranks 'select distinct name from kernels'": ("csv",),
    "sql @export 'select * from findings, devices'": ("text",),
    "watch @store --once": ("text", "json"),
}
OTHERS = (
    *(f"export @{name} --to {to}" for name in ("torch", "ranks") for to in STREAMS),
    "--help",
    "top --help",
    "help man",
    *(f"help {shell}" for shell in ("bash", "zsh", "fish")),
    "doctor",
    "doctor --json",
    "export @ncu-report --to stats",
    "record --env -o out/run",  # a shell must get the path exactly, so it is not spelt out
)
# These write below out/, where `old` is a file already.
WRITERS = (
    "report @torch -o out/old",
    "report @torch -o out/new.html",
    "evidence @bundle -o out/old",
    "sql @torch 'select * from kernels' --json -o out/old",
    "watch @store --once -o out/old",
    *(f"export @torch --to {to} -o out/old" for to in STREAMS),
    *(f"export @{name} --to sqlite -o out/old" for name in ("bundle", "recording")),
    *(f"ship @{name} --to out/store --once" for name in ("recording", "hung", "phases")),
)
REFUSALS = (
    "MARK",
    "--xMARK",
    "info MARK",
    "stragglers @damaged",
    "report @torch --step-range MARK",
    "report @torch --format MARK",
    "report @torch -o MARK/MARK",
    "top apis @torch --in =1",
    "top kernels @torch --sort MARK",
    "kernel @ncu-report --name none",
    "rules MARK",
    "sql @torch 'select `MARK` from kernels'",
    "ship @recording --to @torch --once",
    "watch @store --once --job MARK",
    "record -o out/run -- MARK",
)
COMMANDS = (
    *(f"{line} --format {form}" for line, forms in ANSWERS.items() for form in forms),
    *OTHERS,
    *WRITERS,
    *REFUSALS,
)


def arguments_of(line, inputs):
    words = shlex.split(line)
    return [str(inputs[w[1:]]) if w[0] == "@" else w.replace("MARK", MARK) for w in words]
