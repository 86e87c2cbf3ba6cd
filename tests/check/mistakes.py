"""Each planted mistake gets its finding and no other, and its look-alike gets none."""

import unittest
from concurrent.futures import ThreadPoolExecutor

from launch import MAY_LEAK, mpiexec, run
from reports import PLANTED, CheckTest, call, checked

ONE_HOST, HOSTS = ("-n", 4), ("--host", "a,b:2,c")
CONFLICT = ("conflicts", "accesses conflict", call("Put", "writer"), call("Get", "reader"))
BOUNDED = call("Recv", "bounded")
MISTAKES = {
    "message_type": [("types", "MPI_INT is sent, but MPI_FLOAT is received",
                      call("Send", "typed send"), call("Recv", "typed recv"))],
    "struct_member": [("types", "MPI_FLOAT is sent, but MPI_INT is received",
                       call("Send_init", "struct send"), call("Mrecv", "struct recv"))],
    "wildcards": [("types", "MPI_FLOAT is sent, but MPI_UNSIGNED is received",
                   call("Send", "second send"), call("Irecv", "second recv"))],
    "collective_type": [("types", "signatures differ", *[call("Bcast", "bcast")] * 2)],
    "pairwise_type": [("types", "MPI_INT is sent, but MPI_FLOAT is received",
                       *[call("Alltoallw", "alltoallw")] * 2)],
    "overlap": [("buffers", "overlap", call("Irecv", "first irecv"),
                 call("Irecv", "second irecv"))],
    "same_buffer": [("buffers", "overlap", call("Irecv", "shared irecv"),
                     call("Recv", "shared recv"))],
    "overwritten": [("buffers", "overlap", call("Isend", "outgoing"), call("Recv", "incoming"))],
    "collective_overlap": [("buffers", "overlap", call("Ibcast", "pending bcast"),
                            call("Allreduce", "allreduce"))],
    "changed": [("buffers", "send buffer was changed", call("Isend", "isend"),
                 call("Waitall", "waitall"))],
    "put_type": [("types", "MPI_INT is sent, but MPI_FLOAT", *[call("Put", "typed put")] * 2)],
    "put_changed": [("buffers", "was changed", call("Put", "put"), call("Win_fence", "fence"))],
    "fence_conflict": [CONFLICT],
    "post_conflict": [CONFLICT],
    "lock_conflict": [("conflicts", "accesses conflict", call("Put", "locked put"),
                       call("Get", "locked get"))],
    "handles": [("leaks", "warning: a communicator is never freed", call("Comm_dup", "dup")),
                ("leaks", "warning: a datatype is never", call("Type_contiguous", "contiguous"))],
    "many_handles": [("leaks", "info object is never freed", call("Info_create", "info"))],
    "request": [("leaks", "request is never completed", call("Isend", "forgotten"))],
    "unreceived": [("leaks", "message is never received", call("Bsend", "bsend"))],
    "window_memory": [("bounds", "memory was freed", call("Win_create", "exposing"),
                       call("Win_fence", "late fence"))],
    "heap_block": [("bounds", "end of its heap block", BOUNDED)],
    "static_variable": [("bounds", "end of the variable numbers", BOUNDED)],
}
ALONE = ("post_conflict", "static_variable")  # they share their calls with another


class Mistakes(CheckTest):
    def test_each_by_itself(self):
        for scene, findings in MISTAKES.items():
            with self.subTest(scene):
                self.assert_finds(checked("-n", 2, PLANTED, "wrong", scene), *findings)

    def test_all_together_on_several_hosts(self):
        scenes = [scene for scene in MISTAKES if scene not in ALONE]
        self.assert_finds(checked(*HOSTS, PLANTED, "wrong", *scenes),
                          *(finding for scene in scenes for finding in MISTAKES[scene]))

    def test_look_alikes(self):
        for layout in (("-n", 2), ONE_HOST, HOSTS):
            with self.subTest(layout):
                self.assertEqual(self.lines_of(checked(*layout, PLANTED, "right")), [])

    def test_strict(self):
        strict = {"flag": "--check=strict"}
        self.assert_finds(
            checked("-n", 2, PLANTED, "right", TUTTI_CHECK_SKIP="buffering", **strict),
            *MISTAKES["same_buffer"], *MISTAKES["overwritten"],
            ("buffers", "overlap", *[call("Irecv", "discarding")] * 2),
            ("buffers", "overlap", call("Irecv", "reply"), call("Send", "question")),
            ("bounds", "was freed", call("Win_create", "exposing"), call("Win_free", "late free")))
        self.assert_finds(checked("-n", 2, PLANTED, "wrong", "handles", **strict),
                          *((kind, "never freed", at) for kind, _, at in MISTAKES["handles"]))
        self.assertIn("must be strict", checked(PLANTED, flag="--check=lax").stderr)

    def test_equal_findings_are_merged(self):
        for layout in (ONE_HOST, HOSTS):
            self.assertEqual(checked(*layout, PLANTED, "wrong", "message_type").stderr, f"""\
mpiexec: check (types): type signatures differ: MPI_INT is sent, but MPI_FLOAT is received
  {call("Send", "typed send")}, on ranks 0, 2
    rank 0: sends 1 of a derived datatype (16 bytes) on MPI_COMM_WORLD
  {call("Recv", "typed recv")}, on ranks 1, 3
    rank 1: receives 5 MPI_FLOAT (20 bytes) on MPI_COMM_WORLD
""")

    def test_jobs_that_may_not_go_on(self):
        """They mostly sleep, so they all run at once."""
        jobs = [(ONE_HOST, "both_send"), (HOSTS, "both_send"), (ONE_HOST, "root_runs_ahead"),
                (("-n", 2), "collective_form")]
        with ThreadPoolExecutor(len(jobs)) as pool:
            *stuck, mixed = pool.map(lambda job: checked(*job[0], PLANTED, "wrong", job[1]), jobs)
        places = [call("Send", "early send")] * 2 + [call("Bcast", "early bcast")]
        for done, place in zip(stuck, places):
            self.assertEqual(done.returncode, 1)
            self.assertRegex(done.stderr,
                             rf"deadlock(.*\n)+  {place}\n.*\n +check \(buffering\)")
        self.assert_finds(mixed, ("types", "mix the blocking, nonblocking",
                                  call("Bcast", "blocking"), call("Ibcast", "nonblocking")))

    def test_checks_can_be_left_out(self):
        scenes = ("-n", 2, PLANTED, "wrong", "both_send", "handles", "overlap")
        self.assert_finds(checked(*scenes, TUTTI_CHECK_SKIP="buffering,leaks"),
                          *MISTAKES["overlap"])
        done = checked(*scenes, TUTTI_CHECK_SKIP="leaks,lakes")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn('TUTTI_CHECK_SKIP has "lakes", but takes only: types, ', done.stderr)

    def test_nothing_is_checked_unless_asked(self):
        done = mpiexec("-n", 2, PLANTED, "wrong", "message_type", "both_send", "handles",
                       env=MAY_LEAK)
        self.assertEqual(self.lines_of(done), [])

    def test_beside_a_profile(self):
        profile = self.folder() / "profile.json"
        self.assert_finds(checked("--profile", profile, "-n", 2, PLANTED, "wrong", "changed"),
                          *MISTAKES["changed"])
        self.assertIn('"MPI_Isend"', profile.read_text())

    def test_without_mpiexec_a_rank_speaks_for_itself(self):
        done = run(PLANTED, "wrong", "handles", env={"TUTTI_CHECK": "on", **MAY_LEAK})
        self.assert_finds(done, *MISTAKES["handles"])


unittest.main()
