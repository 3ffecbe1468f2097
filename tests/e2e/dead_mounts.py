"""Mounts that never answer, like those of a file server that has gone.

Run as a program in namespaces of its own, it mounts one over each directory that it reads from its
input, says "mounted", and says "stalled" once something waits on that mount. They fail all that
waits when the input ends.
"""

import ctypes
import os
import struct
import subprocess
import sys

from harness import ZUNO, Api, UnixConnection

REQUEST_BYTES = 2 << 20


class DeadMounts:
    """The owner of bubblewrap may have no name in these namespaces, so commands run natively."""

    def __init__(self, zuno):
        zuno.configure(sandbox={"backend": "native"})
        self.holder = subprocess.Popen(["unshare", "-rm", sys.executable, __file__], text=True,
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == "ready\n"
        self.enter = ["nsenter", f"-t{self.holder.pid}", "-U", "-m", "--preserve-credentials"]
        subprocess.run([*self.enter, "env", "-C", zuno.workspace, ZUNO, "session", "list"],
                       env=zuno.env, check=True, stdin=subprocess.DEVNULL, capture_output=True)
        (socket,) = zuno.runtime.rglob("*.sock")
        self.api = Api(lambda: UnixConnection(str(socket)))

    def mount(self, directory):
        print(directory, file=self.holder.stdin, flush=True)
        assert self.holder.stdout.readline() == "mounted\n"

    def wait_until_stalled(self):
        assert self.holder.stdout.readline() == "stalled\n"

    def close(self):
        self.holder.stdin.close()
        self.holder.kill()
        self.holder.wait()
        self.holder.stdout.close()


def mount_dead(directory):
    """Speaks just enough FUSE for the kernel to start sending requests."""
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
    if ctypes.CDLL(None, use_errno=True).mount(b"dead", directory.encode(), b"fuse",
                                               ctypes.c_ulong(0), options):
        raise OSError(ctypes.get_errno(), "cannot mount", directory)
    unique = struct.unpack_from("=IIQ", os.read(device, REQUEST_BYTES))[2]
    version = struct.pack("=IIIIHHI", 7, 22, 0, 0, 0, 0, 4096)
    os.write(device, struct.pack("=IiQ", 16 + len(version), 0, unique) + version)
    return device


if __name__ == "__main__":
    print("ready", flush=True)
    for line in sys.stdin:
        mounted = mount_dead(line.rstrip("\n"))
        print("mounted", flush=True)
        os.read(mounted, REQUEST_BYTES)
        print("stalled", flush=True)
