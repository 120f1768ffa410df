"""rocpd, and the database and JSON of the first rocprof."""

import gzip
import random

from harness import CommandTest, faults
from job import MS, Job, training_job
from rocprof import legacy_json, legacy_kernels, legacy_tables, save_rocpd, save_tables


def copying_job():
    job = training_job(load=10 * MS)
    job.launch("HtoD", MS, call="hipMemcpy", size=4096)
    return job


class Databases(CommandTest):
    def facts(self, path, *keys):
        info = self.json("info", path)
        return [info[key] for key in keys]

    def assert_reads_as_csv(self, save):
        job = training_job(load=10 * MS)
        for op in job.ops:
            op.device = 2
        found, right = save(job), job.save_rocprof(self.folder / "csv")
        self.assertIn("data-loading", faults(self.json(found)))
        for key in ("verdict", "findings", "warnings"):
            self.assertEqual(self.json(found)[key], self.json(right)[key])
        command = ("top", "kernels", "--in", "forward")
        self.assertEqual(self.json(*command, found), self.json(*command, right))


class ProcessFiles:
    """What holds for both forms in which rocprofv3 writes a file for each process."""

    def test_reads_as_its_csv_files(self):
        self.assert_reads_as_csv(self.save)

    def test_what_was_not_traced_is_unknown_and_ranges_still_own_their_kernels(self):
        job = Job()
        with job.range('say "hi"', correlation=1):
            job.launch("gemm", MS)
        job.calls.clear()
        path = self.save(job)
        self.assertEqual(self.facts(path, "api_calls", "copies", "ranges"), [None, None, 1])
        rows = self.json("top", "kernels", path, "--in", 'say "hi"')["rows"]
        self.assertEqual([row["total_ns"] for row in rows], [MS])

    def save_run(self, number, counter):
        job = training_job(2)
        for item in (*job.ops, *job.calls, *job.ranges):
            item.start, item.end = item.start + number * 1000 * MS, item.end + number * 1000 * MS
        self.save_process(job, number, [(counter, 7)] if counter else [])

    def test_passes_for_counters_count_once_and_ranks_each(self):
        keys = ("kernels", "api_calls", "ranges", "duration_ns", "warnings")
        self.save_run(1, "FETCH_SIZE")
        one_pass = self.facts(self.folder, *keys)
        self.save_run(2, "SQ_WAVES")
        self.assertEqual(self.facts(self.folder, *keys), one_pass)
        self.assertEqual(self.json(self.folder)["status"], "summary-only")
        counters = {row["counter"] for row in self.json("kernel", self.folder)["counters"]}
        self.assertLessEqual({"FETCH_SIZE", "SQ_WAVES"}, counters)
        self.save_run(3, "FETCH_SIZE")
        self.assertEqual(self.facts(self.folder, "kernels"), [2 * one_pass[0]])

    def test_a_free_run_is_the_timeline_beside_passes(self):
        self.save_run(2, None)
        alone = self.json(self.folder)["ledger"]
        self.save_run(1, "FETCH_SIZE")
        self.save_run(3, "SQ_WAVES")
        self.assertEqual(self.json(self.folder)["ledger"], alone)


