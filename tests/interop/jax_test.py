"""JAX's arrays into Ingot, and Ingot's into JAX, by DLPack's unversioned tensors, on a GPU."""

import os
import sys
import unittest

import bridge
import numpy as np

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
try:
    import jax

    jax.devices("cuda")
except (ImportError, RuntimeError) as reason:
    print(f"No JAX on a GPU: {reason}")
    sys.exit(1 if os.environ.get("INGOT_REQUIRE_GPU") == "1" else 77)

VALUES = np.arange(300 * 500, dtype="float32").reshape(300, 500)


class Jax(unittest.TestCase):
    def test_both_ways_in_stream_order_and_out_with_no_copy(self) -> None:
        for offset in range(3):  # The first launch of a kernel loads it, which waits.
            x = jax.numpy.asarray(VALUES) + offset
            result = bridge.compute_unversioned(x)
            back = jax.dlpack.from_dlpack(result)
            np.testing.assert_array_equal(back + 1, 4 * (VALUES + offset) + 4)
            np.testing.assert_array_equal(x, VALUES + offset)
            self.assertEqual(back.unsafe_buffer_pointer(), bridge.bridge_address(result.handle))

    def test_memory_of_ingots_outlives_its_array(self) -> None:
        inputs = [jax.numpy.asarray(VALUES) + offset for offset in range(4)]
        results = [jax.dlpack.from_dlpack(bridge.compute_unversioned(x)) for x in inputs]
        for offset, result in enumerate(results):
            np.testing.assert_array_equal(result, 4 * (VALUES + offset) + 3)


if __name__ == "__main__":
    unittest.main()
