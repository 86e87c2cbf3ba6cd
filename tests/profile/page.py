"""The page, in Chromium."""

import html
import json
import os
import re
import unittest

from launch import run
from subject import FIXTURE, IS_SANITIZED, SUBJECT, ProfileTest, place_of

BROWSER = ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
           "--disable-background-networking", "--disable-component-update", "--disable-sync",
           "--window-size=1280,1400", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
HOSTILE = "</script><img src=x onerror=alert(1)>\"'\\\n<!--é"

# Runs after the page's own script, and replaces the document with what it has seen.
VISITOR = """<script>
const seen = {errors: []};
onerror = message => seen.errors.push(message);
const text = id => $(id).innerText;
const rows = id => [...$(id).rows].slice(1)
  .map(row => [...row.cells].map(cell => cell.textContent));
function point(kind, y, x) {
  const box = $("map").getBoundingClientRect(), cell = box.width / $("map").width;
  $("map").dispatchEvent(new PointerEvent(kind,
    {clientX: box.left + (x + 0.5) * cell, clientY: box.top + (y + 0.5) * cell}));
  return $("tip").textContent;
}
const openFile = content =>
  $("file").onchange({target: {files: [{name: "f", text: () => content}]}});
(async () => { %s })().catch(error => seen.errors.push(error.stack))
  .then(() => document.documentElement.textContent = `SEEN${JSON.stringify(seen)}SEEN`);
</script>"""


