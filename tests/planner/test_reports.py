"""The outputs are model-written, in each runner's format."""

import pytest

from covey_agents.planner.checking.reports import failed_tests, ran_no_tests


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("FAIL: test_a (m.T.test_a)\nFAILED (failures=1)", {"test_a (m.T.test_a)"}),
        ("FAILED t.py::test_a[1] - assert 1\nERROR u.py", {"t.py::test_a[1]", "u.py"}),
        ("\x1b[31mFAILED\x1b[0m t.py::T::test_a\r\n", {"t.py::T::test_a"}),
        ("ERROR t.py - ImportError: no", {"t.py"}),
        ("--- FAIL: TestA (0.01s)\n    --- FAIL: TestA/b (0.00s)\nFAIL", {"TestA", "TestA/b"}),
        ("test a::b ... FAILED\ntest a::c ... ok", {"a::b"}),
        ("ok 1 - a\nnot ok 2 - b\nnot ok 3 - c # TODO later", {"b"}),
        ("\u2716 adds (1.2ms)\n\u2716 failing tests:", {"adds"}),
        ("FAIL a.test.js\n\u2715 adds (2 ms)\n\u25cf sums \u203a adds", {"sums \u203a adds"}),
        ("FAIL a.test.js\n  \u25cf Test suite failed to run\n  \u25cf Console", {"a.test.js"}),
        (" FAIL  a.test.js > sums > adds", {"a.test.js > sums > adds"}),
        ("  sums\n    1) adds\n\n  2 passing (4ms)\n  1 failing\n\n  1) sums\n", {"adds"}),
        ("[  FAILED  ] Sum.Adds (0 ms)\n[  FAILED  ] 1 test, listed below:", {"Sum.Adds"}),
        ("rspec ./spec/a_spec.rb:4 # Sum adds", {"Sum adds"}),
        ("[ERROR] a.SumTest.adds -- Time elapsed: 0.1 s <<< FAILURE!", {"a.SumTest.adds"}),
        ("error: expected ';'", set()),
    ],
)
def test_failed_tests_are_named(output, failed):
    assert failed_tests(output) == failed


def test_a_run_without_tests_is_noticed():
    assert ran_no_tests("\nRan 0 tests in 0.000s\n\nOK")
    assert ran_no_tests("?  \tapp\t[no test files]")
    assert not ran_no_tests("running 2 tests\nok\nrunning 0 tests")


@pytest.mark.parametrize(
    ("all_skipped", "some_ran"),
    [
        ("s\n1 skipped, 1 warning in 0.01s", "1 passed, 1 skipped in 0.01s"),
        ("=== 2 skipped in 0.01s ===", "=== 2 skipped, 1 error in 0.01s ==="),
        ("Ran 2 tests in 0.0s\n\nOK (skipped=2)", "Ran 2 tests in 0.0s\n\nOK (skipped=1)"),
        ("# tests 1\n# pass 0\n# fail 0", "# tests 1\n# pass 0\n# fail 1"),
        ("Tests:       1 skipped, 1 total", "Tests:       1 skipped, 1 passed, 2 total"),
        ("      Tests  1 skipped (1)", "      Tests  1 passed | 1 skipped (2)"),
        ("2 examples, 0 failures, 2 pending", "2 examples, 0 failures, 1 pending"),
        ("ok  \ta\t0.1s [no tests to run]", "ok  \ta\t0.1s [no tests to run]\nok  \tb\t0.1s"),
        ("test result: ok. 0 passed;", "test result: ok. 0 passed;\ntest result: ok. 3 passed;"),
    ],
)
def test_skipped_tests_did_not_run(all_skipped, some_ran):
    assert ran_no_tests(all_skipped) and not ran_no_tests(some_ran)
