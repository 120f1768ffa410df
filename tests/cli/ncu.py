"""Made-up kernel launches that can be saved in each of Nsight Compute's formats."""

import csv
import io
import struct
from dataclasses import dataclass, field

ELAPSED = ".avg.pct_of_peak_sustained_elapsed"
ACTIVE = ".avg.pct_of_peak_sustained_active"
L1 = "l1tex__t_sectors_pipe_lsu_mem_"
CODE_START = 0x7F12_3456_7000
STALL_CYCLES = "smsp__average_warps_issue_stalled_{}_per_issue_active.ratio"
REASONS = (
    "barrier branch_resolving dispatch_stall drain imc_miss lg_throttle long_scoreboard "
    "math_pipe_throttle membar mio_throttle no_instruction not_selected selected "
    "short_scoreboard sleeping tex_throttle wait"
).split()

# Our word for a metric: its name, its unit, its label on a details page, and its value in a
# well-tuned kernel that streams through DRAM.
METRICS = {
    "duration": ("gpu__time_duration.sum", "ns", "Duration", 1_000_000.0),
    "elapsed": ("gpc__cycles_elapsed.max", "cycle", "Elapsed Cycles", 1_000_000),
    "active": ("sm__cycles_active.avg", "cycle", "SM Active Cycles", 990_000.0),
    "clock": ("gpc__cycles_elapsed.avg.per_second", "hz", "SM Frequency", 1e9),
    "sm": ("sm__throughput" + ELAPSED, "%", "Compute (SM) Throughput", 20.0),
    "memory": ("gpu__compute_memory_throughput" + ELAPSED, "%", "Memory Throughput", 85.0),
    "dram": ("gpu__dram_throughput" + ELAPSED, "%", "DRAM Throughput", 85.0),
    "l2": ("lts__throughput" + ELAPSED, "%", "L2 Cache Throughput", 30.0),
    "l1": ("l1tex__throughput" + ACTIVE, "%", "L1/TEX Cache Throughput", 25.0),
    "rate": ("dram__bytes.sum.per_second", "byte/s", "Memory Throughput", 640e9),
    "read": ("dram__bytes_read.sum", "byte", None, 320e6),
    "written": ("dram__bytes_write.sum", "byte", None, 320e6),
    "l2_bytes": ("lts__t_bytes.sum", "byte", None, None),
    "l2_sectors": ("lts__t_sectors.sum", "sector", None, 21e6),
    "from_sm": ("lts__t_sectors_srcunit_tex.sum", "sector", None, 20e6),
    "l2_reads": ("lts__t_sectors_srcunit_tex_op_read.sum", "sector", None, 10e6),
    "host": ("lts__t_sectors_srcunit_tex_aperture_sysmem_lookup_miss.sum", "sector", None, 0),
    "loads": (L1 + "global_op_ld.sum", "sector", None, 10e6),
    "stores": (L1 + "global_op_st.sum", "sector", None, 10e6),
    "local_loads": (L1 + "local_op_ld.sum", "sector", None, 0),
    "local_stores": (L1 + "local_op_st.sum", "sector", None, 0),
    "spills": ("derived__local_spilling_requests", "", None, None),
    "load_bytes": ("smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.ratio", "", None, 32),
    "store_bytes": (
        "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.ratio",
        "",
        None,
        32,
    ),
    "sectors": ("memory_l2_theoretical_sectors_global", "sector", None, 20_000_000),
    "ideal_sectors": ("memory_l2_theoretical_sectors_global_ideal", "sector", None, 20_000_000),
    "wavefronts": ("memory_l1_wavefronts_shared", "", None, 0),
    "ideal_wavefronts": ("memory_l1_wavefronts_shared_ideal", "", None, 0),
    "pipe_wavefronts": ("l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", "", None, 0),
    "conflicts": ("l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum", "", None, 0),
    "async_copies": ("smsp__inst_executed_op_ldgsts.sum", "inst", None, 0),
    "tma_loads": ("smsp__inst_executed_op_tma_ld.sum", "inst", None, None),
    "waves": ("launch__waves_per_multiprocessor", "", "Waves Per SM", 20.0),
    "sms": ("launch__sm_count", "SM", "# SMs", 100),
    "registers": ("launch__registers_per_thread", "register/thread", "Registers Per Thread", 32),
    "static": (
        "launch__shared_mem_per_block_static",
        "byte/block",
        "Static Shared Memory Per Block",
        0,
    ),
    "dynamic": (
        "launch__shared_mem_per_block_dynamic",
        "byte/block",
        "Dynamic Shared Memory Per Block",
        0,
    ),
    "achieved": ("sm__warps_active" + ACTIVE, "%", "Achieved Occupancy", 92.0),
    "theoretical": ("sm__maximum_warps_per_active_cycle_pct", "%", "Theoretical Occupancy", 100.0),
    "by_registers": ("launch__occupancy_limit_registers", "block", "Block Limit Registers", 16),
    "by_shared": ("launch__occupancy_limit_shared_mem", "block", "Block Limit Shared Mem", 32),
    "by_warps": ("launch__occupancy_limit_warps", "block", "Block Limit Warps", 16),
    "by_blocks": ("launch__occupancy_limit_blocks", "block", "Block Limit SM", 32),
    "tensor": ("sm__pipe_tensor_cycles_active" + ELAPSED, "%", None, 0.0),
    "fma": ("sm__inst_executed_pipe_fma" + ACTIVE, "%", None, None),
    "fp16": ("sm__inst_executed_pipe_fp16" + ACTIVE, "%", None, 0.0),
    "fp64": ("sm__pipe_fp64_cycles_active" + ELAPSED, "%", None, 0.0),
    "threads": (
        "smsp__thread_inst_executed_per_inst_executed.ratio",
        "",
        "Avg. Active Threads Per Warp",
        32.0,
    ),
    "predicated": ("smsp__thread_inst_executed_pred_on_per_inst_executed.ratio", "", None, None),
    "busy": ("sm__instruction_throughput" + ACTIVE, "%", "SM Busy", None),
    "pipes": ("sm__memory_throughput" + ELAPSED, "%", "Mem Pipes Busy", None),
    "requests": ("l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", "", None, None),
    "atomics": (L1 + "global_op_atom.sum", "sector", None, 0),
    "reductions": (L1 + "global_op_red.sum", "sector", None, 0),
    "atomic_wavefronts": ("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom.sum", "", None, None),
    "instructions": ("smsp__inst_executed.sum", "inst", "Executed Instructions", None),
    "global_loads": ("sass__inst_executed_global_loads", "inst", None, None),
    "shared_loads": ("sass__inst_executed_shared_loads", "inst", None, None),
    "eligible": ("smsp__warps_eligible.avg.per_cycle_active", "warp", None, 0.25),
}

