"""Joining a job through a PMI server of the tests' own, which is strict and can misbehave."""

import os
import random
import selectors
import socket
import subprocess
import time
import unittest

from launch import PATIENCE, run
from members import ACTOR, DEPARTURES, MEMBER, MembersTest

NOBODY = 65534
PARTNER = os.environ["TEST_PARTNER"]


class Server:
    """Runs one command for each rank. `edit(key, value)` may change each value that is put."""

    def __init__(self, commands, mapping=None, edit=lambda key, value: value, env=None):
        self.size, self.edit = len(commands), edit
        self.values = {"PMI_process_mapping": mapping} if mapping else {}
        self.unfenced, self.waiting, self.gets, self.aborts = {}, [], [], []
        self.lines, self.tasks = selectors.DefaultSelector(), []
        for rank, command in enumerate(commands):
            ours, theirs = socket.socketpair()
            identity = {"PMI_FD": theirs.fileno(), "PMI_RANK": rank, "PMI_SIZE": self.size}
            environment = {**os.environ, **(env or {}), **{k: str(v) for k, v in identity.items()}}
            with theirs:
                self.tasks.append(subprocess.Popen(
                    command, env=environment, pass_fds=[theirs.fileno()], text=True,
                    stdout=subprocess.PIPE, stderr=subprocess.PIPE))
            self.lines.register(ours, selectors.EVENT_READ, rank)

    def answer(self, rank, cmd, key=None, value=None, exitcode=None, **_):
        if cmd == "put":
            self.unfenced[key] = self.edit(key, value)
        if cmd == "abort":
            self.aborts.append(int(exitcode))
            return None
        if cmd == "get":
            self.gets.append((rank, key))
            found = self.values.get(key)
            return f"get_result  value={found} rc=0" if found else "get_result rc=-1 value=unknown"
        return {"init": "response_to_init rc=0", "get_appnum": f"appnum appnum={rank // 2}",
                "get_my_kvsname": "my_kvsname kvsname=job", "put": "put_result rc=0",
                "finalize": "finalize_ack"}[cmd]

    def arrive(self, line):
        self.waiting.append(line)
        if len(self.waiting) == self.size:
            self.values.update(self.unfenced)
            while self.waiting:
                self.waiting.pop().sendall(b"cmd=barrier_out\n")

    def hear(self, line, rank):
        text = line.recv(4096).decode()
        if not text:
            raise ConnectionError
        assert text.index("\n") == len(text) - 1, f"not one command: {text}"
        if text == "cmd=barrier_in\n":
            self.arrive(line)
        elif reply := self.answer(rank, **dict(word.split("=") for word in text.split())):
            line.sendall(b"cmd=")
            line.sendall(f"{reply}\n".encode())

    def run(self):
        deadline = time.monotonic() + PATIENCE
        try:
            while self.lines.get_map():
                assert time.monotonic() < deadline, "the job hangs"
                for entry, _ in self.lines.select(1):
                    try:
                        self.hear(entry.fileobj, entry.data)
                    except ConnectionError:
                        self.lines.unregister(entry.fileobj).fileobj.close()
            output, errors = zip(*(task.communicate(timeout=PATIENCE) for task in self.tasks))
        finally:
            for task in self.tasks:
                task.kill()
        code = max(task.returncode for task in self.tasks)
        return subprocess.CompletedProcess([], code, "".join(output), "".join(errors))


# Nothing here reads an aborting rank's output before it has exited, for which it would wait.
def with_errors_in(path, *command):
    return ["sh", "-c", 'exec "$@" 2>>"$0"', path, *command]


