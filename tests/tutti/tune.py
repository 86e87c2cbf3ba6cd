"""tutti tune: with real jobs, and with a stand-in for mpiexec that reports the times we choose."""

import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import unittest

from launch import PREFIX, CommandTest, is_running, run

TUTTI = PREFIX / "bin" / "tutti"
OLD = "# an older table\n"

# Calls take 10 us, unless the test's shell commands set `time` from $rule and $bytes.
STAND_IN = """#!/bin/sh
rule=$TUTTI_COLLECTIVES
shift 7
for bytes; do
    time=10
    %s
    echo $time
done
"""


def rules_of(path):
    return [line for line in path.read_text().splitlines() if line and line[0] != "#"]


class Tune(CommandTest):
    def setUp(self):
        self.work = self.folder()
        self.table = self.work / "tutti.table"

    def with_stand_in(self, commands=":"):
        folder = self.folder() / "bin"
        folder.mkdir()
        (folder / "mpiexec").write_text(STAND_IN % commands)
        (folder / "mpiexec").chmod(0o755)
        return shutil.copy(TUTTI, folder)

    def tune(self, tutti, *words, code=0, **options):
        done = run(tutti, "tune", *words, cwd=self.work, **options)
        self.assertEqual(done.returncode, code, done.stderr)
        return done

    def assert_untouched(self):
        self.assertEqual((os.listdir(self.work), self.table.read_text()), (["tutti.table"], OLD))

    def test_real_jobs_give_tables_that_can_be_joined_and_read(self):
        plan = self.tune(self.with_stand_in(), "--quick", "-n", 2).stderr
        self.assertRegex(plan,
                         r"\ATiming 2 ranks on 1 host .*\n(.*load is.*\n)?( *\d+% \w+\n){9}\Z")
        tables = []
        for collective in re.findall(r"% (\w+)", plan):
            self.tune(TUTTI, collective, "--quick", "-n", 2, env={"TUTTI_TUNING": "missing"})
            tables.append(self.table.read_text())
        self.table.write_text("".join(tables))
        rules = [rule for rule in rules_of(self.table) if rule != "version 1"]
        for rule in rules:
            self.assertIn(" ranks=2 hosts=1 per_host=2 crowded=", rule)
        self.lines_of(run(TUTTI, "explain", "bcast", env={"TUTTI_TUNING": str(self.table)}))

    def test_only_clear_winners_get_rules_and_only_for_the_measured_shape(self):
        tutti = self.with_stand_in("""case $rule/$bytes in
            'allreduce: knomial radix=2'/8|'allreduce: knomial radix=2'/32) time=5;;
            'allreduce: recursive radix=4'/32) time=6;;
            'allreduce: recursive radix=4'/512) time=9.5;;
            'allreduce: halving radix=2'/524288|'allreduce: halving radix=2'/2097152) time=8;;
            'barrier: knomial radix=4'/0) time=1;;
        esac""")
        hosts = {"TUTTI_PRETEND_HOSTS": "0,1,2,3"}
        done = self.tune(tutti, "allreduce", "barrier", "bcast", "-n", 4, env=hosts)
        shape = "ranks=4 hosts=4 per_host=1 crowded=no"
        self.assertEqual(rules_of(self.table), [
            "version 1",
            f"barrier {shape}: knomial radix=4",
            f"allreduce {shape} bytes<=64: knomial radix=2",
            f"allreduce {shape} bytes>256K bytes<=4M: halving radix=2",
        ])
        self.assertIn(f"3 rules. To use the table, set TUTTI_TUNING={self.table}\n", done.stdout)
        for job, source in (("-n 4 --hosts 4", self.table), ("-n 5 --hosts 5", "built-in"),
                            ("-n 4 --hosts 2", "built-in")):
            answer = run(TUTTI, "explain", "allreduce", *job.split(),
                         env={"TUTTI_TUNING": str(self.table)})
            self.assertRegex(answer.stdout, rf"Rule: +{re.escape(str(source))}:")

    def test_one_lucky_round_does_not_win(self):
        tutti = self.with_stand_in(
            'if [ "$rule" ] && [ ! -e "$0.$rule" ]; then time=1; touch "$0.$rule"; fi')
        done = self.tune(tutti, "barrier", "-n", 4)
        self.assertEqual(rules_of(self.table), ["version 1"])
        self.assertIn("Nothing clearly beat", done.stdout)

    def test_the_built_in_choice_does_not_beat_itself(self):
        tutti = self.with_stand_in('[ "$rule" != "bcast: knomial radix=2" ] || time=1')
        self.tune(tutti, "bcast", "-n", 4, env={"TUTTI_PRETEND_HOSTS": "0,1,2,3"})
        self.assertRegex("\n".join(rules_of(self.table)), r"\A.*\n.* bytes<=16K: knomial radix=2\Z")

    def test_a_terminal_gets_a_bar(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        self.tune(self.with_stand_in(), "barrier", "--quick", "-n", 2, stderr=theirs)
        shown = ""
        while not shown.endswith("\r\033[K"):
            shown += os.read(ours, 4096).decode()
        self.assertRegex(shown, r"(?s)\r\[ {30}\] +0% barrier.*\r\[#{15,} +\] +\d\d% barrier")

    def test_a_failed_job_keeps_the_old_table(self):
        self.table.write_text(OLD)
        for fault in ("exit 3", "time=nonsense", "exit 0", "echo 1"):
            done = self.tune(self.with_stand_in(f'[ -z "$rule" ] || {fault}'), "-n", 2, code=1)
            self.assertRegex(done.stderr, 'could not time barrier with "barrier: .*no table was')
            self.assert_untouched()

    def test_a_failed_write_keeps_the_old_table(self):
        self.table.write_text(OLD)
        done = self.tune(self.with_stand_in(), "barrier", "-n", 2, code=1,
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)))
        self.assertIn("cannot write tutti.table: File too large", done.stderr)
        self.assert_untouched()

    def test_an_interrupted_run_keeps_the_old_table_and_ends_its_job(self):
        self.table.write_text(OLD)
        tutti = self.with_stand_in("echo $$ >&2; exec sleep 60")
        for number in (signal.SIGTERM, signal.SIGKILL):
            with subprocess.Popen([tutti, "tune", "-n", "2"], cwd=self.work, text=True,
                                  stderr=subprocess.PIPE) as process:
                job = next(int(line) for line in process.stderr if line.strip().isdigit())
                process.send_signal(number)
            self.assert_soon(lambda: not is_running(job), "the job ends")
            self.assert_untouched()

    def test_a_link_and_permissions_are_kept(self):
        self.table.write_text(OLD)
        self.table.chmod(0o640)
        (self.work / "link").symlink_to("tutti.table")
        self.tune(self.with_stand_in(), "barrier", "-n", 2, "-o", "link")
        self.assertTrue((self.work / "link").is_symlink())
        self.assertEqual(self.table.stat().st_mode & 0o777, 0o640)
        self.assertEqual(rules_of(self.table), ["version 1"])

    def test_a_bad_output_is_refused_before_any_timing(self):
        os.mkfifo(self.work / "pipe")
        for path, cause in (("no/such/folder", "No such file"), (".", "not a regular file"),
                            ("pipe", "not a regular file"), ("", "No such file")):
            self.assert_ends(self.tune(TUTTI, "-n", 2, "-o", path, code=1), 1, cause)


unittest.main()
