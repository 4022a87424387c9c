"""``python -m tests.wheel [git] [EXTRA ...]`` builds the wheel, and tries it as a user would.

It goes into a clean environment outside the checkout, with the newest releases of what it declares and nothing else,
and runs the demo there. With ``cuda12`` or ``cuda13``, each gets an environment in which `tests.cuda_extra` runs.
With ``git``, the last commit is installed from the checkout's URL instead, and runs the demo.
"""

import os
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
CACHE_SUFFIXES = (".pyc", ".nbi", ".nbc")  # Python's and Numba's


def run(*words, folder):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    if code := subprocess.run(words, cwd=folder, env=variables).returncode:
        sys.exit(f"{' '.join(map(str, words))} exited with {code}")


def build(folder):
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT, folder=folder)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    tracked = subprocess.check_output(["git", "ls-files", "surefoot"], cwd=ROOT / "src", text=True).splitlines()
    if missing := sorted({*tracked, "surefoot/py.typed"} - packed):
        sys.exit(f"the wheel lacks {', '.join(missing)}")
    if stray := sorted(name for name in packed if name.endswith(CACHE_SUFFIXES) or not name.startswith("surefoot/")):
        sys.exit(f"the wheel should not have {', '.join(stray)}")
    print(f"{wheel.name} has all {len(tracked)} tracked files, and no caches", flush=True)
    return wheel


def install(requirement, folder):
    """Returns the new environment's folder of programs."""
    venv.create(folder, with_pip=True)
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    run(programs / "python", "-m", "pip", "install", "--quiet", "--no-compile", requirement, folder=folder)
    return programs


def main(extras):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        wheel = build(folder)
        if not extras:
            run(install(wheel, folder / "plain") / "surefoot", "demo", folder=folder)
        for extra in extras:
            if extra == "git":
                run(install(f"git+{ROOT.resolve().as_uri()}", folder / extra) / "surefoot", "demo", folder=folder)
            else:
                run(install(f"{wheel}[{extra}]", folder / extra) / "python", "-m", "tests.cuda_extra", folder=ROOT)


if __name__ == "__main__":
    main(sys.argv[1:])
