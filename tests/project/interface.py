"""The library, the interface tables and the docs agree."""

import re
import sys
import unittest

from launch import PREFIX, ROOT, CommandTest, run

sys.path.append(str(ROOT / "spec/generator"))
from tables import read_interface  # noqa: E402

PROCEDURES = [p for chapter in read_interface(ROOT / "spec").chapters.values() for p in chapter]


class Interface(CommandTest):
    maxDiff = None

    def test_exports_are_the_standards_procedures_and_their_twins(self):
        names = {procedure.name for procedure in PROCEDURES}
        removed = {procedure.name for procedure in PROCEDURES if "removed" in procedure.fields}
        standard = [name for name in names - removed if re.match("MPI_(?!Status_[cf].*2)", name)]
        self.assertEqual(len(standard), 664)
        table = self.lines_of(run("nm", "-D", "--defined-only", PREFIX / "lib/libmpi_abi.so.1"))
        exports = {line.split()[-1] for line in table}
        headers = "".join(path.read_text() for path in ROOT.glob("bindings/*.h"))
        private = set(re.findall(r"tutti_private_\w+", headers))
        statuses = {f"MPI_{f}_STATUS{es}_IGNORE" for f in ("F", "F08") for es in ("", "ES")}
        self.assertEqual(exports, names | {f"P{name}" for name in names} | private | statuses)

    def test_the_docs_describe_every_setting(self):
        tables = run(PREFIX / "bin/tutti", "info", "--markdown").stdout
        written = (ROOT / "docs/settings.md").read_text().partition("settings.c. -->\n")[2]
        self.assertIn("TUTTI_EAGER_LIMIT", tables)
        self.assertEqual(written, tables, "the page is out of date: run `make settings`")


unittest.main()
