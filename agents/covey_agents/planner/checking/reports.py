"""Reads what test runners print: which tests failed, and whether any ran at all."""

import re

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_DURATION = re.compile(r" (?:\([\d.]+ ?m?s\)|[\d.]+ ?m?s)$")
MAX_LINE = 1000

# Each is tried on a line without its indentation. The group is the test's id.
_FAILURE = re.compile(
    "|".join(
        (
            r"(?:FAIL|ERROR): (\S+ \([\w.]+\).*)",  # unittest, Django
            r"(?:FAILED|ERROR) ((?!\()\S+\.py(?:::.+?)?)(?: - .*)?",  # pytest's summary
            r"--- FAIL: (\S+).*",  # go test
            r"FAIL\s+(\S+ \[(?:build|setup) failed\])",
            r"test (.+?)(?: \(line \d+\))? \.\.\. FAILED",  # cargo
            r"not ok(?: \d+)?(?: -)? ((?!.*# (?:TODO|SKIP)).+)",  # TAP, node --test
            r"[\u2716\u00d7\u2715] ((?!failing tests:).+)",  # node's spec reporter, vitest, jest
            r"\u25cf ((?!Console$|Test suite failed to run$).+)",  # jest
            r"FAIL\s+(\S+\.[cm]?[jt]sx?(?: > .+| \[ .+ \]))",  # vitest
            r"\[  FAILED  \] (\w[\w/]*\.[\w/]+).*",  # GoogleTest
            r"\d+ - (\S+) \((?:Failed|SEGFAULT|Timeout|Subprocess aborted)\)",  # CTest
            r"rspec \S+ # (.+)",
            r"\[ERROR\] (\S+)(?: --)? +Time elapsed: .*<<< (?:FAILURE|ERROR)!",  # Maven
            r"(\S+ > .+) FAILED",  # Gradle
            r"Failed (\S+) \[.*\]",  # dotnet
            r"\d+\) (\S+::\w+.*)",  # PHPUnit
        )
    )
)
_JEST_UNLOADED = re.compile(r"^ ?FAIL +(\S+).*\n +\u25cf Test suite failed to run", re.MULTILINE)
_MOCHA_END = re.compile(r"^ *\d+ passing \(", re.MULTILINE)
_MOCHA_FAILURE = re.compile(r"^ +\d+\) (.+)$", re.MULTILINE)
_NO_TESTS = re.compile(
    r"^Ran 0 tests|^=* ?no tests ran|^(?:#|\u2139) tests 0$|^No tests? (?:files )?found|"
    r"^ *0 passing \(|^0 examples, 0 failures|"
    # Those that were found were all skipped: unittest, RSpec, then Jest and Vitest.
    r"^Ran (\d+) tests? in .*\s+OK \(skipped=\1\)|^(\d+) examples?, 0 failures, \2 pending|"
    r"^ *Tests:? +(?:\d+ (?:skipped|todo)[,| ]+)+(?:\d+ total|\(\d+\))",
    re.MULTILINE,
)
# A sign that no test ran, and one that some did after all, perhaps in another package.
_NONE_AND_SOME = (
    (r"^running 0 tests", r"^running [1-9]"),
    (r"^test result: ok\. 0 passed", r"^test result: (?:ok\. [1-9]|FAILED)"),
    (r"\[no test(?: files|s to run)\]", r"^(?:ok|FAIL|---)\s(?!.*\[no tests to run\])"),
    (r"^=* ?\d+ (?:skipped|deselected|warnings?)\b.* in \d", r"\d (?:x?passed|x?failed|error)"),
    (r"^(?:#|\u2139) pass 0$", r"^(?:#|\u2139) (?:pass|fail|cancelled) [1-9]"),
)


def failed_tests(output: str) -> set[str]:
    output = _COLOUR.sub("", output)
    lines = (_DURATION.sub("", line.strip()[:MAX_LINE]) for line in output.splitlines())
    found = (_FAILURE.fullmatch(line) for line in lines)
    failed = {match[match.lastindex or 0] for match in found if match}
    failed.update(_JEST_UNLOADED.findall(output))
    if end := _MOCHA_END.search(output):
        failed.update(name.strip() for name in _MOCHA_FAILURE.findall(output[: end.start()]))
    # Jest names a test again, after the groups that it is in.
    return failed - {name.rpartition(" \u203a ")[2] for name in failed if " \u203a " in name}


def ran_no_tests(output: str) -> bool:
    output = _COLOUR.sub("", output)
    return bool(_NO_TESTS.search(output)) or any(
        re.search(none, output, re.MULTILINE) and not re.search(some, output, re.MULTILINE)
        for none, some in _NONE_AND_SOME
    )
