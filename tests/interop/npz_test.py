"""Real NumPy against Ingot's archives, both ways, through the program in INGOT_NPZ_COPY."""

import io
import os
import struct
import subprocess
import tempfile
import unittest
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np

MATRIX = np.random.default_rng(1).normal(size=(30, 50))


class Archives(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.theirs = self.directory / "numpy.npz"

    def copy(self, name: str) -> subprocess.CompletedProcess[str]:
        command = [os.environ["INGOT_NPZ_COPY"], self.theirs, self.directory, name]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)

    def check_every_array(self) -> None:
        with np.load(self.theirs) as theirs:
            for name in theirs.files:
                done = self.copy(name)
                self.assertEqual((done.returncode, done.stdout.splitlines()), (0, theirs.files))
                expected = theirs[name].astype("float32")
                for file, method in (("stored.npz", zipfile.ZIP_STORED), ("compressed.npz", zipfile.ZIP_DEFLATED)):
                    with np.load(self.directory / file) as ours:
                        self.assertEqual(ours.files, [name, "transposed"])
                        self.assertEqual({member.compress_type for member in ours.zip.infolist()}, {method})
                        np.testing.assert_array_equal(ours[name], expected, strict=True)
                        np.testing.assert_array_equal(ours["transposed"], expected.T, strict=True)

    def test_any_order_type_and_name(self) -> None:
        arrays = {
            "columns": MATRIX.T,
            "température 温度": MATRIX.astype(">f4"),
            "a/b c": (MATRIX * 100).astype("int16"),
            "": MATRIX[:0],
            "zeros": np.zeros((3000, 1000), "float32"),  # As far as deflation goes.
        }
        for save in (np.savez, np.savez_compressed):
            save(self.theirs, MATRIX, **arrays)
            self.check_every_array()

    def test_zip64_in_every_record(self) -> None:
        for save in (np.savez, np.savez_compressed):
            with mock.patch.object(zipfile, "ZIP64_LIMIT", 100):
                save(self.theirs, a=MATRIX, b=MATRIX.T)
            self.assertIn(b"PK\x06\x06", self.theirs.read_bytes())
            self.check_every_array()

    def test_an_archive_that_went_through_a_pipe(self) -> None:
        with self.theirs.open("wb") as file, subprocess.Popen("cat", stdin=subprocess.PIPE, stdout=file) as pipe:
            np.savez_compressed(pipe.stdin, a=MATRIX)
        self.check_every_array()

    def test_an_archive_of_nothing(self) -> None:
        np.savez(self.theirs)
        self.assertIn("no array named 'a'; it has none", self.copy("a").stdout)

    def test_a_member_that_claims_more_than_it_holds(self) -> None:
        for method, rows, words in (
            (zipfile.ZIP_STORED, 10**9, "more than the archive can hold"),
            (zipfile.ZIP_DEFLATED, 10**9, "more than the archive can hold"),
            (zipfile.ZIP_DEFLATED, 1000, "is damaged"),
        ):
            header = io.BytesIO()
            np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (rows, 1)})
            with zipfile.ZipFile(self.theirs, "w", method) as archive:
                archive.writestr("a.npy", header.getvalue())
            self.assertIn("is cut short", self.copy("a").stdout)
            data = bytearray(self.theirs.read_bytes())
            struct.pack_into("<I", data, data.index(b"PK\x01\x02") + 24, header.tell() + 4 * rows)
            self.theirs.write_bytes(data)
            self.assertIn(words, self.copy("a").stdout)


if __name__ == "__main__":
    unittest.main()
