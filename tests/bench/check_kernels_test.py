"""bench/check_kernels.py finds each kind of fault in a mock of cuobjdump's listings."""

import unittest

from check_kernels import faults_in

# The promises of some kinds of kernel.
STRIDED, VECTORISED, LOOP, PERSISTENT, TILED = 0, 1, 2, 7, 10


def kernel(style, *, skeleton="staged", rank=2, lanes=4, sharing=0, spill=0, load="LDG.E.128"):
    """A name, its code and its spill. Kernels of one `rank` belong to one statement."""
    name = (
        f"_ZN5ingot6v0_2_06detail{len(skeleton) + 7}{skeleton}_kernelINS1_5styleILi4ELi{lanes}ELi0ELj{style}ELi0ELi0EEE"
        f"Li512ENS1_10program_ofINS1_14statement_typeINS1_5graphINS1_9leaf_stepIfLi{rank}EEEEELin1ELb1EJNS1_10store_stepILi1E"
        f"Lm0EJfEEEEEELNS1_7sharingE{sharing}EEELi{464 + 16 * sharing}ELi16EEEvNS1_14argument_bytesIXT3_EXT4_EEE"
    )
    return name, f"  /*0040*/ {load} R4, desc[UR4][R2.64] ;\n", spill


def faults(*kernels):
    listing = "".join(f"\t\tFunction : {name}\n{code}" for name, code, _ in kernels)
    usage = "".join(f" Function {name}:\n  REG:64 STACK:{spill} SHARED:1024\n" for name, _, spill in kernels)
    return [fault.split(" ", 1)[1] for fault in faults_in(listing, usage)]


class CheckKernels(unittest.TestCase):
    def test_small_spills_pass_and_so_do_those_of_a_general_reduction(self):
        self.assertEqual(faults(kernel(VECTORISED, spill=16), kernel(STRIDED, spill=4096, load="LDG.E")), [])

    def test_a_spill_is_found_whatever_else_the_file_holds(self):
        spilling = [kernel(style, spill=4096) for style in (VECTORISED, LOOP, PERSISTENT, TILED)]
        for bad in [*spilling, kernel(STRIDED, skeleton="map", spill=4096)]:
            for beside in (STRIDED, LOOP, TILED):
                with self.subTest(bad=bad[0], beside=beside):
                    self.assertEqual(faults(kernel(beside, rank=3), bad), ["spills 4096 bytes"])

    def test_a_vectorised_kernel_needs_a_wide_load(self):
        self.assertEqual(faults(kernel(VECTORISED, load="LDG.E.64")), ["has no 16-byte load"])

    def test_the_kernels_of_all_a_statements_programs_count_together(self):
        seven = [kernel(VECTORISED, lanes=lanes, sharing=lanes % 2) for lanes in range(1, 8)]
        self.assertEqual(faults(*seven[:6]), [])
        self.assertEqual(faults(*seven), ["has 7 kernels"])

    def test_kernels_that_it_cannot_read_do_not_pass(self):
        name, code, spill = kernel(VECTORISED)
        renamed = name.replace("5styleI", "6layoutI"), code, spill
        self.assertEqual(faults(kernel(TILED), renamed), ["is not named as this script expects"])
        self.assertEqual(faults(), ["has none of Ingot's kernels"])


if __name__ == "__main__":
    unittest.main(buffer=True)
