"""The JSON of rocprofv3."""

import gzip
import json
import random

from job import MS, Job, Op, training_job
from rocprof import results_json, save_rocpd
from test_rocprof_databases import Databases, ProcessFiles, copying_job


class ResultsJson(Databases, ProcessFiles):
    def save(self, job, name="7_results.json", **options):
        return self.write(name, json.dumps(results_json(job, **options)))

    def save_process(self, job, number, counters):
        self.save(job, f"{number}_results.json", counters=counters, pid=number)

    def test_copies_devices_and_secrets(self):
        job = copying_job()
        job.launch("DtoH", MS, call="hipMemcpy", size=4)
        content = gzip.compress(self.save(job).read_bytes())
        info = self.json("info", "-", stdin=content)
        facts = [info[key] for key in ("format", "copies", "copy_bytes")]
        self.assertEqual(facts, ["rocprofv3-json", 2, 4100])
        devices = [(d["id"], d["name"], d["busy_ns"]) for d in info["devices"]]
        self.assertEqual(devices, [(2, "gfx942", 20 * MS)])
        export = self.text("export", "-", "--to", "chrome", stdin=content)
        self.assertNotIn("do-not-print", str(info) + export)

    def test_the_order_of_keys_and_the_ends_of_blocks_make_no_difference(self):
        job = training_job(400, load=MS)
        job.launch('say "é"' + "k" * 600_000, MS)
        results = results_json(job)
        right = self.json("top", "kernels", self.save(job), "--in", "forward")
        for indent in (None, 1, 3):
            path = self.write("7_results.json", json.dumps(results, indent=indent, sort_keys=True))
            self.assertEqual(self.json("top", "kernels", path, "--in", "forward"), right)
            self.assertEqual(self.facts(path, "kernels", "steps"), [1201, 400])

    def test_queues_stand_for_streams_that_were_not_traced(self):
        job = Job()
        job.ops = [Op("gemm", (10 + i) * MS, (11 + i) * MS, i + 2) for i in range(20)]
        job.ops.append(Op("ncclDevKernel", 9 * MS, 25 * MS, 1, stream=8))
        self.assertEqual(self.facts(self.save(job), "kernel_total_ns", "warnings"), [36 * MS, []])

    def test_counters_are_those_of_the_database(self):
        job, counters = training_job(2), [("FETCH_SIZE", 7.5), ("SQ_WAVES", 64.0)]
        found = self.json("kernel", self.save(job, counters=counters))
        right = self.json("kernel", save_rocpd(self.folder / "a.db", job, counters=counters))
        figures = [
            {(row["name"], row["counter"], row["total"]) for row in answer["counters"]}
            for answer in (found, right)
        ]
        self.assertLessEqual(figures[0], figures[1])
        self.assertEqual(sum(total for _, name, total in figures[0] if name == "FETCH_SIZE"), 45)
        self.assertIn("SUMMARY", self.json(self.folder / "7_results.json")["verdict"])

    def test_processes_are_one_run_and_other_forms_count_once(self):
        self.save(training_job(), "7_results.json", pid=7)
        self.save(training_job(), "8_results.json", pid=8)
        self.assertEqual(self.facts(self.folder, "kernels"), [36])
        self.save(training_job(), "9_copy.json", pid=8)
        self.assertEqual(self.facts(self.folder, "kernels"), [36])
        self.save(training_job(), "both/7_results.json")
        save_rocpd(self.folder / "both/7_results.db", training_job())
        self.assertEqual(self.facts(self.folder / "both", "format", "kernels"), ["rocpd", 18])

    def test_a_cut_file_is_never_healthy(self):
        content = self.save(training_job()).read_bytes()
        self.assertIn("UNCLEAR", self.json("-", stdin=content[:-1])["verdict"])
        for length in range(len(content) - 1, 100, -len(content) // 30):
            result = self.run_program("-", stdin=content[:length])
            self.assertIn("cut off", " ".join((result.stdout + result.stderr).split()))
            self.assertNotIn("HEALTHY", result.stdout)

    def test_damage_is_refused_with_its_place(self):
        text = self.save(training_job()).read_text()
        at = text.index('"dispatch_info"')
        cases = {
            r"byte \d+: a block of the file is lost": text[:at] + "\0" * 512 + text[at + 512 :],
            r"byte \d+: the JSON is damaged": text[:at] + "<" + text[at:],
            r"byte \d+: the record .* its start": text.replace("start_timestamp", "begin"),
            "kernel 1: its name is missing": text.replace("kernel_symbols", "symbols"),
            "holds two runs": text + text,
            "limit of 64 MiB": text[:at] + '"' + "x" * (130 << 20),
        }
        for said, spoilt in cases.items():
            self.assertRegex(" ".join(self.refusal("-", stdin=spoilt.encode()).split()), said)
        chance = random.Random(1)
        for _ in range(40):
            at = chance.randrange(len(text))
            spoilt = text[:at] + chance.choice('{}[]",:9-') + text[at + 1 :]
            result = self.run_program("-", stdin=spoilt.encode())
            self.assertTrue(result.stdout if result.returncode == 0 else result.stderr)
