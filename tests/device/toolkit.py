"""NVIDIA's own tools agree with what Tutti says of CUDA. `scripts/setup cuda` fetches them."""

import os
import shutil
import unittest
from pathlib import Path

from launch import ROOT, CommandTest, run

FOLDERS = [Path.home() / ".cache/tutti-cuda", Path("/usr/local/cuda")]
PTXAS = shutil.which("ptxas", path=":".join([*(f"{f}/bin" for f in FOLDERS), os.environ["PATH"]]))
HEADER = next((h for f in FOLDERS for h in f.glob("targets/*/include/cuda.h")), None)

COMPARISON = r"""
#include <cuda.h>
#include "device/interface.h"
#include <stdio.h>
#include <string.h>
#define TEXT(macro) #macro
#define SYMBOL(macro) TEXT(macro)
#define SAME_TYPE(a, b) __builtin_types_compatible_p(a, b)
#define CONSTANT(name, value) if ((int)CU_##name != value) puts(#name);
#define CALL(name, version, ...) \
    if (strcmp(SYMBOL(cu##name), "cu" #name #version) || \
        !SAME_TYPE(__typeof__(cu##name), CUresult(__VA_ARGS__))) puts(#name);
int main(void) {
    CUDA_CONSTANTS(CONSTANT) CUDA_CALLS(CALL)
    CONSTANT(STREAM_DEFAULT, 5) CALL(MemFree, , CUdeviceptr) CALL(Init, , long)
    if (sizeof(CUipcMemHandle) != 64 || sizeof(CUdeviceptr) != 8 || !SAME_TYPE(CUdevice, int) ||
        !SAME_TYPE(CUresult, unsigned) || !SAME_TYPE(CUpointer_attribute, unsigned) ||
        !SAME_TYPE(CUstreamCaptureStatus, unsigned) || !SAME_TYPE(CUstreamCaptureMode, unsigned) ||
        CUDA_ERROR_NOT_READY != 600 || CU_STREAM_LEGACY != (CUstream)1 ||
        CU_STREAM_PER_THREAD != (CUstream)2) puts("types");
}
"""


class Toolkit(CommandTest):
    @unittest.skipUnless(PTXAS, "there is no ptxas")
    def test_the_kernels_compile(self):
        folder = self.folder()
        self.lines_of(run(os.environ["TEST_KERNEL_TEXTS"], cwd=folder))
        texts = [path.read_text().partition(".visible") for path in folder.glob("*.ptx")]
        self.assertEqual(len(texts), 1 + 8 * 10 + 2 * 4)
        self.assertEqual(len({heading for heading, _, _ in texts}), 1)
        entries = [word + entry.replace("tutti(", f"tutti{i}(")
                   for i, (_, word, entry) in enumerate(texts)]
        (folder / "all.ptx").write_text(texts[0][0] + "".join(entries))
        for gpu in ("sm_75", "sm_90"):
            done = run(PTXAS, "--warning-as-error", f"-arch={gpu}", "all.ptx", cwd=folder)
            self.assertEqual((done.returncode, done.stderr), (0, ""))

    @unittest.skipUnless(HEADER, "there is no cuda.h")
    def test_the_interface_is_that_of_cuda_h(self):
        """The three differences that are planted show that the comparison finds each kind."""
        program = self.folder() / "compare"
        self.lines_of(run("cc", "-xc", "-", f"-I{HEADER.parent}", f"-I{ROOT}/src", "-o", program,
                          input=COMPARISON))
        self.assertEqual(self.lines_of(run(program)), ["Init", "MemFree", "STREAM_DEFAULT"])


unittest.main()