class Page(ProfileTest):
    def visit(self, script):
        copy = self.folder() / "visited.html"
        copy.write_text(self.page.read_text() + VISITOR % script)
        done = run(*BROWSER, f"--user-data-dir={self.folder()}", "--dump-dom", copy.as_uri())
        seen = json.loads(html.unescape(re.search("SEEN(.*)SEEN", done.stdout)[1]))
        self.assertEqual(seen.pop("errors"), [])
        return seen

    def test_many_ranks_and_hostile_names(self):
        size = 40 if IS_SANITIZED else 256  # a sanitizer is slow to start
        profile = self.profile("-n", size, SUBJECT, "ring", HOSTILE + "\udcff")
        self.assertEqual(profile["command"][-1], HOSTILE + "\ufffd")
        seen = self.visit("""
            seen.isCalm = $("trouble").hidden;
            seen.elements = document.querySelectorAll("img, script, link, [src], [href]").length;
            seen.tiles = text("tiles");
            seen.columns = $("ranks").children.length;
            const side = $("map").width;
            const pixels = $("map").getContext("2d").getImageData(0, 0, side, side);
            seen.cells = range(side * side).filter(i => pixels.data[4 * i + 3]);
            seen.site = rows("calls").find(row => row[0] === "MPI_Sendrecv");
            $("grouping").selectedIndex = 1, $("grouping").onchange();
            seen.call = rows("calls").find(row => row[0] === "MPI_Sendrecv");
            $("ranks").children[9].click();
            seen.ownCall = rows("calls").find(row => row[0] === "MPI_Sendrecv");
            point("click", 0, 0);
            seen.zoomed = [$("map").width, point("pointermove", 6, 7), point("pointermove", 7, 6)];
        """)
        self.assertEqual((seen["isCalm"], seen["elements"], seen["columns"]), (True, 3, size))
        self.assertRegex(seen["tiles"], rf"(?s)^{size}\s+ranks on 1 host.*in {size} point")
        self.assertEqual(seen["cells"], [rank * size + (rank + 1) % size for rank in range(size)])
        self.assertEqual((seen["call"][1], seen["call"][4]), (HOSTILE + "\ufffd", str(size)))
        self.assertRegex(seen["site"][1], r"^subject.c:\d+$")
        self.assertEqual((seen["site"][2], seen["site"][6]), (HOSTILE + "\ufffd", str(size)))
        self.assertEqual((seen["ownCall"][4], seen["ownCall"][7]), ("1", "40 B"))
        self.assertEqual(seen["zoomed"],
                         [32, "rank 6 sent to rank 7: 28 B", "rank 7 sent to rank 6: 0 B"])

    def test_a_failed_job_and_stored_profiles(self):
        self.profile("-n", 4, SUBJECT, "fail", "die", may_fail=True)
        seen = self.visit(f"""
            seen.failure = text("trouble");
            const stored = {FIXTURE.read_text()};
            await openFile(JSON.stringify(stored));
            for (const id of ["calls", "waits", "algorithms"]) seen[id] = rows(id);
            for (const id of ["tiles", "sizes-note"]) seen[id] = text(id);
            seen.hidden = [$("findings").hidden, $("work-part").hidden];
            for (const list of [$("layer"), $("kind")])
              for (const i of range(list.length)) list.selectedIndex = i, list.onchange();
            seen.refusals = [];
            for (const other of [{{...stored, version: 2}}, [], {{...stored, processes: []}}])
              await openFile(JSON.stringify(other)), seen.refusals.push(text("trouble"));
        """)
        self.assertRegex(seen["failure"], "(?s)exit code 137.*rank 0 was killed.*"
                                          "rank 0 outside MPI; ranks 1-3 in MPI_Sendrecv")
        self.assertEqual(seen["tiles"].split("\n"), [
            "2", "ranks on 2 hosts", "4 s", "from start to finish", "25.0%", "of the time in MPI",
            "3 KiB", "in 3 point-to-point messages", "Rank 1", "held the others up most"])
        self.assertEqual(seen["calls"][0], [
            "MPI_Allreduce", "grid", "21.3%", "1.7 s", "20", "85 ms", "900 ms", "160 B",
            "200 msrank 1", "1.5 srank 0"])
        self.assertEqual(seen["waits"], [["1", "b", "1.4 s", "150 ms", "1.25 s"],
                                         ["0", "a", "100 ms", "1.4 s", ""]])
        self.assertEqual(seen["algorithms"], [["allreduce", "recursive", "8 B", "20"]])
        self.assertEqual(seen["hidden"], [True, True])
        self.assertRegex(seen["sizes-note"], "^3 messages")
        for refusal, words in zip(seen["refusals"], ("a later Tutti", "no profile", "No rank")):
            self.assertIn(words, refusal)

    def test_findings_and_blame(self):
        profile = self.profile("-n", 2, SUBJECT, "two", "Waitall")
        found = [{"title": title, "nanoseconds": 1e8, "evidence": HOSTILE, "advice": "Mend it."}
                 for title in ("First", "Second")]
        seen = self.visit(f"""
            seen.wait = rows("calls").find(row => row[2] === "slow" && row[0].includes("Waitall"));
            seen.heights = [...$("work").children].map(column => column.children[1].offsetHeight);
            const own = JSON.parse($("profile").textContent);
            own.processes.forEach(process => process.nanoseconds = 4e8);
            seen.findings = [];
            for (const findings of [{json.dumps(found).replace("<", chr(92) + "x3c")}, []]) {{
              await openFile(JSON.stringify({{...own, findings}}));
              const parts = [...$("findings").querySelectorAll("h2, p")];
              seen.findings.push(parts.map(part => part.textContent));
            }}
            const {{offsetTop, offsetHeight}} = $("findings");
            seen.isOnTop = offsetHeight > 0 && offsetTop < $("tiles").offsetTop;
            const stored = {FIXTURE.read_text()}, awaited = [-1, 0, 1, 1, 1, 1];
            const processes = awaited.map((peer, rank) =>
              ({{...stored.processes[0], rank, waits: [[peer, rank && 1e9]]}}));
            await openFile(JSON.stringify({{...stored, ranks: awaited.length, processes}}));
            seen.waits = rows("waits");
        """)
        self.assertEqual(seen["wait"][:2], [
            "MPI_Waitallfor MPI_Irecv",
            place_of("subject.c", "MPI_Waitall(") + place_of("subject.c", "slow, &requests[")])
        self.assertGreater(profile["processes"][1]["cpu"]["blocked"], 0)
        self.assertGreater(seen["heights"][1], seen["heights"][0])
        self.assertEqual(seen["findings"][0], [
            text for title in ("First", "Second")
            for text in (title, "about 100 ms, or 25%", HOSTILE, "Mend it.")])
        self.assertEqual((seen["findings"][1][0], seen["isOnTop"]), ("No findings", True))
        # A rank that passes a delay on to many is not blamed.
        self.assertEqual([(row[0], row[2], row[4]) for row in seen["waits"]],
                         [("0", "1 s", "1 s"), ("1", "4 s", "")])


unittest.main()
