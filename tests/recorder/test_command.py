"""`record`, `doctor` and the Python package, with no CUDA."""

import json
import operator
import signal
import subprocess
import sys

from harness import PROGRAM, ROOT
from support import BUILD, RecorderTest, names, python

from recording import PHASE

FORKED_RANKS = """
import multiprocessing, os, sys, time
import gpuwhy

def train(rank):
    os.environ.update(RANK=str(rank), WORLD_SIZE="2")
    for _ in range(12):
        gpuwhy.step()
        time.sleep(0.2 if sys.argv[1] == "1" else 0.01)  # a failure loses the last second
    sys.exit(int(sys.argv[1]))

for rank in range(2):
    multiprocessing.get_context("fork").Process(target=train, args=(rank,)).start()
"""
MARKS = """
import gpuwhy

@gpuwhy.phase("decorated")
def work(x):
    return x + 1

for i in range(3):
    try:
        with gpuwhy.phase("outer"):
            work(i)
            raise KeyError
    except KeyError:
        gpuwhy.step()
print(gpuwhy.is_recording(), work(1), work.__name__)
"""


class Command(RecorderTest):
    def test_output_input_and_status_are_the_jobs(self):
        job = self.start(["sh", "-c", "read line; echo got $line --json; exit 9"])
        job.stdin.write("this\n")
        result = self.finish(job, 9)
        self.assertEqual(result.stdout, "got this --json\n")
        self.assertIn("nothing was recorded", result.stderr)
        self.assertFalse(self.output.exists())

    def test_signals_reach_the_job_and_come_back(self):
        script = "trap 'echo saving; exit 4' TERM; echo ready; while :; do sleep 0.05; done"
        job = self.start(["sh", "-c", script])
        job.stdout.readline()
        job.terminate()
        self.assertEqual(self.finish(job, 4).stdout, "saving\n")
        self.record(["sh", "-c", "kill -USR1 $$"], status=-signal.SIGUSR1)

    def test_a_command_that_cannot_be_run(self):
        self.assertIn("cannot run no-such", self.record(["no-such"], status=127).stderr)

    def test_bad_usage_is_refused_before_the_job_starts(self):
        cases = {
            "--budget 0": "a percentage",
            "--budget lots": "a percentage",
            "--budget 1 --detail kernels": "--budget needs calls",
            "--detail kernel": "Did you mean 'kernels'",
            "--max-size 10": "such as 500MB",
            "--duration 0s": "above 0",
            "--delay 5": "with a unit",
            "-o {node}": "placeholders",
            f"-o {self.write('file', '')}/inside": "is not a folder",
            "--env": "runs no command",
        }
        for options, words in cases.items():
            self.assertIn(words, self.refusal("record", *options.split(), "--", "echo", "ran"))
        self.assertIn("name the command", self.refusal("record"))

    def test_env_prints_what_makes_a_job_record(self):
        self.output = self.folder / "it's here"
        variables = self.text("record", "--env", "-o", self.output)
        command = ["sh", "-c", variables + 'exec "$@"', "sh", *python("-c", MARKS)]
        subprocess.run(command, env=self.env, check=True, capture_output=True)
        self.assertEqual(len(self.records()["step"]), 2)

    def test_another_profiler_keeps_its_variable(self):
        command = ["sh", "-c", "echo $CUDA_INJECTION64_PATH"]
        result = self.record(command, env={"CUDA_INJECTION64_PATH": "/other.so"})
        self.assertEqual(result.stdout, "/other.so\n")
        self.assertIn("another profiler has set CUDA_INJECTION64_PATH", result.stderr)

    def test_a_second_run_in_a_folder_is_reported_alone(self):
        self.record(python("-c", MARKS))
        result = self.record(python("-c", "import gpuwhy\nwith gpuwhy.phase('second'): pass"))
        self.assertIn("second", result.stderr)
        self.assertNotIn("decorated", result.stderr)
        self.assertEqual(self.json("info", self.output)["processes"], 2)

    def test_python_marks(self):
        self.assertEqual(self.record(python("-c", MARKS)).stdout, "True 2 work\n")
        phases = [name for name in names(self.records(), PHASE) if name != "gc"]
        self.assertEqual(phases, ["decorated", "outer"] * 3 + ["decorated"])

    def test_ranks_that_multiprocessing_forks_count_as_stopped_only_if_they_fail(self):
        script = self.write("ranks.py", FORKED_RANKS)
        for status, alarms in ((0, []), (1, ["stopped"])):
            self.output, store = self.folder / f"out{status}", self.folder / f"store{status}"
            self.record(python(script, status), "--no-report", "--no-hooks", "--ship", store)
            watched = self.json("watch", store, "--once")
            self.assertEqual([alarm["cause"] for alarm in watched["alarms"]], alarms)
            if status == 0:
                self.assertEqual(len(self.records()["step"]), 2 * 11)

    def test_os_exit_stays_what_it_was_where_nothing_is_recorded(self):
        script = "import os, pickle; pickle.loads(pickle.dumps(os._exit))(status=0); print('on')"
        self.assertEqual(self.record(python("-c", script)).stdout, "")
        self.assertFalse(self.output.exists())

    def test_python_marks_do_nothing_when_not_recorded(self):
        env = self.env | {"PYTHONPATH": str(ROOT / "python")}
        script = MARKS + "import sys; print('ctypes' in sys.modules)"
        command = [sys.executable, "-B", "-S", "-c", script]
        result = subprocess.run(command, env=env, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual((result.stdout, result.stderr), ("False 2 work\nFalse\n", ""))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_collections_are_marked_but_start_no_recording(self):
        self.record(python("-c", "import gc; gc.collect()"))
        self.assertFalse(self.output.exists())
        self.record(python("-c", "import gc, gpuwhy; gpuwhy.step(); gc.collect()"))
        self.assertIn("gc", names(self.records(), PHASE))

    def test_the_users_own_sitecustomize_still_runs(self):
        self.write("site/sitecustomize.py", "MINE = 'yes'")
        script = "import sitecustomize, gpuwhy; print(sitecustomize.MINE)"
        result = self.record(python("-c", script), env={"PYTHONPATH": self.folder / "site"})
        self.assertEqual(result.stdout, "yes\n")

    def test_a_job_that_closes_every_descriptor_keeps_its_files(self):
        script = (
            "import os, gpuwhy; gpuwhy.step(); input(); os.closerange(3, 100)\n"
            "files = [open(f'mine{i}', 'w') for i in range(5)]; gpuwhy.step(); input()"
        )
        job = self.start(python("-c", script))
        for kind in ("heartbeat", "step"):
            self.wait_until(operator.itemgetter(kind))
            print(file=job.stdin, flush=True)
        self.finish(job)
        self.assertEqual({path.read_text() for path in self.folder.glob("mine*")}, {""})

    def test_without_py_spy_the_rest_is_recorded(self):
        command = python("-c", "import gpuwhy; gpuwhy.step(); input(); gpuwhy.step()")
        job = self.start(
            ["/usr/bin/env", *command[:-3], "PATH=/nowhere", *command[-3:]], "--stacks"
        )
        self.wait_until(lambda records: records["note"])
        job.stdin.write("\n")
        self.assertIn("py-spy is not on the PATH", self.finish(job).stderr)
        self.assertEqual(len(self.records()["step"]), 1)

    def test_the_recorder_needs_and_exports_only_what_it_must(self):
        library = BUILD / "libgpuwhy-recorder.so"
        table = subprocess.run(
            ["readelf", "-dW", "--dyn-syms", library], capture_output=True, text=True
        )
        lines = table.stdout.splitlines()
        needed = {line.split("[")[1].split(".")[0] for line in lines if "NEEDED" in line}
        sanitizers = {"libasan", "libubsan", "libtsan"}
        self.assertEqual(
            {n for n in needed - sanitizers - {"libdl", "libpthread"} if not n.startswith("ld-")},
            {"libc"},
        )
        exported = [line.split()[-1] for line in lines if " FUNC " in line and " UND " not in line]
        self.assertIn("InitializeInjection", exported)
        for name in exported:
            self.assertRegex(name, "^(InitializeInjection|gpuwhy_recorder_)")

    def test_doctor_names_what_is_missing(self):
        env = self.env | {
            "CUDA_INJECTION64_PATH": "/other.so",
            "PATH": "",
            "GPUWHY_CUPTI": "/no/cupti",
        }
        result = subprocess.run([PROGRAM, "doctor", "--json"], env=env, capture_output=True)
        answer = json.loads(result.stdout)
        checks = {check["id"]: check["status"] for check in answer["checks"]}
        self.assertEqual((result.returncode, answer["status"]), (1, "not-ready"))
        wanted = {
            "recorder": "ok",
            "no-other-profiler": "missing",
            "cupti": "missing",
            "py-spy": "optional",
        }
        self.assertEqual({name: checks[name] for name in wanted}, wanted)
