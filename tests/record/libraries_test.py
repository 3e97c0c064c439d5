"""The stand-ins for cuDNN, Triton's driver calls and the other CUDA libraries."""
import errno
import json
import os
import stat

from harness import MiB, RecordTest


class Libraries(RecordTest):
    def cases(self, options, names):
        run = self.record(f"--steps all {options} -- python @libraries.py {names}")
        return run, json.loads(" ".join(run.printed("returned")))

    def test_convolutions_and_rnns_take_what_real_gpus_reported(self):
        run, got = self.cases("--gpu rtx3090", "convolution rnn_reserve rnn_weights")
        # An RTX 3090 Ti's, which is rounded up to a block. docs/accuracy.md has the sources.
        self.assertAlmostEqual(got["convolution"]["bf16"], 8_462_848, delta=512)
        # The formula was made from these two figures of a P100.
        self.assertEqual(got["rnn_reserve"], {"LSTM": 736_000_000, "GRU": 864_000_000})
        self.assertEqual(got["rnn_weights"], [True, True])
        # These pin the stated assumption.
        self.assertEqual(got["convolution"]["channels last"], 0)
        self.assertEqual(got["convolution"]["without tf32"], 0)
        self.assertIn("--workspace convolution=SIZE", run.notes)
        for unused in ("attention", "batch norm", "cuFFT", "cudnn.benchmark"):
            self.assertNotIn(unused, run.notes)

    def test_workspace_sets_the_assumed_sizes(self):
        options = "--workspace convolution=64MiB,rnn-reserve=1000"
        run, got = self.cases(options, "convolution rnn_reserve")
        self.assertEqual(set(got["convolution"].values()), {64 * MiB})
        self.assertEqual(got["rnn_reserve"]["GRU"], 1000)
        self.assertIn("is 1000 bytes, as --workspace rnn-reserve says", run.notes)

    def test_each_library_runs_and_names_its_assumption(self):
        run, got = self.cases("--gpu rtx4090", "vision numerics profiler paged_optimizer attention")
        for name in ("batch-norm", "fft", "solver", "sparse"):
            self.assertIn(f"--workspace {name}=SIZE", run.notes)
        self.assertIn("cudnn.benchmark", run.notes)
        self.assertNotIn("can't simulate", run.notes)
        self.assertIn("Flash", got["attention"])
        # AdamW has two fp32 moments for 2048 x 2048 weights.
        self.assertEqual(got["paged_optimizer"], 0)
        self.assertIn("Up to 32 MiB is managed memory", run.notes)

    def test_hopper_takes_cudnn_attention_and_nccl_splits_groups(self):
        run, got = self.cases("--gpu h100 --world 8", "attention split_groups external_streams")
        self.assertTrue(got["external_streams"])
        self.assertIn("Cudnn", got["attention"])
        self.assertIn("--workspace attention=SIZE", run.notes)

    def test_a_lacking_call_is_named_even_if_the_script_goes_on(self):
        run, got = self.cases("", "sparse_product runtime_by_hand")
        self.assertEqual(got["runtime_by_hand"], [0, 801])
        self.assertIn("up to 5 MiB with cudaMalloc", run.notes)
        self.assertIn("called cudaMallocMipmappedArray, which oomsim can't simulate", run.notes)
        self.assertRegex(run.notes, r"called cusparseSpGEMM\w+, which")

    def test_cuda_graphs_are_refused_with_the_way_out(self):
        self.refused("record -- python @libraries.py graph", "cudaStreamBeginCapture",
                     "max-autotune-no-cudagraphs")

    def test_the_real_driver_is_out_of_reach(self):
        try:
            os.mknod(self.folder / "nvidiactl", stat.S_IFCHR | 0o600, os.makedev(195, 255))
        except PermissionError:
            self.skipTest("only root can make a device file")
        run, got = self.cases("", "real_gpu")
        self.assertEqual(got["real_gpu"], errno.ENODEV)
        self.assertIn("real GPU", run.notes)

    def test_autotuning_repeats_itself_and_leaves_the_users_caches_alone(self):
        # A download cache is one of the few places that a recorded command may write to.
        hub = self.folder / "hub"
        caches = dict(HF_HUB_CACHE=str(hub), XDG_CACHE_HOME=str(self.folder / "cache"),
                      TRITON_CACHE_DIR=str(hub / "triton"), TORCHINDUCTOR_CACHE_DIR=str(hub / "fx"))
        runs = [self.record("-- python @autotuned.py", **caches) for _ in range(2)]
        cold, warm = ([request["size"] for request in run.requests] for run in runs)
        self.assertEqual(cold, warm)
        self.assertIn(256 * MiB, warm)  # what Triton writes to empty the L2 cache
        self.assertEqual(runs[1].printed("block"), ["256"])
        self.assertIn("autotuning kept its first candidates", runs[1].notes)
        self.assertEqual(list(hub.glob("*/*")), [])
        self.assertTrue(list(self.folder.glob("cache/oomsim/triton/*/fill.cubin")))
