"""``python -m tests.emulator.sanitized [pytest arguments]`` runs the tests that use the emulator under ASan and UBSan.

Threads run in reverse, so that this run and the ordinary one see both orders of every pair of threads.
"""

import os
import subprocess
import sys

from tests.emulator import build


def environment():
    """ASan must be in a process from its start; and libstdc++ with it, or the first C++ exception aborts."""
    preloads = [build.tool("g++", f"-print-file-name={name}").strip() for name in ("libasan.so", "libstdc++.so")]
    return {
        "SUREFOOT_EMULATOR_ORDER": "reverse",
        **os.environ,
        "SUREFOOT_EMULATOR_SANITIZE": "1",
        "LD_PRELOAD": " ".join(preloads),
        # Python leaks by design. Fibers keep no fake stacks. Aborting makes Python print the test that was running.
        "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0:allocator_may_return_null=1:abort_on_error=1",
        "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1",
    }


if __name__ == "__main__":
    # Capturing file descriptors would swallow a sanitizer's report when it ends the process.
    command = [sys.executable, "-m", "pytest", "-m", "emulator", "--capture=sys", *sys.argv[1:]]
    sys.exit(subprocess.run(command, env=environment()).returncode != 0)
