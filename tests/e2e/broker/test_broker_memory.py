"""Memory that a command keeps outside its processes."""

import pytest
from frames import python

LIMIT = 32 << 20
SYSTEM_V = """
import ctypes
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p
def segment(size):
    address = ctypes.c_void_p(libc.shmat(libc.shmget(0, size, 0o1600), None, 0))
    ctypes.memset(address, 1, size)
    return address
"""
PARKED = {
    "shm": "head -c 48M /dev/zero > /dev/shm/a",
    "removed": "exec 3> /dev/shm/a; rm /dev/shm/a; head -c 48M /dev/zero >&3; sleep 600",
    "spread": "head -c 20M /dev/zero | tee /dev/shm/a > /var/tmp/a",
    "system-v": python(SYSTEM_V + "for _ in range(12): libc.shmdt(segment(4 << 20))"),
    "memfd": python("import os, time; fd = os.memfd_create('a')\n"
                    "for _ in range(48): os.write(fd, bytes(1 << 20))\ntime.sleep(600)"),
}


@pytest.mark.parametrize("place", PARKED)
def test_memory_outside_processes_counts(brokers, place):
    command = brokers.start().run(PARKED[place], memory_bytes=LIMIT, timeout=20000)
    assert command.kind == "stopped" and "sandbox.limits.memoryBytes" in command.reason


def test_mapped_memory_counts_once(brokers):
    source = SYSTEM_V + """
import mmap, os, time
segment(20 << 20)
kept = []
for fd in (os.open("/dev/shm/a", os.O_CREAT | os.O_RDWR), os.memfd_create("a")):
    os.ftruncate(fd, 20 << 20)
    kept.append(mmap.mmap(fd, 0))
    for _ in range(20):
        kept[-1].write(bytes(1 << 20))
os.fork()
time.sleep(0.4)
"""
    command = brokers.start().run(python(source), memory_bytes=78 << 20)
    assert command.ok, command


def test_dev_holds_no_files(broker):
    command = broker.run("echo > /dev/null && echo > /dev/parked")
    assert "/dev/parked: Read-only file system" in command.output
