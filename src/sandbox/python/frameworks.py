"""Brings to the ledger the failures that unittest, doctest and threads would only print."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from ledger import SHOWN_FAILURES, TESTS, Ledger, brief, frames_of


def listen(owner: type, method: str, listener: Callable[..., None]) -> None:
    original = getattr(owner, method)

    def heard(self: object, *arguments: object, **keywords: object) -> object:
        listener(*arguments, **keywords)
        return original(self, *arguments, **keywords)

    setattr(owner, method, heard)


def watch_unittest(ledger: Ledger, classes: Callable[[], list[type]]) -> Callable[[], object]:
    """Counts each case, whoever runs it. Returns what runs the cases of `classes` that are left."""
    import unittest

    ran: set[str] = set()

    def record(method: str, outcome: Callable[..., object]) -> None:
        def listener(test: unittest.TestCase, *details: object, **keywords: object) -> None:
            # The reply's own cases decide nothing.
            if type(test).__module__ != "solution":
                ran.add(test.id())
                outcome(*details, *keywords.values())

        listen(unittest.TestResult, method, listener)

    def fail(error: tuple[Any, ...]) -> None:
        ledger.new_check().fail(error[1])

    record("addSuccess", lambda: succeed(ledger))
    record("addExpectedFailure", lambda error: succeed(ledger))
    record("addError", fail)
    record("addFailure", fail)
    record("addSubTest", lambda subtest, error: fail(error) if error else None)
    record("addUnexpectedSuccess", lambda: ledger.new_check().fail(AssertionError()))
    # A check that is never reached, so that tests which are all skipped do not pass.
    record("addSkip", lambda reason: ledger.new_check())

    def run_rest() -> unittest.TestResult:
        load = unittest.defaultTestLoader.loadTestsFromTestCase
        cases: list[Any] = [case for each in classes() if issubclass(each, unittest.TestCase) for case in load(each)]
        return unittest.TestSuite(case for case in cases if case.id() not in ran).run(unittest.TestResult())

    # The real one would exit, and would run the reply's own cases too.
    vars(unittest)["main"] = lambda *arguments, **keywords: SimpleNamespace(result=run_rest())
    return run_rest


def watch_doctest(ledger: Ledger) -> None:
    import doctest

    def mismatch(out: object, test: object, example: object, got: str) -> None:
        ledger.new_check().failures += 1
        if len(ledger.faults) < SHOWN_FAILURES:
            ledger.note(f"A doctest example gave {brief(got.strip())}, which a test rejects")

    runner = doctest.DocTestRunner
    listen(runner, "report_success", lambda *details: succeed(ledger))
    listen(runner, "report_failure", mismatch)
    listen(runner, "report_unexpected_exception", lambda *details: ledger.new_check().fail(details[-1][1]))


def watch_threads(ledger: Ledger) -> None:
    """An error that ends a thread of the tests is a failure. The reply's own threads are its business."""
    import threading

    def ended(ending: threading.ExceptHookArgs) -> None:
        files = [file for file, _ in frames_of(ending.exc_traceback) if file == TESTS or file in ledger.sources]
        error = ending.exc_value
        if isinstance(error, Exception) and TESTS in (files if isinstance(error, AssertionError) else files[:1]):
            ledger.new_check().fail(error)

    threading.excepthook = ended


def watch(ledger: Ledger, tests: str, classes: Callable[[], list[type]]) -> Callable[[], object]:
    """Loads only what is in use, since these modules are slow to import. Returns what runs unittest's last cases."""

    def in_use(module: str) -> bool:
        return module in tests or module in sys.modules

    if "doctest" in tests:
        watch_doctest(ledger)
    run_rest = watch_unittest(ledger, classes) if in_use("unittest") else lambda: None
    if in_use("threading"):
        watch_threads(ledger)
    return run_rest


def succeed(ledger: Ledger) -> None:
    with ledger.new_check():
        pass