# What it takes to make that kernel latency-bound.
IDLE = {"sm": 20.0, "memory": 25.0, "dram": 25.0, "l2": 15.0, "l1": 15.0}


@dataclass
class Launch:
    name: str
    values: dict  # by metric name
    grid: tuple
    block: tuple
    capability: tuple
    signature: str = ""
    mangled: str = ""
    per_instruction: dict = field(default_factory=dict)  # metric name: {offset: amount}
    remarks: list = field(default_factory=list)

    def all_values(self):
        device = {
            "device__attribute_display_name": "Made-up GPU",
            "device__attribute_compute_capability_major": self.capability[0],
            "device__attribute_compute_capability_minor": self.capability[1],
        }
        return device | self.values


def launch(
    name="scale",
    grid=(32000, 1, 1),
    block=(128, 1, 1),
    capability=(8, 0),
    stalls=None,
    only=None,
    raw=None,
    **changes,
):
    """The tuned kernel with some changes. None removes a metric, and `only` keeps just some."""
    assert set(changes) <= set(METRICS), changes
    chosen = {word: changes.get(word, row[3]) for word, row in METRICS.items()}
    kept = [word for word in only or METRICS if chosen[word] is not None]
    values = {METRICS[word][0]: chosen[word] for word in kept}
    if only is None:
        cycles = {"selected": 1.0} | (stalls or {"long_scoreboard": 19.0})
        values |= {STALL_CYCLES.format(reason): cycles.get(reason, 0.0) for reason in REASONS}
    return Launch(name, values | (raw or {}), grid, block, capability)


def varint(number):
    head = bytearray()
    while number > 127:
        head.append(number & 127 | 128)
        number >>= 7
    return bytes([*head, number])


def pack(*fields):
    """A protobuf message of (number, value) pairs."""
    message = b""
    for number, value in fields:
        if isinstance(value, float):
            message += varint(number << 3 | 1) + struct.pack("<d", value)
        elif isinstance(value, int):
            message += varint(number << 3) + varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            message += varint(number << 3 | 2) + varint(len(data)) + data
    return message


def sized(message):
    return struct.pack("<I", len(message)) + message


def pack_value(value):
    return pack(({str: 1, float: 3, int: 5}[type(value)], value))


def pack_result(item, names):
    def metric(name, value, instances=()):
        if name not in names:
            names.append(name)
        total = [] if value is None else [(2, pack_value(value))]
        each = [(3, pack((1, pack_value(k)), (2, pack_value(v)))) for k, v in instances]
        return (13, pack((1, names.index(name)), *total, *each))

    metrics = [metric("launch__function_pcs", 1, [(0, CODE_START)])]
    for name, amounts in item.per_instruction.items():
        instances = [(CODE_START + offset, amount) for offset, amount in amounts.items()]
        metrics.append(metric(name, sum(amounts.values()), instances))
    values = item.all_values().items()
    metrics += [metric(name, value) for name, value in values if name not in item.per_instruction]
    head = [(5, item.mangled or item.name), (6, item.name), (7, item.signature)]
    shape = [(10, pack(*enumerate(item.grid, 1))), (11, pack(*enumerate(item.block, 1)))]
    return pack(*head, *shape, *metrics)


