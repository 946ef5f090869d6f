"""Runs luacheck on the Lua scripts in a folder, each put together as store/script_call.cc does.

A file alone would not do: it uses the local names of the files that it includes.
"""

import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

CONFIG = Path(__file__).resolve().parents[2] / ".luacheckrc"
INCLUDE = "--#include "
FINDING = re.compile(r"(\w+)\.lua:(\d+):\d+: \(([EW]\d+)\) (.*)")


class Line(NamedTuple):
    path: Path
    number: int
    text: str


def included_name(text: str) -> str | None:
    return text.strip().removeprefix(INCLUDE) if text.strip().startswith(INCLUDE) else None


def expand(name: str, files: dict[str, Path], seen: set[str]) -> Iterator[Line]:
    if name in seen:
        return
    seen.add(name)
    for number, text in enumerate(files[name].read_text().splitlines(), 1):
        if other := included_name(text):
            if other not in files:
                sys.exit(f"{files[name]}:{number}: there is no {other}.lua to include")
            yield from expand(other, files, seen)
        yield Line(files[name], number, text)


def whole_scripts(folder: Path) -> dict[str, list[Line]]:
    """The lines of each script. A script is a file that no other includes."""
    files: dict[str, Path] = {}
    for path in sorted(folder.rglob("*.lua")):
        if files.setdefault(path.stem, path) != path:
            sys.exit(f"{path}: {files[path.stem]} has the same name")
    included = {included_name(t) for path in files.values() for t in path.read_text().splitlines()}
    scripts = {}
    for name in files.keys() - included - {"prelude"}:
        seen: set[str] = set()
        scripts[name] = [*expand("prelude", files, seen), *expand(name, files, seen)]
    return scripts


def luacheck(scripts: dict[str, list[Line]]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        for name, lines in scripts.items():
            Path(folder, f"{name}.lua").write_text("".join(f"{line.text}\n" for line in lines))
        command = ["luacheck", f"--config={CONFIG}", "--formatter=plain", "--codes"]
        command += [f"{name}.lua" for name in scripts]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    # 1 is for warnings and 2 for syntax errors. The rest are luacheck's own failures.
    if done.returncode > 2 or (done.returncode and not FINDING.search(done.stdout)):
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def findings(scripts: dict[str, list[Line]]) -> Iterator[str]:
    found_in: dict[tuple[Line, str, str], set[str]] = defaultdict(set)
    for name, number, code, message in FINDING.findall(luacheck(scripts)):
        lines = scripts[name]
        line = lines[min(int(number), len(lines)) - 1]
        # A line number in a message is one of the whole script, which nobody can look at.
        found_in[line, code, re.sub(r" (on|at) line \d+", "", message)].add(name)
    for (line, code, message), names in sorted(found_in.items()):
        # Codes W2xx and W3xx are for what is unused. One script's use of a shared name is enough.
        users = {name for name, lines in scripts.items() if line in lines}
        if not code.startswith(("W2", "W3")) or names == users:
            yield f"{line.path}:{line.number}: ({code}) {message}, in the script {min(names)}"


if __name__ == "__main__":
    sys.exit("\n".join(findings(whole_scripts(Path(sys.argv[1])))) or 0)
