"""Trouble with the kernels' cache may cost time, and never a result."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import skmi

PROGRAM = """
import resource, signal, sys
from kernels.outer import outer
if "full" in sys.argv:
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
print(*(outer(eval(x)) for x in sys.argv[1].split()), sum(outer.stats.cache_hits.values()))
if "compiler" in sys.argv:
    print("numba.np.linalg" in sys.modules)
"""


@pytest.fixture
def package(tmp_path):
    """The real machinery, with one kernel that calls a helper in another file."""
    folder = tmp_path / "kernels"
    folder.mkdir()
    for name in "cache.py", "compile.py":
        shutil.copy(Path(skmi.__file__).parent / "_kernels" / name, folder)
    (folder / "inner.py").write_text("from .compile import *\n@helper\ndef inner(x): return x + 1")
    (folder / "outer.py").write_text("from .inner import *\n@kernel\ndef outer(x): return inner(x)")
    return folder


def start(package, *arguments):
    command = [sys.executable, "-B", "-c", PROGRAM, *arguments]
    return subprocess.Popen(command, cwd=package.parent, env={}, stdout=subprocess.PIPE, text=True)


def run(package, *arguments):
    return start(package, *arguments).communicate()[0].split()


def test_a_change_in_another_file_outdates_a_kernel(package):
    assert [run(package, "1"), run(package, "1")] == [["2", "0"], ["2", "1"]]
    (package / "inner.py").write_text((package / "inner.py").read_text().replace("1", "5"))
    assert run(package, "1") == ["6", "0"]
    assert len(list(package.rglob("*.nbc"))) == 1


def test_a_stored_kernel_needs_no_compiler(package):
    assert [run(package, "1", "compiler")[-1] for _ in range(2)] == ["True", "False"]


def test_a_full_disk_and_a_broken_file(package):
    assert run(package, "1", "full") == run(package, "1") == ["2", "0"]
    (stored,) = (package / "__pycache__").iterdir()
    stored.write_bytes(b"")
    assert [run(package, "1"), run(package, "1")] == [["2", "0"], ["2", "1"]]


def test_processes_that_compile_at_once(package):
    for process in [start(package, value) for value in ("1", "1.5", "1j")]:
        process.communicate()
    assert run(package, "1 1.5 1j") == ["2", "2.5", "(1+1j)", "3"]
