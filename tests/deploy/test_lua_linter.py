"""scripts/linters/lua.py, on small scripts that include each other."""

import subprocess
import sys

import pytest

from support.programs import ROOT

FILES = {
    "prelude": "local call = redis.call\n",
    "shared": "local function length() return call('XLEN', KEYS[1]) end\n",
    "uses": "--#include shared\nreturn length()\n",
    "ignores": "--#include shared\nreturn 0\n",
}


def lint(folder, **changes):
    for name, text in (FILES | changes).items():
        (folder / f"{name}.lua").write_text(text)
    command = [sys.executable, ROOT / "scripts/linters/lua.py", folder]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_name_may_come_from_an_included_file_and_one_use_is_enough(tmp_path):
    done = lint(tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("text", "finding"),
    [
        ("--#include shared\nreturn lenght()\n", ":2: (W113) accessing undefined variable"),
        ("return length()\n", ":1: (W113) accessing undefined variable 'length'"),
        ("total = 1\n", ":1: (W111) setting non-standard global"),
        ("return redis.cal('TIME')\n", ":1: (W143) accessing undefined field"),
        ("--#include shared\nlocal length = 1\nreturn length\n", ":2: (W411)"),
        ("local spare = 1\n", ":1: (W211) unused variable"),
        ("if true\n", ":1: (E011)"),
        ("--#include sharde\n", ":1: there is no sharde.lua"),
    ],
)
def test_a_fault_is_reported_at_its_own_file_and_line(tmp_path, text, finding):
    done = lint(tmp_path, faulty=text)
    assert done.returncode == 1
    assert f"faulty.lua{finding}" in done.stderr
