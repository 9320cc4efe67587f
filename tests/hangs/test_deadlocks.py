"""Stuck programs are ended with the right explanation, and slow ones are left alone.

All run at once, the slow ones from before the first stuck one starts until the last has ended."""

import fcntl
import re
import time
from pathlib import Path

from jobs import Job, TestCase, Word, run
from layouts import HAS_LINES, LAYOUTS, SLOW, STUCK, make_hosts, place_of

WORLD = "on MPI_COMM_WORLD"
CIRCLE = "cause: ranks wait in a circle: 0 -> 1 -> 0"
FINALIZED = "cause: rank 0 waits for rank 1, which has called MPI_Finalize"
MISS = "near miss: rank 0 has an unreceived message of 4 bytes"

# The number of ranks, and what the report must say. "~" stands for the rest of a line, or a part.
EXPLANATIONS: dict[str, tuple[Word, ...]] = {
    "ring": (
        5,
        "ranks 0-4 on ~: in MPI_Recv for ~ s",
        f"at {place_of('the receive')} < {place_of('the ring')}" if HAS_LINES else "hangs_stuck+0x",
        f"each waiting for a message from its own rank + 1 with tag 7 {WORLD}",
        "circle: 0 -> 1 -> 2 -> 3 -> 4 -> 0",
    ),
    "large_sends": (
        2,
        "in MPI_Send",
        f"rank 1 waiting for rank 0 to receive 1048576 bytes with tag 3 {WORLD}",
        CIRCLE,
    ),
    "synchronous_send": (2, "in MPI_Ssend~\n~for rank 1 to receive 4 bytes with tag 3", FINALIZED),
    "wrong_tag": (2, "from rank 1 with tag 107", f"{MISS} from rank 1, but with tag 108"),
    "wrong_source": (3, f"{MISS} with tag 7, but from rank 2", "ranks 1-2 on ~: in MPI_Finalize"),
    "wrong_destination": (3, "rank 2 has an unreceived ~ from rank 1 that rank 0 would take"),
    "wrong_comm": (2, f"{MISS} from rank 1 with tag 7, but on another communicator (twin?[2J)"),
    "any_source": (2, f"waiting for a message from any rank with any tag {WORLD}"),
    "probe": (2, "in MPI_Probe", "rank 0 waiting for a message from rank 1 with tag 5", CIRCLE),
    "wait_for_all": (2, "in MPI_Waitall", "rank 0 waiting for a message from rank 1 with tag 2"),
    "wait_for_any": (2, "in MPI_Waitany", "tag 1 ~, or rank 1 to receive 4 bytes with tag 2"),
    "skipped_barrier": (
        4,
        f"ranks 0-1,3 on ~: in MPI_Barrier~\n~waiting {WORLD} for rank 2, which has not arrived",
        "circle: 0 -> 2 -> 0",
    ),
    "skipped_gather": (3, "in MPI_Gather~\n~ for rank 2, which has not arrived"),
    "crossed_collectives": (
        2,
        f"in MPI_Allreduce~\n~{WORLD} for rank 1, which has not arrived",
        "in MPI_Allreduce~\n~on a communicator of 2 ranks for rank 0, which has not arrived",
        CIRCLE,
    ),
    "shuffled_comm": (
        4,
        "in MPI_Barrier~\n~ for rank 1, which has not arrived",
        "a message from rank 2 (0 in the communicator) with tag 1",
    ),
    "nonblocking_collective": (2, "in MPI_Wait~\n~ for rank 1, which has not arrived", FINALIZED),
    "skipped_fence": (2, "in MPI_Win_fence~\n~on a window or file of 2 ranks for rank 1", CIRCLE),
    "held_lock": (2, "in MPI_Win_lock~\n~waiting for the lock at rank 0"),
    "idle_pool": (2, "in MPI_Recv", CIRCLE),
    "all_threads": (2, "ranks 0-1 on ~: in MPI_Recv~, at ", "ranks 0-1 on ~: in MPI_Probe"),
    "idle_handlers": (2, "ranks 0-1 on ~: in MPIX_Am_wait"),
    "finished_peer": (2, "cause: rank 0 waits for rank 1, which has finished with MPI"),
    "after_callback": (2, "rank 1 on ~: in MPI_Finalize", FINALIZED),
}

