"""What counts as a break of a record, and what as an addition."""

import tempfile
import unittest
from pathlib import Path

from record import Record


class Verdicts(unittest.TestCase):
    def setUp(self) -> None:
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.record = Record(Path(folder) / "record.txt")
        self.record.path.write_text("# Heading\na::b: offset 8\nc: null\n")

    def test_a_removal_or_a_change_is_named(self) -> None:
        self.assertEqual(self.record.breaks({"a::b": "offset 16"}),
                         ["a::b was `offset 8`, and is now `offset 16`", "c is gone"])

    def test_an_addition_and_a_type_for_what_was_null_break_nothing(self) -> None:
        found = {"a::b": "offset 8", "c": "string", "d": "1"}
        self.assertEqual(self.record.breaks(found), [])
        self.assertEqual(self.record.additions(found), ["d"])

    def test_recording_only_adds(self) -> None:
        self.record.add({"a::b": "offset 16", "b": "1"})
        self.assertEqual(self.record.path.read_text(), "# Heading\na::b: offset 8\nb: 1\nc: null\n")


if __name__ == "__main__":
    unittest.main()
