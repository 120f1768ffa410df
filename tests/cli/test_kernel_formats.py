"""Every form of a counter report gives the same figures, and a damaged one never wrong figures."""

import csv
import io
import random
import re
import subprocess

import ncu
from harness import CommandTest
from ncu import FORMS, launch

FIELDS = "name duration_ns grid block registers sm_throughput_pct dram_read_bytes bound".split()
PREAMBLE = '==PROF== Connected to process 4242\nloss: 0.25, "epoch 1\n==PROF== Disconnected\n'


def two_launches():
    slow = launch(
        "gather", duration=2_500_000.0, sectors=80_000_000, loads=70e6, l1=90.0, dram=30.0
    )
    slow.values[ncu.METRICS["memory"][0]] = 89.0
    return launch(), slow


def essentials(result):
    return [
        [item[key] for key in FIELDS] + [finding["id"] for finding in item["findings"]]
        for item in result["launches"]
    ]


def zstd(data, *options):
    return subprocess.run(["zstd", "-c", *options], input=data, capture_output=True).stdout


WANTED = [
    ["scale", 1_000_000, [32000, 1, 1], [128, 1, 1], 32, 20, 320_000_000, "dram"],
    ["gather", 2_500_000, [32000, 1, 1], [128, 1, 1], 32, 20, 320_000_000, "l1", "uncoalesced"],
]


