"""Jobs on two hosts whose RDMA devices are made up.

A device is a folder in a private /sys. It has the name of a cable, so libfabric's TCP provider
serves it, and the bytes on that cable show what went over the fabric."""

import os
import signal
import subprocess
import time

import test_network
from cluster import HOSTS
from test_network import MB, MPIEXEC

TRANSFERS = os.environ["TEST_TRANSFERS"]

PRIVATE_DEVICES = """
mount --bind /dev/null /proc/kallsyms
mount -t tmpfs none /sys/class
mkdir /sys/class/infiniband_verbs /sys/class/dev
mount --rbind /dev /sys/class/dev
mount -t tmpfs none /dev
ln -s /sys/class/dev/* /dev
rm -f /dev/infiniband
mkdir /dev/infiniband
"""


class Case(test_network.Case):
    def setUp(self) -> None:
        super().setUp()
        self.cluster.cable("eth0", "10.0.0.{}/24")
        self.cluster.cable("fab0", "10.0.1.{}/24")
        for host in HOSTS:
            self.cluster.shell(host, PRIVATE_DEVICES)
        self.plug("fab0")

    def plug(self, name: str) -> None:
        for host in HOSTS:
            self.claim(host, name, "state", "4: ACTIVE")
            self.claim(host, name, "link_layer", "Ethernet")
            self.claim(host, name, "gid_attrs/ndevs/0", name)

    def claim(self, host: str, device: str, attribute: str, value: str) -> None:
        path = f"/sys/class/infiniband/{device}/ports/1/{attribute}"
        self.cluster.shell(host, f"mkdir -p {os.path.dirname(path)}; echo '{value}' >{path}")

    def launch(
        self, before: str = ":", ranks: int = 2, runs: int = 3, **settings: str
    ) -> subprocess.CompletedProcess[str]:
        """Each rank runs the shell's command `before`, and then the program."""
        program = ["sh", "-c", f'{before}; exec "$0" {runs}', TRANSFERS]
        job = [MPIEXEC, "-n", str(ranks), "-host", "a,b", "--map-by", "node", *program]
        return subprocess.run(
            self.cluster.on("a", *job),
            env=self.cluster.environment | {"PLAIT_INTERFACES": "eth0"} | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=100,
            check=False,
        )

    def assert_one_notice(self, job: subprocess.CompletedProcess[str], *words: str) -> None:
        self.assertEqual(job.returncode, 0, job.stderr)
        self.assertEqual(job.stderr.count("plait: "), 1, job.stderr)
        for word in ("goes on over TCP", *words):
            self.assertIn(word, job.stderr)


class Choices(Case):
    def assert_job_uses(self, *cables: str) -> None:
        """A short job can be over before the library has connected, so longer ones follow."""
        for runs in (50, 500, 5000):
            job = self.launch(runs=runs)
            self.assertEqual((job.returncode, job.stderr), (0, ""))
            least = min(self.cluster.sent(cable) for cable in cables)
            if least > MB:
                break
        self.assertGreater(least, MB)

    def test_a_device_is_used_unasked_and_large_messages_use_two(self) -> None:
        self.cluster.cable("fab1", "10.0.2.{}/24")
        self.plug("fab1")
        self.assert_job_uses("fab0", "fab1")

    def test_devices_that_the_library_cannot_use_are_passed_over(self) -> None:
        for number in range(4):
            self.plug(f"bare{number}")
        self.assert_job_uses("fab0")

    def test_infiniband_is_not_mixed_with_ethernet(self) -> None:
        self.cluster.cable("fab1", "10.0.2.{}/24")
        self.plug("fab1")
        for host in HOSTS:
            self.claim(host, "fab1", "link_layer", "InfiniBand")
        self.assert_job_uses("fab1")
        self.assertLess(self.cluster.sent("fab0"), MB)

    def test_a_port_that_is_down_on_one_host_gets_one_notice(self) -> None:
        self.claim("b", "fab0", "state", "1: DOWN")
        self.assert_one_notice(self.launch(ranks=4), "host b", "port 1 of fab0 is down", "cable")
        self.assertLess(self.cluster.sent("fab0"), MB)

    def test_a_host_without_a_device_is_named(self) -> None:
        self.cluster.shell("a", "rm -r /sys/class/infiniband")
        self.assert_one_notice(self.launch(), "host a", "no RDMA device")

    def test_a_low_limit_gets_the_value_needed(self) -> None:
        job = self.launch("ulimit -l 64")
        self.assert_one_notice(job, "limited to 64 KB", "at least 8192 KB", "ulimit -l unlimited")

    def test_without_tcp_the_same_words_are_the_error(self) -> None:
        self.claim("b", "fab0", "gid_attrs/ndevs/0", "lo")
        job = self.launch(PLAIT_TRANSPORTS="shm,ofi")
        self.assertNotEqual(job.returncode, 0)
        self.assertEqual(job.stderr.count("plait: "), 1, job.stderr)
        for word in ("leaves no other way", "fab0 is bound only to lo", "rdma link add"):
            self.assertIn(word, job.stderr)


