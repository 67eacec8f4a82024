"""The system calls that a bubblewrap sandbox may not make. No experiment needs them."""

import errno
import os
import socket
import tempfile
from contextlib import suppress

from broker.errors import NoSandbox

_FORBIDDEN = """
    acct add_key bpf chroot clock_adjtime clock_settime delete_module fanotify_init finit_module
    fsconfig fsmount fsopen fspick init_module ioperm iopl kexec_file_load kexec_load keyctl
    lookup_dcookie modify_ldt mount mount_setattr move_mount open_by_handle_at open_tree
    perf_event_open pivot_root quotactl quotactl_fd reboot request_key setns settimeofday swapoff
    swapon syslog umount2 unshare uselib userfaultfd vhangup
"""
# Libraries fall back to older calls when these are absent. A filter cannot read clone3's flags.
_ABSENT = "clone3 io_uring_setup io_uring_enter io_uring_register"
_CLONE_NEWUSER = 0x10000000


def program() -> bytes:
    try:
        import pyseccomp as seccomp
    except RuntimeError as error:
        raise NoSandbox("bubblewrap needs libseccomp: install libseccomp2.") from error

    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for names, code in ((_FORBIDDEN, errno.EPERM), (_ABSENT, errno.ENOSYS)):
        for name in names.split():
            with suppress(OSError, ValueError):  # An older libseccomp does not know them all.
                rules.add_rule(seccomp.ERRNO(code), name)
    flags = 1 if os.uname().machine.startswith("s390") else 0
    new_user = seccomp.Arg(flags, seccomp.MASKED_EQ, _CLONE_NEWUSER, _CLONE_NEWUSER)
    rules.add_rule(seccomp.ERRNO(errno.EPERM), "clone", new_user)
    # Families past netlink are exotic, and vsock among them ignores the network namespace.
    exotic = seccomp.Arg(0, seccomp.GT, socket.AF_NETLINK)
    rules.add_rule(seccomp.ERRNO(errno.EAFNOSUPPORT), "socket", exotic)
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
