"""A file under src/ includes only its own layer and those below."""

import re
import unittest

from launch import ROOT

LAYERS = "base job device data transport core p2p coll comm rma io check tool api".split()
OWN_HEADER = re.compile(r'#\s*include\s*["<]transport/\w+/')


def forbidden_includes(layer, text):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    return [
        path
        for bracket, path in re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', text, re.MULTILINE)
        if (bracket == '"' or path.split("/")[0] in LAYERS)
        and (path.split("/")[0] not in allowed or ".." in path)
    ]


class Layers(unittest.TestCase):
    def test_the_check_itself(self):
        bad = ['"core/comm.h"', "<core/comm.h>", '"job/../core/comm.h"', '"comm.h"']
        good = ['"job/job.h"', '"base/error.h"', "<sys/mman.h>", "<mpi.h>"]
        text = "".join(f"#include {name}\n" for name in bad + good)
        self.assertEqual(forbidden_includes("job", text), [name[1:-1] for name in bad])

    def test_sources(self):
        files = [path for path in (ROOT / "src").rglob("*") if path.is_file()]
        self.assertTrue(files)
        for path in files:
            with self.subTest(str(path.relative_to(ROOT))):
                layer = path.relative_to(ROOT / "src").parts[0]
                self.assertIn(layer, LAYERS)
                self.assertEqual(forbidden_includes(layer, path.read_text()), [])

    def test_transports_keep_their_headers(self):
        tops = ("src", "tools", "bindings")
        files = [path for top in tops for path in (ROOT / top).rglob("*.[ch]")]
        users = {path.relative_to(ROOT) for path in files if OWN_HEADER.search(path.read_text())}
        self.assertTrue(users)
        self.assertEqual([path for path in users if path.parts[:2] != ("src", "transport")], [])


unittest.main()
