"""Values that decide memory read back as on a GPU. PyTorch on the CPU says what they should be."""
from harness import RecordTest


def allocations(recorded):
    keys = ("op", "id", "size", "stream")
    events = [event for event in recorded.events if event["op"] in ("alloc", "free")]
    return [[event.get(key) for key in keys] for event in events]


class ValuesTest(RecordTest):
    def test_integer_work_gives_what_the_cpu_gives(self):
        recorded = self.record("-- python @integer_work.py")
        agreeing, cases = recorded.printed("agreeing")
        self.assertEqual(agreeing, cases, recorded.output)
        self.assertNotIn("they were read at", recorded.notes)

    def test_without_values_all_reads_as_zero(self):
        code = "import torch; print('sum', torch.ones(9).cuda().sum().item())"
        self.assertEqual(self.record(f'--no-values -- python -c "{code}"').printed("sum"), ["0.0"])

    def test_computing_values_changes_no_allocation(self):
        job = "-- python @masked_llama.py eager padded"
        computed, zeros = self.record(job), self.record("--no-values " + job)
        self.assertGreater(len(computed.requests), 1000)
        self.assertEqual(allocations(computed), allocations(zeros))

    def test_a_full_mask_is_not_expanded(self):
        def expands(mask):
            recorded = self.record(f"-- python @masked_llama.py sdpa {mask}")
            of_masks = [r for r in recorded.requests if "masking_utils" in r.get("source", "")]
            return any(request["size"] >= 256 * 256 for request in of_masks)

        self.assertEqual((expands("padded"), expands("full")), (True, False))

    def test_what_depends_on_weights_follows_the_policy_and_is_listed(self):
        recorded = self.record("-- python @assumed_values.py")
        self.assertEqual(recorded.printed("topk"), ["16"] * 8)
        self.assertEqual(recorded.printed("argmax"), ["8"] * 8)
        self.assertEqual(recorded.printed("argsort"), ["16"] * 8)
        least, greatest = map(int, recorded.printed("tokens"))
        self.assertTrue(500 <= least < greatest < 1500)
        self.assertEqual(recorded.printed("random"), ["True", "True"])
        self.assertEqual(recorded.printed("finite"), ["True", "False"])
        self.assertEqual(recorded.printed("stepped"), ["yes"])
        for listed in (
            "even; they were read at assumed_values.py:8, 9, 10.",
            "end the sequence; they were read at assumed_values.py:14.",
            "GPU draws; they were read at assumed_values.py:17, 18, 20.",
        ):
            self.assertIn(listed, recorded.notes)
        # PyTorch 2.1 also reads the probabilities that multinomial gets.
        self.assertRegex(recorded.notes, r"overflows; .* at assumed_values.py:(13, )?25, 27\.")
        self.assertEqual(recorded.notes.count("they were read at"), 4)
        # Arithmetic on weights and activations never comes to Python.
        self.assertEqual(recorded.printed("floats"), ["0"])
        self.assertNotEqual(recorded.printed("integers"), ["0"])

    def test_other_ranks_hold_the_same_values(self):
        recorded = self.record("-- torchrun --nproc_per_node 3 @shared_values.py")
        self.assertEqual(recorded.printed("counts"), ["6", "2", "3", "3", "3"])