class FormTest(CommandTest):
    def read(self, content, *options):
        return self.json("kernel", self.write("profile", content), *options)

    def test_every_form_gives_the_same_launches(self):
        for name, form in FORMS.items():
            with self.subTest(name):
                result = self.read(form(*two_launches()))
                self.assertEqual((result["format"], result["warnings"]), (name, []))
                self.assertEqual(essentials(result), WANTED)
                self.assertEqual(result["launches"][0]["metrics"]["dram_bytes_per_second"], 640e9)
                self.assertEqual(result["launches"][0]["compute_capability"], 8)

    def test_exports_read_after_any_output_and_in_any_encoding(self):
        for name, form in list(FORMS.items())[1:]:
            text = form(*two_launches()).lstrip("\ufeff")
            variants = {
                "log": PREAMBLE + text,
                "long log": "step 1 of many\n" * 10_000 + text,
                "windows": text.replace("\n", "\r\n").encode("utf-16"),
                "unterminated": text.rstrip("\n"),
            }
            for variant, content in variants.items():
                with self.subTest(name, variant=variant):
                    result = self.read(content)
                    self.assertEqual((essentials(result), result["warnings"]), (WANTED, []))

    def test_standard_input(self):
        result = self.json("kernel", "-", stdin=ncu.report(*two_launches()))
        self.assertEqual(essentials(result), WANTED)

    def value_of(self, unit, text, name="gpu__time_duration.sum"):
        page = ncu.text_page(launch(only=["sm"])) + "    Section: More\n"
        page += ncu.text_table([("lts__t_sector_hit_rate.pct", "%", "n/a"), (name, unit, text)])
        return self.read(page, "--metric", name)["launches"][0]["raw_metrics"][name]

    def test_numbers_in_any_locale_and_unit(self):
        cases = [
            ("ns", "21,058,944", 21_058_944),
            ("nsecond", "2.263.040", 2_263_040),
            ("ns", "1.024", 1024),
            ("us", "21.216000", 21_216),
            ("usecond", "23 111 929,56", 23_111_929_560),
            ("us", "1'234.50", 1_234_500),
            ("ms", "1,38", 1_380_000),
            ("msecond", "1.234,50", 1_234_500_000),
            ("s", "2", 2_000_000_000),
            ("ns", "1.5E+06", 1_500_000),
            ("us", "4.896", 4896),  # 4.896000, saved again by a spreadsheet
            ("us", "no data", None),
        ]
        for unit, text, nanoseconds in cases:
            with self.subTest(text):
                self.assertEqual(self.value_of(unit, text), nanoseconds)
        self.assertEqual(self.value_of("Kbyte/block", "9.22", "a__size"), 9220)
        self.assertEqual(self.value_of("Gbyte/second", "1.50", "a__rate"), 1.5e9)
        self.assertEqual(self.value_of("cycle/nsecond", "1.25", "a__clock"), 1.25e9)
        self.assertEqual(self.value_of("", "CachePreferNone", "a__word"), "CachePreferNone")

    def test_a_spreadsheet_with_semicolons_and_decimal_commas(self):
        rows = csv.reader(io.StringIO(ncu.raw_csv(*two_launches())))
        swap = str.maketrans(",.", ".,")
        lines = [
            ";".join(c.translate(swap) if re.fullmatch(r"[\d.,]+", c) else c for c in row)
            for row in rows
        ]
        self.assertEqual(essentials(self.read("\n".join(lines) + "\n")), WANTED)

    def test_gui_export_with_a_column_for_each_launch(self):
        first, second = (ncu.gui_rows(number, item) for number, item in enumerate(two_launches()))
        sheet = ncu.as_csv([[*a, b[1]] for a, b in zip(first, second)], csv.QUOTE_MINIMAL)
        self.assertEqual(essentials(self.read(sheet)), WANTED)

    def test_the_text_page_of_2021_has_no_shape(self):
        rule = "    " + "-" * 20 + " " + "-" * 10 + " " + "-" * 12 + "\n"
        rows = [("Duration", "msecond", "1.37"), ("SM [%]", "%", "5.93"), ("Memory [%]", "%", "87")]
        page = "  copy(int, float*), 2021-Jul-06 22:18:02, Context 1, Stream 7\n    Section: SOL\n"
        page += rule + "".join(f"    {a:20} {b:>10} {c:>12}\n" for a, b, c in rows) + rule
        wanted = ["copy(int, float*)", 1_370_000, None, None, None, 5.93, None, "memory"]
        self.assertEqual(essentials(self.read(page)), [wanted])

    def test_text_with_squeezed_spaces_or_without_its_kernel_lines(self):
        page = ncu.text_page(*two_launches())
        self.assertEqual(essentials(self.read(re.sub(" +", " ", page))), WANTED)
        bare = re.sub(".*, Context .*", "", page).replace("Some Section", "GPU Speed Of Light")
        launches = self.read(bare)["launches"]
        self.assertEqual([(x["name"], x["bound"]) for x in launches], [("", "dram"), ("", "l1")])

    def test_text_that_was_quoted_annotated_or_lost_its_rules(self):
        page = ncu.text_page(*two_launches())
        for pattern, replacement in (
            ("(?m)^", "> "),
            ("(?m)^", "// "),
            (r"(?m)(\.\d\d)$", "\\1  \u2190 look at 2"),
            (r"(?m)(\.\d\d)$", r"\1 <-- 3"),
            ("(?m)^ *(---|Metric Name).*\n", ""),
        ):
            self.assertEqual(essentials(self.read(re.sub(pattern, replacement, page))), WANTED)

    def test_tables_with_nothing_around_them(self):
        tables = ncu.text_table([("Duration", "us", "5")])
        tables += ncu.text_table([("DRAM Throughput", "%", "91")])
        [read] = self.read(tables)["launches"]
        self.assertEqual((read["duration_ns"], read["bound"]), (5000, "dram"))

    def test_sectors_of_a_request_within_older_remarks(self):
        item = launch(only=[word for word, row in ncu.METRICS.items() if row[2]], **ncu.IDLE)
        item.remarks = [
            f"As for global {kind}, the kernel accesses 4.0 bytes for each thread, which results "
            f"in {sectors} sectors per request."
            for kind, sectors in (("loads", "4.0"), ("stores", "28.0"))
        ]
        [read] = self.read(ncu.text_page(item))["launches"]
        self.assertEqual(read["metrics"]["excess_sectors_pct"], 75)

    def test_counts_within_the_remarks_of_a_details_page(self):
        labelled = [word for word, row in ncu.METRICS.items() if row[2]]
        item = launch(only=labelled, **ncu.IDLE, static=8192)
        item.remarks = [
            "Here: a total of 7500 excessive wavefronts (75% of the total 10000 wavefronts).",
            "A warp spends 12.0 cycles being stalled on a scoreboard dependency on a MIO access. "
            "That is 60% of the total average of 20.0 cycles between two issues.",
        ]
        for form in (ncu.text_page, ncu.details_csv):
            [read] = self.read(form(item))["launches"]
            self.assertEqual(read["metrics"]["excess_wavefronts_pct"], 75)
            self.assertEqual(read["metrics"]["stall_pct"], {"short_scoreboard": 60})
            self.assertEqual([finding["id"] for finding in read["findings"]], ["bank-conflicts"])

    def test_names_that_come_after_their_use(self):
        result = self.read(ncu.report(*two_launches(), names_come_last=True))
        self.assertEqual((essentials(result), result["warnings"]), (WANTED, []))

    def test_a_grid_that_is_counted_in_threads(self):
        old = {"launch__thread_count": 4096, "launch__grid_size": 8}
        item = launch(grid=(4096, 1, 1), block=(512, 1, 1), raw=old)
        self.assertEqual(self.read(ncu.report(item))["launches"][0]["grid"], [8, 1, 1])

    def test_values_that_were_not_measured_are_unknown(self):
        item = launch(sm=float("nan"), memory=float("nan"), dram=float("inf"), l2=None, l1=None)
        item.values["gpu__time_duration.sum"] = None
        [read] = self.read(ncu.report(item))["launches"]
        for key in ("duration_ns", "sm_throughput_pct", "mem_throughput_pct", "bound"):
            self.assertIsNone(read[key])
        self.assertEqual(read["findings"], [])

    def test_compressed_reports(self):
        head, *rest = ncu.report_parts(two_launches())
        skippable = b"\x5e\x2a\x4d\x18\x03\x00\x00\x00abc"
        frames = skippable + zstd(head, "--no-content-size") + zstd(b"".join(rest))
        self.assertEqual(essentials(self.json("kernel", self.write("a.ncu-repz", frames))), WANTED)

    def test_a_compressed_report_of_another_kind_gets_the_way_out(self):
        for content in (zstd(b"\x01\x02 another container"), b"NVZ\0" + zstd(b"blocks")):
            for command in ("kernel", "report"):
                message = self.refusal(command, self.write("a.ncu-repz", content))
                self.assertIn("a.ncu-repz", message)
                self.assertIn("ncu --import FILE --csv --page raw", message)