class Rocpd(Databases, ProcessFiles):
    def save_process(self, job, number, counters):
        self.save(job, counters=counters, suffix=f"_{number}")

    def save(self, job, *statements, name="7_results.db", **options):
        return save_rocpd(self.folder / name, job, *statements, **options)

    def test_copies_devices_and_secrets(self):
        job = copying_job()
        job.launch("DtoH", MS, call="hipMemcpy", size=4)
        content = gzip.compress(self.save(job).read_bytes())
        info = self.json("info", "-", stdin=content)
        self.assertEqual([info[k] for k in ("format", "copies", "copy_bytes")], ["rocpd", 2, 4100])
        devices = [(d["id"], d["name"], d["busy_ns"]) for d in info["devices"]]
        self.assertEqual(devices, [(2, "gfx942", 20 * MS)])
        self.assertNotIn("do-not-print", str(info) + self.text("-", stdin=content))

    def test_processes_join_from_several_files_or_one_and_copies_are_left_out(self):
        first = self.save(training_job())
        self.save(training_job(), name="8_results.db", suffix="_b2")
        self.write("9_copy.db", first.read_bytes())
        report = self.json(self.folder)
        self.assertEqual(len(report["ledger"]), 2)
        self.assertRegex(report["warnings"][0], r"9_copy\.db was left out")
        self.save(training_job(), suffix="_c3")
        self.assertEqual(self.facts(first, "kernels", "without_launch"), [36, 0])

    def test_runs_that_do_not_overlap_are_warned_of(self):
        later = Job(start=10_000 * MS)
        later.launch("gemm", MS)
        self.save(training_job())
        self.save(later, name="8_results.db", suffix="_b2")
        self.assertIn("do not all overlap", self.json("info", self.folder)["warnings"][0])

    def test_its_csv_files_count_first(self):
        training_job().save_rocprof(self.folder)
        self.save(training_job(), name="100_results.db")
        self.assertEqual(self.facts(self.folder, "format", "kernels"), ["rocprof-csv", 18])
        self.save(training_job(), name="10_results.db")
        self.assertIn("separate profiles", self.refusal(self.folder))

    def test_schema_4_reads_as_schema_3(self):
        for counters, command in (((), "report"), ((), "info"), ([("SQ_WAVES", 7)], "kernel")):
            answers = []
            for schema in (3, 4):
                path = self.save(copying_job(), counters=counters, schema=schema)
                answers.append(self.json(command, path))
                path.unlink()
            self.assertEqual(*answers)
        for table, said in (("timestamp", "its timestamp is missing"), ("track", "its track is")):
            lost = f"delete from rocpd_{table}_a1 where id = 20"
            path = self.save(copying_job(), lost, name=table, schema=4)
            self.assertIn(said, " ".join(self.refusal(path).split()))

    def test_other_schemas_and_damage_are_named(self):
        cases = {
            "update rocpd_metadata_a1 set value = '5.0'": "has schema 5.0.*rocpd convert",
            "drop table rocpd_kernel_dispatch_a1": "not from rocprofv3",
            "delete from rocpd_info_kernel_symbol_a1 where id = 3": "row 2: its name is missing",
            "update rocpd_kernel_dispatch_a1 set agent_id = 0": "row 1: its GPU is missing",
            "update rocpd_region_a1 set start = 'soon'": "start holds text",
        }
        for number, (statement, said) in enumerate(cases.items()):
            path = self.save(training_job(), statement, name=f"{number}.db")
            self.assertRegex(" ".join(self.refusal(path).split()), rf"{number}\.db: .*{said}")

    def test_a_cut_file_is_never_healthy_and_damage_never_crashes(self):
        content = self.save(training_job(100)).read_bytes()
        self.assertNotIn("cut off", self.text("-", stdin=content))
        for length in range(4096, len(content), 4096):
            result = self.run_program("-", stdin=content[:length])
            self.assertIn("cut off", " ".join(result.stderr.split()))
            self.assertNotIn("HEALTHY", result.stdout)
        chance = random.Random(6)
        for _ in range(60):
            damaged = bytearray(content)
            for _ in range(20):
                damaged[chance.randrange(4096, len(content))] = chance.randrange(256)
            self.run_program(self.write("damaged.db", bytes(damaged)))


class FirstRocprof(Databases):
    def save(self, tables, *statements):
        return save_tables(self.folder / "results.db", tables, statements)

    def test_reads_as_the_csv_files_of_rocprofv3(self):
        self.assert_reads_as_csv(lambda job: self.save(legacy_tables(job)))

    def test_kernels_in_two_tables_count_once_and_old_rows_are_sorted_out(self):
        job = copying_job()
        path = self.save(
            legacy_tables(job) | {"KERN": legacy_kernels(training_job())},
            "insert into OPS select * from COPY",
            "update COPY set [dev-id] = null",
            "insert into OPS (BeginNs, EndNs, Name, [dev-id])"
            " values (5, 5, 'Unknown command type', 2)",
        )
        facts = self.facts(path, "format", "kernels", "copies", "without_launch", "warnings")
        self.assertEqual(facts[:4], ["rocprof-db", 18, 1, 0])
        self.assertIn("name no GPU were left out: 1", facts[4][0])

    def test_kernels_without_times_give_only_counts(self):
        path = self.save({"KERN": legacy_kernels(training_job())})
        self.assertEqual(self.json("top", "kernels", path)["rows"][0]["name"], "gemm_a")
        save_tables(path, {}, ["update KERN set BeginNs = null, EndNs = null"])
        self.assertEqual(self.facts(path, "kernels", "kernel_total_ns"), [18, None])

    def test_a_cut_database_is_warned_of(self):
        content = self.save(legacy_tables(training_job(100))).read_bytes()
        report = self.json(self.write("cut.db", content[:-4096]))
        self.assertIn("cut off", report["warnings"][0])

    def test_json_has_the_events_of_the_database_and_gives_way_to_it(self):
        job = copying_job()
        path = self.write("results.json", legacy_json(job))
        database = self.save(legacy_tables(job))
        keys = ("kernels", "kernel_total_ns", "copies", "api_calls", "ranges", "devices")
        self.assertEqual(self.facts(path, *keys), self.facts(database, *keys))
        report = self.json(path)
        self.assertIn("does not say which call launched", report["warnings"][0])
        self.assertNotIn("launch-bound", faults(report))
        self.assertEqual(self.facts(self.folder, "format"), ["rocprof-db"])
        cut = self.json("info", "-", stdin=path.read_bytes()[:-100])
        self.assertIn("cut off", cut["warnings"][0])