class Patience(Case):
    def test_a_missing_library_is_named(self) -> None:
        self.cluster.shell(
            "b",
            "mount --bind /dev/null $(ldconfig -p | awk '/libfabric.so.1/ { print $NF; exit }')",
        )
        job = self.launch(PLAIT_TRANSPORTS="ofi,tcp")
        self.assert_one_notice(job, "libfabric cannot be loaded", "install libfabric")

    def test_a_missing_kernel_module_is_named(self) -> None:
        self.cluster.shell("b", "rmdir /sys/class/infiniband_verbs")
        self.assert_one_notice(self.launch(), "host b", "ib_uverbs, which is not", "modprobe")

    def test_small_messages_take_the_nearest_device(self) -> None:
        self.cluster.cable("fab1", "10.0.2.{}/24")
        self.plug("fab1")
        folder = "/sys/class/infiniband/fab1/device"
        for host in HOSTS:
            self.cluster.shell(host, f"mkdir {folder}; echo 0-1023 >{folder}/local_cpulist")
        job, _ = self.start_busy("rally", PLAIT_INTERFACES="eth0")
        self.wait_for(lambda: self.cluster.sent("fab1") > 100000)
        self.succeeds(job)
        self.assertLess(self.cluster.sent("fab0"), 20000)

    def test_a_silent_fabric_is_given_up_in_time(self) -> None:
        for host, other in zip(HOSTS, (2, 1), strict=True):
            nobody = f"10.0.1.{other} lladdr 02:00:00:00:00:99 dev fab0"
            self.cluster.shell(host, f"ip neighbour replace {nobody}")
        self.assertEqual(self.launch().returncode, 0)
        job = self.launch(PLAIT_TRANSPORTS="ofi")
        self.assertNotEqual(job.returncode, 0)
        self.assertIn("did not answer over fab0", job.stderr)


class Outages(Case):
    def start_rally(self) -> tuple[subprocess.Popen[str], dict[int, int]]:
        job, pids = self.start_busy("rally", PLAIT_INTERFACES="eth0")
        self.wait_for(lambda: self.cluster.sent("fab0") > 20000)
        return job, pids

    def test_frames_that_are_lost_without_an_error_end_the_job(self) -> None:
        job, _ = self.start_rally()
        self.cluster.silence("fab0")
        errors = self.fails(job)
        self.assertEqual(errors.count("plait: "), 1, errors)
        self.assertIn("the fabric has lost data", errors)

    def test_a_rank_that_is_stopped_for_long_keeps_its_fabric(self) -> None:
        job, pids = self.start_rally()
        os.kill(pids[1], signal.SIGSTOP)
        time.sleep(35)
        os.kill(pids[1], signal.SIGCONT)
        time.sleep(2)
        self.succeeds(job)