def block(sources=(), results=(), names=(), more=()):
    payload = b"".join(sized(message) for message in [*sources, *results])
    table = pack(*((1, name) for name in names))
    header = pack((1, len(sources)), (2, len(results)), (4, table), (5, len(payload)), *more)
    return sized(header) + payload


def report_parts(launches, names_come_last=False):
    """The start of a binary report, then a block for each launch."""
    names = []
    parts = [b"NVR\0" + sized(pack((1, 7))) + block(sources=[b"machine code"])]
    for item in launches:
        known = len(names)
        result = pack_result(item, names)
        parts.append(block(results=[result], names=[] if names_come_last else names[known:]))
    return [*parts, block(names=names)] if names_come_last else parts


def report(*launches, **options):
    return b"".join(report_parts(launches, **options))


def printed(name, value):
    """A metric's unit and value, scaled and rounded as ncu does by default."""
    unit = next((row[1] for row in METRICS.values() if row[0] == name), "")
    if isinstance(value, str) or value is None:
        return unit, value or "n/a"
    if unit == "ns":
        unit, value = "us", value / 1e3
    elif unit.startswith(("byte", "hz")) and value >= 1e6:
        unit, value = "M" + unit, value / 1e6
    return unit, f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"


def label_of(name):
    return next((row[2] for row in METRICS.values() if row[0] == name), None) or name


def identity(number, item):
    return {
        "ID": number,
        "Process ID": 4242,
        "Kernel Name": item.signature or item.name,
        "Context": 1,
        "Stream": 7,
        "Block Size": str(item.block),
        "Grid Size": str(item.grid),
        "CC": "{}.{}".format(*item.capability),
    }


def as_csv(rows, quoting=csv.QUOTE_ALL):
    text = io.StringIO()
    csv.writer(text, quoting=quoting, lineterminator="\n").writerows(rows)
    return text.getvalue()


def raw_csv(*launches):
    head, first = identity(0, launches[0]), launches[0].all_values()
    rows = [[*head, *first], [""] * len(head) + [printed(*pair)[0] for pair in first.items()]]
    for number, item in enumerate(launches):
        values = [printed(*pair)[1] for pair in item.all_values().items()]
        rows.append([*identity(number, item).values(), *values])
    return as_csv(rows)


def details_csv(*launches):
    columns = ["Section Name", "Metric Name", "Metric Unit", "Metric Value", "Rule Description"]
    rows = [[*identity(0, launches[0]), *columns]]
    for number, item in enumerate(launches):
        head = [*identity(number, item).values(), "Some Section"]
        rows += [[*head, label_of(n), *printed(n, v)] for n, v in item.values.items()]
        rows += [[*head, "", "", "", remark] for remark in item.remarks]
    return as_csv(rows)


def gui_rows(number, item):
    rows = [["ID", number], ["Function Name", item.name], ["Demangled Name", item.signature]]
    rows += [["Grid Size", "{:5},{:5},{:5}".format(*item.grid)]]
    rows += [["Block Size [block]", "{:5},{:5},{:5}".format(*item.block)]]
    for name, value in item.all_values().items():
        unit, text = printed(name, value)
        text += " {12}" if name.startswith("memory_") else ""
        rows.append([f"{name} [{unit}]" if unit else name, text])
    return rows


def gui_csv(*launches):
    rows = [row for number, item in enumerate(launches) for row in gui_rows(number, item)]
    return "\ufeff" + as_csv(rows, csv.QUOTE_MINIMAL)


def text_table(rows):
    rows = [("Metric Name", "Metric Unit", "Metric Value"), *rows]
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    rule = " ".join("-" * width for width in widths)
    lines = [f"{a:{widths[0]}} {b:>{widths[1]}} {c:>{widths[2]}}" for a, b, c in rows]
    return "".join(f"    {line}\n" for line in [rule, lines[0], rule, *lines[1:], rule])


def text_page(*launches):
    page = "[4242] python@host\n"
    for item in launches:
        page += f"  {item.signature or item.name} {item.grid}x{item.block}, Context 1, Stream 7"
        page += ", Device 0, CC {}.{}\n    Section: Some Section\n".format(*item.capability)
        page += text_table([(label_of(n), *printed(n, v)) for n, v in item.values.items()])
        for remark in item.remarks:
            page += "\n    OPT   " + remark.replace(" of ", " of   \n          ") + "\n"
    return page


MARKDOWN_PAGE = """| Metric Name | Metric Unit | Metric Value |
|:---|---|--:|
| Compute (SM) Throughput | % | 7.5 |
| DRAM Throughput | % | **91.25** |
| Duration | ms | 1.5 |
"""

FORMS = {
    "ncu-report": report,
    "ncu-csv-raw": raw_csv,
    "ncu-csv-details": details_csv,
    "ncu-csv-gui": gui_csv,
    "ncu-text": text_page,
}
