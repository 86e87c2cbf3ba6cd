"""Sentinels are recognised however a Fortran library for MPICH was linked and loaded."""

import unittest

from fortran_loading import LINKS, Loading
from launch import CommandTest


class MpichAbi(Loading, CommandTest):
    compiler = "mpif90.mpich"
    c_library = "libmpich.so.12"
    flags = []
    links = [["-Wl,--no-as-needed", "-lmpich"], *LINKS]  # the first has the C library come first


unittest.main()