SLOW_CASES = [
    *("long_compute", "late_finalize", "read_input", "locked_file", "polling", "stopped_rank"),
    *("late_thread", "namesake", "generalized_request", "slow_operation", "held_lock"),
    *("slow_rally", "accept_late", "connect_late", "slow_child", "early_leaver", "slow_handler"),
    "handlers_thread",
]

# The proof is the same under another launcher, so a few cases do for that.
FOR_OTHER_LAUNCHERS = {"ring", "all_threads", "long_compute", "stopped_rank", "early_leaver"}


def setUpModule() -> None:
    make_hosts()


def layouts_for(case: str) -> list[str]:
    return [name for name in LAYOUTS if "launcher" not in name or case in FOR_OTHER_LAUNCHERS]


class Deadlocks(TestCase):
    def start_slow_jobs(self, gate: Path) -> dict[tuple[str, str], Job]:
        jobs = {}
        for case in SLOW_CASES:
            for layout in layouts_for(case):
                service: list[Word] = ["-env", "TEST_SERVICE", layout]
                jobs[case, layout] = self.start(
                    "-n", 2, *service, *LAYOUTS[layout], SLOW, case, gate
                )
        late = '[ $PLAIT_RANK = 0 ] || flock -s "$1.lock" true; exec "$0" nothing "$1"'
        scripts = {"late start": late, "second program": f'"$0" nothing "$1"; {late}'}
        for case, script in scripts.items():
            for layout in layouts_for(case):
                jobs[case, layout] = self.start(
                    "-n", 2, *LAYOUTS[layout], "sh", "-c", script, SLOW, gate
                )
        return jobs

    def check_report(self, job: Job, case: str, layout: str) -> None:
        size, *phrases = EXPLANATIONS[case]
        result = job.finish()
        self.assertEqual(result.stderr.count("plait: the job is deadlocked"), 1, result.stderr)
        self.assertEqual(result.returncode, 1)
        for phrase in phrases:
            self.assertRegex(result.stderr, re.escape(str(phrase)).replace("\\~", ".*"))
        for wait in re.findall(r": in MPI.* for \d+ s.*", result.stderr):
            self.assertIn(", at ", wait)
        if "two hosts" in layout:
            self.assertRegex(result.stderr, r" on (\S+,)?b[,:]")
        if case == "ring":
            self.assertEqual(result.stdout.count("got here"), size)

    def test_stuck_jobs_end_and_slow_ones_do_not(self) -> None:
        gate = self.folder() / "gate"
        with gate.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            slow = self.start_slow_jobs(gate)
            time.sleep(2)  # some slow ones take as long to look stuck
            stuck = {
                (case, layout): self.start("-n", size, *LAYOUTS[layout], STUCK, case)
                for case, (size, *_) in EXPLANATIONS.items()
                for layout in layouts_for(case)
            }
            spared = self.start("-n", 2, "-env", "PLAIT_END_DEADLOCKS", "0", STUCK, "probe")
            self.assert_fails(run(STUCK, "ring"), 1, "cause: rank 0 waits for itself")
            for (case, layout), job in stuck.items():
                with self.subTest(case=case, layout=layout):
                    self.check_report(job, case, layout)
            assert spared.process.stderr
            self.assertIn("deadlocked", spared.process.stderr.readline())
            ended = [name for name, job in slow.items() if job.process.poll() is not None]
            self.assertIsNone(spared.process.poll())
            gate.touch()
        for (case, layout), job in slow.items():
            with self.subTest(case=case, layout=layout):
                self.assert_prints(job.finish(), [])
        self.assertEqual(ended, [])
