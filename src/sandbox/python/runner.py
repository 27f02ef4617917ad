"""Runs the reply and then the tests in one module, and reports to the server.

It is already confined when it starts: nothing here is a security boundary. A pass is reported only when the tests
reached their end, every test that they define ran, and none failed.
"""

# Running unknown code, and surviving whatever it raises, is the purpose of this file.
# ruff: noqa: S102, S112, BLE001

from __future__ import annotations

import ast
import builtins
import os
import signal
import sys
from collections.abc import Callable
from types import CoroutineType, FrameType, GeneratorType, ModuleType

import frameworks
import reply
import rewrite
from ledger import TESTS, Check, Ledger, shorten

STARTER = "<starter>"
NOTHING_RAN = "No check ran: the tests must call the code and assert something about it."


class Unusable(Exception):
    """The run cannot go on, for a reason that is safe to show."""


class Run:
    def __init__(self) -> None:
        self.ledger = Ledger()
        # Not `__main__` while the reply runs, so that its demonstration does not.
        self.module = sys.modules["solution"] = ModuleType("solution")
        self.names = vars(self.module)
        self.names["__file__"] = os.path.abspath("solution.py")
        self.entry_point: str | None = None

    def execute(self, statements: list[ast.stmt], file: str) -> None:
        exec(compile(ast.Module(statements, []), file, "exec", dont_inherit=True), self.names)

    def load_reply(self, starter: str, blocks: tuple[str, ...], solution: int, tests: ast.Module) -> None:
        files = [f"<reply {index}>" for index in range(len(blocks))]
        self.ledger.sources = {file: block.split("\n") for file, block in zip(files, blocks)}
        source, file = blocks[solution], files[solution]
        if start := reply.parse_starter(starter):
            self.execute(start.body, STARTER)
            source = reply.completed(starter, start, source)
        self.ledger.sources[file] = source.split("\n")
        try:
            tree = reply.parse(source, file)
        except SyntaxError as error:
            place = self.ledger.place([(file, error.lineno or 0)])
            raise Unusable(f"{type(error).__name__}: {shorten(error.msg)}{place}") from None
        self.entry_point = rewrite.entry_point(tree, tests)
        defined = {node.name for node in tree.body if isinstance(node, rewrite.DEFINITIONS)}
        for index, block in enumerate(blocks):
            if index == solution:
                self.load_solution(tree, file)
            else:
                self.borrow(block, files[index], defined)

    def load_solution(self, tree: ast.Module, file: str) -> None:
        """What follows a definition may be a demonstration, so it may fail: the tests find whatever that broke."""
        required, optional = reply.split_after_first_definition(tree)
        self.execute(required, file)
        futures = [node for node in required if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
        for statement in optional:
            try:
                self.execute([*futures, statement], file)
            except (Exception, SystemExit) as error:
                if not reply.is_forgivable(error, statement, self.names, file):
                    raise
                self.ledger.forgive(error)

    def borrow(self, block: str, file: str, defined: set[str]) -> None:
        """A draft or an example may be broken without harm: whatever the solution lacks, the tests will find."""
        try:
            statements = rewrite.lent_statements(ast.parse(block), defined, set(self.names))
        except SyntaxError:
            return
        for statement in statements:
            try:
                self.execute([statement], file)
            except Exception:
                continue

    def run_tests(self, tree: ast.Module, source: str) -> None:
        if ">>>" in (ast.get_docstring(tree) or "") and "doctest" not in source:
            source += "\nimport doctest\ndoctest.testmod()"
            tree = ast.parse(source)
        functions, idle = rewrite.uncalled_candidates(tree), rewrite.only_defines(tree)
        rewrite.assert_final_exit(tree.body)
        rewrite.heed_returns(tree)
        rewrite.Instrument(tree, self.ledger).visit(tree)
        self.names.update({"__name__": "__main__", rewrite.LEDGER: self.ledger})
        sys.modules["__main__"] = self.module
        run_unittest = frameworks.watch(self.ledger, source, self.classes)

        self.execute(tree.body, TESTS)
        if "setup_module" not in self.ledger.entered:
            call_hook(self.module, "setup_module", self.module)
        for name in functions:
            if name not in self.ledger.entered:
                self.run_function(name)
        for suite in self.classes():
            self.run_class(suite)
        run_unittest()
        if "teardown_module" not in self.ledger.entered:
            call_hook(self.module, "teardown_module", self.module)

        checks = self.ledger.checks
        if (idle or checks) and not any(check.passes or check.failures for check in checks) and not self.ledger.faults:
            raise Unusable(NOTHING_RAN)

    def run_function(self, name: str) -> None:
        import inspect

        function = self.names[name]
        parameters = inspect.signature(function).parameters.values()
        required = [each.name for each in parameters if each.default is each.empty and "*" not in str(each)]
        if not required:
            self.run_case(lambda: run_between_hooks(self.module, "function", function))
        elif self.entry_point and (required == ["candidate"] or (name == "check" and len(required) == 1)):
            candidate = self.names[self.entry_point]
            self.run_case(lambda: function(candidate))
        elif rewrite.is_test_name(name):
            self.ledger.note(f"The tests define {name}, which takes arguments, and never call it.")

    def run_case(self, case: Callable[[], object]) -> None:
        """Counts the case as one check, unless its own assertions did the counting."""
        before = self.tally()
        check = Check(self.ledger)
        with check:
            finish(case())
        if check.failures or self.tally() == before:
            self.ledger.checks.append(check)

    def tally(self) -> int:
        return sum(check.passes + check.failures for check in self.ledger.checks)

    def classes(self) -> list[type]:
        """The classes that the tests define."""
        return [each for each in list(self.names.values()) if isinstance(each, type) and each.__module__ == "__main__"]

    def run_class(self, suite: type) -> None:
        """Runs a class in pytest's style."""
        unittest = sys.modules.get("unittest")
        if not suite.__name__.startswith("Test") or (unittest and issubclass(suite, unittest.TestCase)):
            return
        names = [name for name in dir(suite) if name.startswith("test") and callable(getattr(suite, name))]
        if names := [name for name in names if (suite, name) not in self.ledger.entered]:
            call_hook(suite, "setup_class", suite)
            for name in names:
                self.run_case(lambda name=name: run_method(suite(), name))  # type: ignore[misc]
            call_hook(suite, "teardown_class", suite)


def run_method(instance: object, name: str) -> None:
    run_between_hooks(instance, "method", getattr(instance, name))


def run_between_hooks(owner: object, kind: str, test: Callable[[], object]) -> None:
    call_hook(owner, f"setup_{kind}", test)
    try:
        finish(test())
    finally:
        call_hook(owner, f"teardown_{kind}", test)


def call_hook(owner: object, name: str, subject: object) -> None:
    """Calls one of pytest's set-up or tear-down hooks, if the tests define it. Its argument is optional."""
    hook = getattr(owner, name, None)
    if hook and hook.__module__ == "__main__":
        import inspect

        finish(hook(subject) if inspect.signature(hook).parameters else hook())


def parse_tests(source: str) -> ast.Module:
    try:
        return reply.compiled(source, TESTS)
    except SyntaxError as error:
        raise Unusable(f"The tests are not valid Python: {shorten(error.msg)}, on line {error.lineno}.") from None
    except (RecursionError, MemoryError):
        raise Unusable("The tests are not valid Python: they are nested too deeply.") from None


def finish(result: object) -> None:
    """Calling a coroutine or a generator function runs none of it."""
    if isinstance(result, CoroutineType):
        import asyncio

        asyncio.run(result)
    elif isinstance(result, GeneratorType):
        for _ in result:
            pass


def isolate(packages: str) -> None:
    """Gives the code no input, no environment and nowhere to print."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    os.environ.clear()
    # On a large machine, NumPy's threads alone would pass the memory limit.
    os.putenv("OPENBLAS_NUM_THREADS", "1")
    sys.path += packages.splitlines()
    vars(builtins).update(exit=sys.exit, quit=sys.exit)


def main(token: str, seconds: str, packages: str, tests: str, starter: str, solution: str, *blocks: str) -> None:
    server = os.dup(1)
    isolate(packages)
    run = Run()
    ledger = run.ledger
    # Held here, in case the tests mock them.
    write, leave = os.write, os._exit

    def report() -> None:
        verdict = f"{token} {'failed' if ledger.faults else 'passed'} {ledger.score()}\n{ledger.feedback()}"
        write(server, verdict.encode(errors="replace"))
        # At once: threads and exit handlers of the reply have no say.
        leave(0)

    def time_out(number: int, frame: FrameType | None) -> None:
        sys.setrecursionlimit(sys.getrecursionlimit() + 100)
        ledger.note(ledger.explain_timeout(float(seconds), frame))
        report()

    signal.signal(signal.SIGALRM, time_out)
    write(server, f"{token} started\n".encode())
    signal.setitimer(signal.ITIMER_REAL, float(seconds))
    try:
        tree = parse_tests(tests)
        # With no reply, the server asks only whether the tests parse.
        if blocks:
            run.load_reply(starter, blocks, int(solution), tree)
            run.run_tests(tree, tests)
    except Unusable as reason:
        ledger.note(str(reason))
    except BaseException as error:
        ledger.spare_memory = b""
        ledger.new_check().fail(error)
    report()
