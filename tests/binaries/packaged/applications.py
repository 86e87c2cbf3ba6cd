"""Applications that were built for Open MPI give the same results on Tutti."""

import json
import re
import shutil

from packages import DEBIAN, HERE, PackageTest, environment


class Application(PackageTest):
    def compare(self, ranks, prefix, command, folder, read, tolerance):
        """`read` takes the output, and gives the results as numbers."""
        ours, theirs = self.folder(), self.folder()
        for copy in (ours, theirs):
            shutil.copytree(folder, copy, dirs_exist_ok=True)
        got = read(self.output_on_tutti(ranks, *command, cwd=ours), ours)
        wanted = read(self.output_on_peer(prefix, ranks, *command, cwd=theirs), theirs)
        self.assertEqual(len(got), len(wanted))
        self.assertGreater(len(got), 3)
        for a, b in zip(map(float, got), map(float, wanted)):
            self.assertAlmostEqual(a, b, delta=tolerance * max(abs(b), 1))


class Hpcc(Application):
    """Its seven benchmarks check themselves, and HPL's norms depend on no timing."""

    def test_on_2_and_4_ranks(self):
        for ranks in (2, 4):
            with self.subTest(ranks=ranks):
                self.check(ranks)

    def check(self, ranks):
        def read(output, folder):
            report = (folder / "hpccoutf.txt").read_text()
            self.assertIn("\nSuccess=1\n", report)
            self.assertNotRegex(report, r"(?m)FAILED|^MPI\w*_Errors=[1-9]")
            names = r"HPL_[ABX]norm\w|PTRANS_residual|MPIFFT_maxErr"
            return re.findall(rf"(?m)^(?:{names})=(.*)", report)

        folder = self.folder()
        text = (HERE / "inputs/hpccinf.txt").read_text()
        (folder / "hpccinf.txt").write_text(re.sub(r"\d+(?= +Qs)", str(ranks // 2), text))
        Application.compare(self, ranks, DEBIAN, ["hpcc"], folder, read, 1e-9)


class Lammps(Application):
    def test_a_charged_melt(self):
        def read(output, folder):
            return re.search(r"(?s)Step .*?\n(.*)Loop time", output)[1].split()

        for ranks in (2, 4):
            with self.subTest(ranks=ranks):
                self.compare(ranks, DEBIAN, ["lmp", "-in", "melt.lmp"], HERE / "inputs", read, 1e-7)

    def test_only_a_drop_in_a_corner_is_found_unbalanced(self):
        for name, is_unbalanced in ("drop.lmp", True), ("melt.lmp", False):
            folder = self.folder()
            self.output_on_tutti(2, "lmp", "-in", HERE / "inputs" / name, cwd=folder,
                                 flags=("--profile", "p.json"))
            findings = json.loads((folder / "p.json").read_text())["findings"]
            self.assertEqual([it["rank"] for it in findings if it["kind"] == "load_imbalance"],
                             [0] * is_unbalanced, findings)


class Espresso(Application):
    def test_silicon(self):
        def read(output, folder):
            self.assertIn("convergence has been achieved", output)
            return re.findall(r"(?m)^(?:! +total energy|.*contribution) += +(\S+) Ry", output)

        for ranks, pools in ((2, 1), (4, 2)):
            with self.subTest(ranks=ranks):
                command = ["pw.x", "-nk", pools, "-in", "silicon.pw"]
                self.compare(ranks, DEBIAN, command, HERE / "inputs", read, 1e-6)


class Gromacs(Application):
    def check(self, prefix):
        def read(output, folder):
            table = (folder / "md.log").read_text().rpartition("Energies (kJ/mol)")[2]
            return re.findall(r"-?\d\.\d+e[+-]\d+", table)[:7]

        gmx, folder = prefix / "bin/gmx_mpi", self.folder()
        shutil.copytree(HERE / "inputs", folder, dirs_exist_ok=True)
        for words in (("solvate", "-cs", "-box", 3.2, "-p", "water.top", "-o", "water.gro"),
                      ("grompp", "-f", "water.mdp", "-c", "water.gro", "-p", "water.top")):
            self.output_on_tutti(1, gmx, *words, cwd=folder)
        for ranks, pme_ranks in ((2, 0), (4, 1)):
            with self.subTest(ranks=ranks):
                command = [gmx, "mdrun", "-npme", pme_ranks, "-reprod", "-nb", "cpu"]
                self.compare(ranks, prefix, command, folder, read, 1e-4)

    def test_debians(self):
        self.check(DEBIAN)

    def test_conda_forges(self):
        self.check(environment("gromacs", "gromacs=*=mpi_openmpi*", cuda="12.9"))
