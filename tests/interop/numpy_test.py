"""Real NumPy against Ingot: .npy files through the program in INGOT_NPY_COPY, and DLPack through the bridge."""

import itertools
import os
import pickle
import subprocess
import tempfile
import unittest
import weakref
from pathlib import Path

import bridge
import numpy as np

TYPES = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]


def sample(dtype: str, *shape: int) -> np.ndarray:
    """Random bits, which include NaNs and extremes."""
    rng = np.random.default_rng(1)
    if dtype == "bool":
        return rng.random(shape) < 0.5
    return np.frombuffer(rng.bytes(int(np.prod(shape)) * np.dtype(dtype).itemsize), dtype).reshape(shape)


class Files(unittest.TestCase):
    def setUp(self) -> None:
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.theirs, self.ours = directory / "numpy.npy", directory / "ingot.npy"

    def copy(self, dtype: str, rank: int) -> subprocess.CompletedProcess[str]:
        command = [os.environ["INGOT_NPY_COPY"], dtype, str(rank), self.theirs, self.ours]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def check_round_trip(self, array: np.ndarray, version: tuple[int, int] | None = None) -> None:
        with self.subTest(dtype=array.dtype.str, shape=array.shape, strides=array.strides, version=version):
            with self.theirs.open("wb") as file:
                np.lib.format.write_array(file, array, version)
            done = self.copy(array.dtype.name, array.ndim)
            self.assertEqual(done.returncode, 0, done.stdout)
            back = np.load(self.ours)
            self.assertEqual((back.dtype, back.shape), (np.dtype(array.dtype.name), array.shape))
            self.assertTrue(back.flags.c_contiguous)
            self.assertEqual(back.tobytes(), array.astype(back.dtype).tobytes())

    def refusal(self) -> str:
        done = self.copy("float32", 1)
        self.assertEqual(done.returncode, 1)
        return done.stdout

    def test_every_type_in_both_byte_orders(self) -> None:
        for dtype in TYPES:
            array = sample(dtype, 1000)
            self.check_round_trip(array)
            self.check_round_trip(array.astype(array.dtype.newbyteorder(">")))

    def test_every_type_converts_to_every_other_or_is_refused(self) -> None:
        kind = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
        for held, wanted in itertools.product(TYPES, TYPES):
            for array in (sample(held, 300), np.arange(100).astype(held)):
                with self.subTest(held=held, wanted=wanted), np.errstate(all="ignore"):
                    np.save(self.theirs, array)
                    goes = kind[array.dtype.kind] <= kind[np.dtype(wanted).kind]
                    if goes and np.dtype(wanted).kind in "iu":
                        goes = np.iinfo(wanted).min <= int(array.min()) and int(array.max()) <= np.iinfo(wanted).max
                    self.assertEqual(self.copy(wanted, 1).returncode, 0 if goes else 1)
                    if goes:
                        np.testing.assert_array_equal(np.load(self.ours), array.astype(wanted), strict=True)

    def test_bfloat16_is_two_raw_bytes(self) -> None:
        bits = sample("uint16", 100)
        np.save(self.theirs, bits.view("V2"))
        self.assertEqual(self.copy("bfloat16", 1).returncode, 0)
        np.testing.assert_array_equal(np.load(self.ours).view("uint16"), bits)

    def test_ranks_orders_and_versions(self) -> None:
        for array in (
            sample("float32"),
            sample("complex64", 0, 3),
            sample("complex64", 5, 7).astype(">c8"),
            sample("float32", 3, 4, 5),
            sample("float32", 130, 129, 131),  # Larger than the buffer.
            sample("int16", 2, 3, 1, 2, 3, 2, 1, 4),
        ):
            self.check_round_trip(array)
            self.check_round_trip(array.T, (2, 0))
        self.check_round_trip(sample("float32", 9), (3, 0))

    def test_refusals_name_what_the_file_holds(self) -> None:
        for array, words in (
            (np.zeros(3, "complex64"), "holds complex64"),
            (np.zeros((2, 3), "float32"), "of rank 2 and shape (2, 3)"),
            (np.zeros(3, "datetime64[s]"), "holds dtype '<M8[s]'"),
            (np.zeros(3, [("x", "float32")]), "structured"),
            (np.array([{}]), "pickled Python objects"),
        ):
            np.save(self.theirs, array)
            self.assertIn(words, self.refusal())
        with self.theirs.open("wb") as file:
            np.savez(file, np.zeros(3, "float32"))
        self.assertIn(".npz archive", self.refusal())
        self.theirs.write_bytes(pickle.dumps(np.zeros(3, "float32")))
        self.assertIn("a Python pickle", self.refusal())


class DLPack(unittest.TestCase):
    def test_a_strided_array_is_updated_in_place_and_comes_back(self) -> None:
        whole = np.arange(24, dtype="float32").reshape(4, 6)
        expected = whole.copy()
        expected[1:, ::-2] = 4 * expected[1:, ::-2] + 3
        view = whole[1:, ::-2].T
        back = np.from_dlpack(bridge.update_on_host(view))
        np.testing.assert_array_equal(whole, expected)
        self.assertEqual((back.ctypes.data, back.shape, back.strides), (view.ctypes.data, view.shape, view.strides))

    def test_the_array_lives_as_long_as_what_came_back(self) -> None:
        array = np.ones((2, 2), "float32")
        alive = weakref.ref(array)
        back = np.from_dlpack(bridge.update_on_host(array))
        del array
        self.assertIsNotNone(alive())
        del back
        self.assertIsNone(alive())


if __name__ == "__main__":
    unittest.main()
