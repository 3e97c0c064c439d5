"""The command on one GPU. Sizes are the script's own arithmetic, or what PyTorch printed."""
import json
import os
import signal
import subprocess

from harness import SCRIPTS, MiB, RecordTest, split


def processes_with(text):
    listed = subprocess.run(["ps", "-eo", "args"], capture_output=True, text=True).stdout
    return [line for line in listed.splitlines() if text in line]


class Training(RecordTest):
    def test_a_job_that_fits_has_pytorchs_peaks_and_names_its_tensors(self):
        outputs = "--html report.html --snapshot snapshot.pickle"
        run = self.record(f"--gpu l4 {outputs} -- python @train.py --workers 2")
        peaks = [run.rank["peak_allocated"], run.rank["peak_reserved"]]
        self.assertEqual(peaks, list(map(int, run.printed("step 3:"))))
        self.assertNotIn("step 4:", run.output)
        self.assertEqual((run.result["steps"], run.result["gpu"]), (3, "l4"))
        self.assertIn("Recorded from PyTorch 2.", run.notes)
        self.assertEqual(run.marks[:4], ["model", "batch 1 forward", "batch 1 backward",
                                         "step 1 optimizer"])
        self.assertEqual(run.marks[6:8], ["step 2 optimizer", "eval 1"])
        self.check_first_step(run)
        self.assertIn("train.py:", (self.folder / "report.html").read_text())
        self.assertEqual(self.oomsim("replay snapshot.pickle").returncode, 0)
        self.assertEqual(self.oomsim("check trace.jsonl").returncode, 0)

    def check_first_step(self, run):
        step = run.events[: [e.get("name") for e in run.events].index("step 1 optimizer")]
        wanted = dict(parameters=8 * MiB, gradients=8 * MiB, optimizer_state=16 * MiB,
                      autocast_cache=4 * MiB, buffers=4096, inputs=MiB)
        for category, size in wanted.items():
            self.assertEqual(sum(e["size"] for e in step if e.get("category") == category), size)
        lines = (SCRIPTS / "train.py").read_text().splitlines()
        number = next(i for i, line in enumerate(lines, 1) if "look for this line" in line)
        for label, category in [("tanh", "activations"), ("TanhBackward0", "temporaries")]:
            made = next(e for e in run.requests if e["label"].startswith(label))
            self.assertEqual((made["module"], made["category"]), ("Model", category))
            self.assertRegex(made["source"], rf"train\.py:{number}$")
        gradients = [e["module"] for e in step if e.get("category") == "gradients"]
        self.assertEqual(gradients, ["layers.1", "layers.0"])

    def test_all_steps_end_at_the_real_failing_step_and_say_what_is_missing(self):
        batches = ",".join(["256"] * 6 + ["16384", "256"])
        command = f"python @train.py --batches {batches}"
        run = self.record(f"--capacity 200MiB --steps all -- {command}", status=1)
        oom = run.result["oom"]
        self.assertEqual((oom["step"], oom["cause"]), (7, "longer_batch"))
        self.assertEqual(oom["batch"], "16384 x 1024")
        self.assertAlmostEqual(oom["demand"], int(run.printed("step 7:")[0]), delta=2 * MiB)
        self.assertRegex(oom["request"]["source"], r"train\.py:\d+$")
        self.assertEqual(run.marks[-2:], ["step 7 optimizer", "end"])
        self.assertEqual(self.oomsim("replay trace.jsonl --capacity 1GiB").returncode, 0)
        self.assertIn("MiB", self.oomsim("advise trace.jsonl").stdout)

    def test_several_and_nested_optimizers_make_one_step(self):
        run = self.record("--steps 4 -- python @optimizers.py")
        self.assertEqual(run.result["steps"], 4)
        self.assertIn("turn 4", run.output)
        self.assertNotIn("turn 5", run.output)
        state = sum(e["size"] for e in run.requests if e["category"] == "optimizer_state")
        self.assertEqual(state, 2 * 2 * 4 * (256 * 256 + 256))

    def test_the_scripts_own_allocator_settings_apply(self):
        run = self.record("--capacity 1GiB -- sh -c 'PYTHONPATH=. python \"$0\"' @settings.py", 1)
        self.assertEqual(run.header["alloc_conf"], "expandable_segments:True")
        self.assertEqual(run.result["usable"], 512 * MiB)
        self.assertEqual(run.result["oom"]["request"]["size"], 600 * MiB)
        self.assertEqual([e["op"] for e in run.events].count("empty_cache"), 1)

    def test_fit_finds_the_largest_batch(self):
        line = "fit --capacity 200MiB --vary batch=4096..65536:4096 --json -- python @train.py"
        answer = json.loads(self.oomsim(line + " --batches {batch}").stdout)
        fits = {trial["value"]: trial["fits"] for trial in answer["trials"]}
        self.assertEqual((fits[answer["largest"]], fits[answer["largest"] + 4096]), (True, False))


class Endings(RecordTest):
    def test_a_scripts_own_failure_shows_its_traceback(self):
        script = "import torch; torch.ones(1, device=0); 1 / 0"
        line = f"record --trace trace.jsonl -- python -c '{script}'"
        self.refused(line, "Traceback", "ZeroDivisionError", "failed with status 1")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_pytorch_without_cuda_is_named(self):
        mock = "__version__ = '2.9.0+cpu'\nclass version: cuda = None"
        (self.folder / "torch.py").write_text(mock)
        self.refused("record -- python -c 'import torch'", "2.9.0+cpu", "without CUDA")

    def test_training_on_the_cpu_is_stopped(self):
        script = "import torch; step = torch.optim.SGD([torch.ones(1)]).step\nwhile True: step()"
        self.refused(f"record -- python -c '{script}'", "trains without putting a tensor")

    def test_two_gpus_in_one_process_are_refused(self):
        script = "import torch; torch.ones(1, device=0); torch.ones(1, device=1)"
        self.refused(f"record --world 2 -- python -c '{script}'", "cuda:0 and on cuda:1")

    def test_ctrl_c_stops_every_process_and_reports(self):
        batches = f"--batches 256,{os.getpid() % 1000 + 1},255"
        words = split(f"oomsim record --steps all -- python @train.py --workers 1 {batches}")
        ran = subprocess.Popen(words, stdout=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c)
        with ran:
            while not ran.stdout.readline().startswith("step 2:"):
                self.assertIsNone(ran.poll())
            ran.send_signal(signal.SIGINT)
            report = ran.stdout.read()
        self.assertEqual(ran.returncode, -signal.SIGINT)
        self.assertRegex(report, r"(?s)Fits: .*The job peaks at.*was interrupted after")
        self.assertEqual(processes_with(batches), [])


def heed_ctrl_c():
    """A shell starts a job in the background with that signal ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
