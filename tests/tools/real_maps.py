"""The table of placements, against the maps that other launchers print."""

import unittest

from machines import RESTRICTED, THREADED, UNPACKED, MapTest


class RealMaps(MapTest):
    @unittest.skipUnless(UNPACKED.exists(), "scripts/unpack-launchers has not been run")
    def test_other_launchers_agree(self):
        self.check_tables("hydra", THREADED)  # it cuts the masks of a restricted machine short
        self.check_tables("open-mpi", THREADED, RESTRICTED)


unittest.main()