class Protocol(MembersTest):
    def failure_of(self, commands, kind=Server, **options):
        path = self.folder() / "errors"
        server = kind([with_errors_in(path, *command) for command in commands], **options)
        done = server.run()
        self.assertEqual((bool(done.returncode), done.stdout), (True, ""))
        return server.aborts, path.read_text()

    def test_spawning_is_refused(self):
        _, errors = self.failure_of([[PARTNER, "spawn", "", "talk", "talk"]] * 2)
        self.assertIn("the launcher of this job cannot spawn processes", errors)

    def test_connecting_to_a_job_of_mpiexec(self):
        env = {"TUTTI_INTERFACE": "lo", "TUTTI_NAMES": str(self.folder())}
        server = self.start("-n", 2, PARTNER, "serve", "ocean", "work", env={**os.environ, **env})
        self.assertEqual(server.stdout.readline(), "ready\n")
        done = Server([[PARTNER, "call", "ocean", "work"]] * 2, env=env).run()
        self.assertEqual(self.lines_of(done), ["call near"])
        self.assertEqual(server.communicate(timeout=PATIENCE), ("serve near\n", ""))

    def test_a_task_may_end_in_any_way_after_its_last_session(self):
        for mapping, way in (("(vector,(0,1,2))", "_exit"), ("(vector,(0,2,1))", "_exit"),
                             ("(vector,(0,2,1))", "large exec"), ("(vector,(0,2,1))", "wait")):
            with self.subTest(mapping=mapping, way=way):
                command = ["env", "-C", self.folder(), DEPARTURES, "sender_leaves", *way.split()]
                done = Server([command] * 2, mapping, env={"TUTTI_INTERFACE": "lo"}).run()
                self.assertEqual(self.lines_of(done), ["received"])

    def test_cancelling_a_send_to_a_task_that_has_ended(self):
        command = ["env", "-C", self.folder(), DEPARTURES, "cancel_late", "_exit"]
        done = Server([command] * 2, "(vector,(0,2,1))", env={"TUTTI_INTERFACE": "lo"}).run()
        self.assertEqual(self.lines_of(done), [])

    def test_a_slow_fence_is_no_deadlock(self):
        class Slow(Server):
            arrivals = 0

            def arrive(self, line):
                self.arrivals += 1
                if self.arrivals == 3 * self.size:  # the first fence of MPI_Finalize
                    time.sleep(2.5)
                super().arrive(line)

        server = Slow([[ACTOR, "init", "finalize"]] * 2, "(vector,(0,2,1))",
                      env={"TUTTI_INTERFACE": "lo"})
        self.assertEqual((self.lines_of(server.run()), server.arrivals), ([], 4 * 2))

    def test_random_layouts(self):
        draw, keys = random.Random(int(os.environ.get("TEST_SEED", 1))), set()
        for _ in range(8):
            blocks = [(draw.randrange(5), draw.randint(1, 3), draw.randint(1, 3))
                      for _ in range(draw.randint(1, 3))]
            period = [first + host for first, hosts, each in blocks
                      for host in range(hosts) for _ in range(each)]
            size, mapping = draw.randint(2, 9), str(("vector", *blocks))
            server = Server([[MEMBER]] * size, mapping.replace(" ", "").replace("'", ""))
            members = self.members_of(server.run(), (period * size)[:size])
            self.assertEqual([member["app"] for member in members], [r // 2 for r in range(size)])
            for rank in range(size):
                gets = [key for by, key in server.gets if by == rank and "address" not in key]
                self.assertLessEqual(len(gets), 3)
            keys.update(members[0]["keys"])
        self.assertEqual(len(keys), 8 * 3)

    def test_without_a_usable_map_the_ranks_compare_hosts(self):
        for mapping in (None, "(vector)", "(vector,(0,2,0))", "(vector,(0,2,1)",
                        "(vector,(0,-2,1))", "(vector,(0,2,99999999999))", "(cyclic,(0,2,1))"):
            self.members_of(Server([[MEMBER]] * 3, mapping).run(), "aaa")

        def move(key, value):
            return "ff" if key in ("tutti-host-1", "tutti-host-2") else value

        self.members_of(Server([[MEMBER]] * 4, edit=move).run(), "abba")

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "it takes two CPUs")
    def test_a_hosts_ranks_agree_on_crowding(self):
        first, second = map(str, sorted(os.sched_getaffinity(0))[:2])
        quota_is_small = self.members_of(Server([[MEMBER]] * 2).run(), "aa")[0]["crowded"]
        for cpus, crowded in (((first, second), quota_is_small), ((second, second), 1),
                              ((first, second, first), 1)):
            done = Server([["taskset", "-c", cpu, MEMBER] for cpu in cpus]).run()
            for member in self.members_of(done, "a" * len(cpus)):
                self.assertEqual(member["crowded"], crowded, cpus)

    def test_only_the_launchers_descendants_may_read_a_rank(self):
        wrapped = ["sh", "-c", '"$0"; exit', MEMBER]
        done = Server([wrapped, [MEMBER], wrapped, wrapped], "(vector,(0,2,3))").run()
        tracers = [member["tracer"] for member in self.members_of(done, "aaab")]
        self.assertEqual(tracers, [os.getpid()] * 3 + [0])

    def test_another_version(self):
        def age(key, value):
            return b"0.0.1\0".hex() if key == "tutti-record-0" else value

        aborts, errors = self.failure_of([[MEMBER]] * 4, mapping="(vector,(0,2,2))", edit=age)
        self.assertEqual((len(aborts), errors.count("but rank 0 uses Tutti 0.0.1")), (4, 4))

    def test_a_task_that_never_joins(self):
        aborts, errors = self.failure_of([[MEMBER], ["true"]], env={"TUTTI_JOIN_TIMEOUT": "1"})
        self.assertEqual(aborts, [16])
        self.assertRegex(errors, "waited 1 s for the other tasks to call MPI_Init")

    def test_a_limit_that_is_no_time(self):
        self.assert_ends(run(ACTOR, "init", env={"TUTTI_JOIN_TIMEOUT": "5m"}), 13, "of seconds")

    def test_a_launcher_that_talks_nonsense(self):
        for reply, message in (("x" * 9000, "over 8192 bytes"), ("hello", "calls for cmd=response"),
                               ("response_to_init rc=-1", "refused")):
            class Babbler(Server):
                def answer(self, *_, **words):
                    return reply

            self.assertIn(message, self.failure_of([[MEMBER]] * 2, Babbler)[1])

    def test_a_connection_that_a_wrapper_closed(self):
        done = run(ACTOR, "init", env={"PMI_FD": "99", "PMI_RANK": "0", "PMI_SIZE": "2"})
        self.assert_ends(done, 16, "PMI_SIZE is 2.*no PMI or PMIx connection.*mpiexec -n 2")

    def as_nobody(self, deed):
        os.seteuid(NOBODY)
        try:
            deed()
        finally:
            os.seteuid(0)

    def unix_socket(self):
        return self.enter(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))

    def enter(self, resource):
        self.addCleanup(resource.close)
        return resource

    @unittest.skipIf(os.geteuid(), "only root can act as two users")
    def test_another_user_gets_nothing_and_delays_no_one(self):
        callers = [self.unix_socket() for _ in range(20)]

        def call_first(_, card):
            name = int.from_bytes(bytes.fromhex(card[-16:]), "little")
            self.as_nobody(lambda: [c.connect(f"\0tutti-host-{name:016x}") for c in callers])
            return card

        self.members_of(Server([[MEMBER]] * 3, "(vector,(0,1,3))", call_first).run(), "aaa")
        for caller in callers:
            self.assertEqual(caller.recvmsg(4096, 4096)[:2], (b"", []))

    @unittest.skipIf(os.geteuid(), "only root can act as two users")
    def test_another_user_cannot_pose_as_the_leader(self):
        impostor, name = self.unix_socket(), os.urandom(8)
        impostor.bind(f"\0tutti-host-{name[::-1].hex()}")
        self.as_nobody(impostor.listen)
        _, errors = self.failure_of([[MEMBER]] * 2, mapping="(vector,(0,1,2))",
                                    edit=lambda _, card: card[:-16] + name.hex(),
                                    env={"TUTTI_JOIN_TIMEOUT": "1"})
        self.assertRegex(errors, "cannot reach rank 0.*Permission denied")
        self.assertEqual(self.enter(impostor.accept()[0]).recv(4096), b"")


unittest.main()