class DamageTest(CommandTest):
    def test_a_cut_report_gives_its_whole_launches_with_a_warning(self):
        parts = ncu.report_parts(two_launches())
        whole, boundary = b"".join(parts), len(parts[0] + parts[1])
        for length in [*range(4, len(whole), 211), boundary - 1, boundary + 1, len(whole) - 1]:
            path = self.write("cut", whole[:length])
            with self.subTest(length):
                if length < boundary:
                    self.assertRegex(
                        self.refusal("kernel", path), "cut: .*no (whole|kernel) launch"
                    )
                elif length > boundary:
                    result = self.json("kernel", path)
                    self.assertEqual(essentials(result), WANTED[:1])
                    self.assertIn(f"cut off at byte {length}", result["warnings"][0])

    def test_a_damaged_launch_is_left_out_and_the_next_keeps_its_id(self):
        head, first, second = ncu.report_parts(two_launches())
        content = head + first + ncu.block(results=[b"\x6a\xff\xff\x03 short"]) + second
        result = self.json("kernel", self.write("a", content))
        self.assertEqual([item["id"] for item in result["launches"]], [0, 2])
        self.assertIn("Damaged launches are left out: 1 of 3", result["warnings"][0])

    def test_a_cut_compressed_report(self):
        head, first, second = ncu.report_parts(two_launches())
        result = self.json("kernel", self.write("a", zstd(head + first) + zstd(second)[:-20]))
        self.assertEqual(essentials(result), WANTED[:1])
        self.assertIn("cut off", result["warnings"][0])
        self.assertIn("cut off", self.refusal("kernel", self.write("b", zstd(head + first)[:-20])))

    def test_zeros_after_a_crash(self):
        result = self.json("kernel", self.write("a", ncu.report(launch()) + bytes(4096)))
        self.assertIn("is damaged at byte", result["warnings"][0])

    def test_range_results_and_other_versions_get_the_way_out(self):
        ranges = self.write("a", ncu.report(launch()) + ncu.block(more=[(7, 2)]))
        self.assertIn(
            "ranges (range replay) are left out", self.json("kernel", ranges)["warnings"][0]
        )
        newer = self.write("b", b"NVR\0" + ncu.sized(ncu.pack((1, 8))))
        self.assertRegex(self.refusal("kernel", newer), "version 8.*--page raw")

    def test_a_cut_export_never_gives_a_shortened_number(self):
        for form in (ncu.raw_csv, ncu.details_csv, ncu.text_page):
            text = form(launch(), launch(duration=123_450.0))
            result = self.json("kernel", self.write("a", text[: text.index("123.45") + 2]))
            self.assertLessEqual({i["duration_ns"] for i in result["launches"]}, {1_000_000, None})
            self.assertIn("cut off", result["warnings"][0])

    def test_bad_values_name_their_line(self):
        page = ncu.details_csv(launch())
        cases = {
            '"us","1,000.00"': ('"us","1,00,0.0"', "line 2, Duration: '1,00,0.0' is not a number"),
            '"us"': ('"fortnight"', "line 2, Duration: '1,000.00' has no known unit"),
        }
        for old, (new, message) in cases.items():
            self.assertIn(message, self.refusal("kernel", self.write("a", page.replace(old, new))))
        squeezed = re.sub(r"Duration +us +1,", "Duration us 1 ", ncu.text_page(launch()))
        self.assertIn("does not line up", self.refusal("kernel", self.write("a", squeezed)))

    def test_a_log_without_results_and_a_summary_page(self):
        self.assertIn("no results of ncu", self.refusal("kernel", self.write("a", PREAMBLE)))
        summary = "  k (1, 1, 1)x(32, 1, 1), Device 0, CC 8.0, Invocations 3\n    Section: A\n"
        summary += ncu.text_table([("Duration", "us", "1")])
        older = re.sub(r" \(1.*", ", Block Size 32, Grid Size 1, Device 0, 3 invocations", summary)
        for page in (summary, older):
            self.assertIn("--print-summary", self.refusal("kernel", self.write("a", page)))

    def test_a_page_in_markdown(self):
        table = ncu.MARKDOWN_PAGE
        heading = table[: table.index("| Compute")]
        more = "\nTimes:\n\n| Duration | 9 |\n\n" + heading + "| Waves Per SM | - | 12 |"
        (result,) = self.json("kernel", self.write("a", table + more))["launches"]
        figures = [result["metrics"][key] for key in ("dram_throughput_pct", "waves")]
        self.assertEqual([result["duration_ns"], *figures], [1_500_000, 91.25, 12])
        for page, message in (
            (table.replace("Value |", "Value | tiled |"), "line 1: a Markdown page must hold one"),
            (table + "\n" + table, "line 9: a Markdown page must hold one"),
            (table[:-4], "line 5: a Markdown page"),
        ):
            self.assertIn(message, self.refusal("kernel", self.write("a", page)))
        log = PREAMBLE + table + ncu.text_page(launch())
        self.write("a", log)
        self.write("README.md", "# Notes\n\n" + table)
        (result,) = self.json("kernel", self.folder)["launches"]
        self.assertEqual(result["name"], "scale")

    def test_random_damage_ends_in_a_result_or_a_message(self):
        chance = random.Random(4)
        for name, form in FORMS.items():
            clean = form(*two_launches())
            clean = clean if isinstance(clean, bytes) else clean.encode()
            for _ in range(25):
                content = bytearray(clean)
                for _ in range(chance.choice([1, 3, 20])):
                    content[chance.randrange(len(content))] = chance.randrange(256)
                path = self.write(name, bytes(content))
                result = self.run_program(chance.choice(["kernel", "report"]), path)
                self.assertTrue(result.stdout or name in result.stderr, result.stderr)
