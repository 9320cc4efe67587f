"""Ranks that disagree on a collective get one message, which names both sides."""

import os

from jobs import TestCase, mpiexec

DISAGREE = os.environ["TEST_DISAGREE"]


class Disagreement(TestCase):
    def check(self, size, scripts, *sides):
        result = mpiexec("-n", size, DISAGREE, *scripts.split())
        self.assert_fails(result, 1, "ranks disagree on collective number")
        for side in sides:
            self.assertRegex(result.stderr, side)

    def test_different_calls_of_one_size_do_not_swap_data(self):
        self.check(
            2,
            "barrier,bcast:0:1 barrier,allreduce:0:1",
            "number 2 of MPI_COMM_WORLD",
            "rank 0 called MPI_Bcast",
            "rank 1 called MPI_Allreduce",
        )

    def test_each_rank_takes_itself_for_the_root(self):
        self.check(
            2, "bcast:0:1 bcast:1:1", "rank 0 called MPI_Bcast.* root 0", "rank 1 called .* root 1"
        )

    def test_each_rank_waits_for_the_other_as_root(self):
        self.check(
            2, "bcast:1:1 bcast:0:1", "rank 0 called .* with root 1", "rank 1 called .* with root 0"
        )

    def test_ranks_that_only_send(self):
        self.check(
            2, "dup,bcast:0:1 dup,gather:0:1", "communicator of 2", "MPI_Bcast", "MPI_Gather"
        )

    def test_leftovers_are_found_when_a_communicator_is_freed(self):
        self.check(2, "dup,reduce:1:1,barrier,free dup,reduce:0:1,barrier,free", "root 0", "root 1")

    def test_a_rank_that_skips_a_collective(self):
        self.check(5, "barrier allreduce:0:1,barrier", "rank 0 called MPI_Barrier", "MPI_Allreduce")

    def test_a_rank_with_nothing_to_reduce(self):
        self.check(
            3, "allreduce:0:0 allreduce:0:5", "rank 0 called .* on 0 bytes", "rank [12] called"
        )

    def test_vectors_that_agree_on_their_first_segment(self):
        self.check(2, "allreduce:0:524288 allreduce:0:1048576", "rank 0 called", "rank 1 called")

    def test_ranks_that_poll(self):
        self.check(2, "ibcast:1:1 ibcast:0:1", "with root 0", "with root 1")

    def test_a_rank_that_comes_late(self):
        self.check(2, "allreduce:0:1 sleep,bcast:0:1", "MPI_Allreduce", "MPI_Bcast")

    def test_roots_whose_signatures_are_equal(self):
        self.check(63, "bcast:62:1 bcast:62:1 bcast:1:1", "with root 62", "with root 1")

    def test_an_empty_block_for_a_rank_that_expects_data(self):
        for call in ("alltoallv", "ialltoallv", "persistent", "allgatherv", "scatterv", "in-place"):
            with self.subTest(call):
                self.check(
                    2, f"{call}:0:0,barrier {call}:0:1,barrier", "rank 1 called|rank 0 has finished"
                )
        self.check(
            3, "gatherv:0:1 gatherv:1:0 gatherv:0:0", "MPI_Gatherv", "rank 2 sent it nothing"
        )
        self.check(2, "ring:0:2,neighbor:0:0 ring:0:2,neighbor:0:1", "rank 0 sent it nothing")

    def test_ranks_that_each_expect_the_others_empty_block(self):
        for call in ("alltoallv", "ialltoallv", "persistent"):
            with self.subTest(call):
                self.check(2, f"{call}:0:1", "MPI_Alltoallv", "sent it nothing")

    def test_an_empty_block_from_a_rank_that_is_far_ahead(self):
        self.check(2, "gatherv:0:1 " + ",".join(["gatherv:0:0"] * 20), "rank 1 sent it nothing")

    def test_data_for_a_rank_that_expects_an_empty_block(self):
        for call in ("alltoallv", "ialltoallv", "allgatherv", "scatterv", "neighbor"):
            for count in (1, 200000):
                with self.subTest(call=call, count=count):
                    scripts = [f"ring:0:2,{call}:{count}:0,barrier", f"ring:0:2,{call}:0:0,barrier"]
                    self.check(2, " ".join(scripts), "rank 0 called", "not expected")
        self.check(2, "gatherv:0:0,barrier sleep,gatherv:200000:0,barrier", "not expected")

    def test_an_empty_block_from_a_rank_that_has_freed_the_communicator(self):
        result = mpiexec("-n", 2, DISAGREE, "dup,gatherv:0:1,free", "dup,gatherv:0:0,free")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, "sent it nothing|deadlocked(.|\n)*in MPI_Gatherv")

    def test_slow_ranks_with_blocks_are_left_alone(self):
        calls = "alltoallv:1:1,ialltoallv:1:1,in-place:0:1,persistent:1:1"
        late = "sleep,alltoallv:1:1,sleep,ialltoallv:1:1,sleep,in-place:0:1,start-late:1:1"
        self.assert_prints(mpiexec("-n", 20, DISAGREE, late, calls), [])

    def test_slow_ranks_that_agree_are_left_alone(self):
        calls = "bcast:0:1,allreduce:0:1,ibcast:0:1"
        late = "sleep,bcast:0:1,allreduce:0:1,sleep,ibcast:0:1"
        self.assert_prints(mpiexec("-n", 3, DISAGREE, late, calls), [])
