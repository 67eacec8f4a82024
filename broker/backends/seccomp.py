"""The system calls that a sandbox may not make. No experiment needs them."""

import json
import os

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
_AF_NETLINK = 16
_UNKNOWN_CALL = -1  # An older libseccomp does not know every name.
# Linux's numbers, whatever system the broker itself runs on.
_EPERM, _ENOSYS, _EAFNOSUPPORT = 1, 38, 97

# The calls, the error they get, and the test on their first argument, if any.
_RULES: list[tuple[list[str], int, tuple[str, int, int] | None]] = [
    (_FORBIDDEN.split(), _EPERM, None),
    (_ABSENT.split(), _ENOSYS, None),
    (["clone"], _EPERM, ("MASKED_EQ", _CLONE_NEWUSER, _CLONE_NEWUSER)),
    # Families past netlink are exotic, and vsock among them ignores the network namespace.
    (["socket"], _EAFNOSUPPORT, ("GT", _AF_NETLINK, 0)),
]


def docker_profile() -> str:
    rules = [
        {
            "names": names,
            "action": "SCMP_ACT_ERRNO",
            "errnoRet": code,
            "args": [
                {"index": 0, "op": f"SCMP_CMP_{test[0]}", "value": test[1], "valueTwo": test[2]}
            ]
            if test
            else [],
        }
        for names, code, test in _RULES
    ]
    return json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": rules})


def program() -> bytes:
    try:
        import pyseccomp as seccomp
    except RuntimeError as error:
        raise NoSandbox("bubblewrap needs libseccomp: install libseccomp2.") from error

    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for names, code, test in _RULES:
        tests = [seccomp.Arg(0, getattr(seccomp, test[0]), *test[1:])] if test else []
        for name in names:
            if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != _UNKNOWN_CALL:
                rules.add_rule(seccomp.ERRNO(code), name, *tests)
    with open(os.memfd_create("seccomp"), "r+b") as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
