"""Sentinels are recognised however a Fortran library was linked and loaded."""

import unittest

from fortran_loading import LINKS, Loading
from launch import PREFIX, CommandTest


class OwnAbi(Loading, CommandTest):
    compiler = PREFIX / "bin/mpifort"
    c_library = PREFIX / "lib/libmpi_abi.so.1"
    flags = ["-DAUTOMATIC"]
    links = [*LINKS, *([*link, "-s", "-Wl,--version-script=only.map"] for link in LINKS[:3])]


unittest.main()
