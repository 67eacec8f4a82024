# mypy: allow-untyped-defs
"""Prints what Forge needs to know about the Python that runs this file, as JSON."""

import json
import os
import platform
import sys
import sysconfig


def libc():
    try:
        return os.confstr(2) or "musl"  # CS_GNU_LIBC_VERSION, which Python 2 has no name for
    except (ValueError, OSError):
        return "musl"


def site_folder():
    if sys.version_info[0] == 2 and sys.flags.no_site:
        return sysconfig.get_path("purelib", "posix_prefix")  # Importing site would run .pth files.
    import site

    return site.getsitepackages()[0]


json.dump(
    {
        "version": ".".join(map(str, sys.version_info[:3])),
        "implementation": platform.python_implementation(),
        "executable": sys.executable,
        "prefix": sys.prefix,
        "stdlib": os.path.dirname(os.__file__),
        "include": sysconfig.get_config_var("INCLUDEPY"),
        "site": site_folder(),
        "abiflags": getattr(sys, "abiflags", "mu" if sys.maxunicode > 0xFFFF else "m"),
        "machine": platform.machine(),
        "libc": libc(),
    },
    sys.stdout,
)
