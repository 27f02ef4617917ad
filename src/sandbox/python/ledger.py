"""Keeps count of the checks and words their failures.

Feedback is built from the reply's side alone: its lines, its exceptions, the calls made to it and what they returned.
The tests' source and their assertion messages are never quoted, because they hold the expected values.
"""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from types import FrameType, TracebackType

RUNNER, TESTS = "<runner>", "<tests>"
SHOWN_FAILURES = 3
# Past this many calls, arguments are described only on a failure, when the call may have changed them.
DESCRIBED_CALLS = 1000
# Their messages name a name or a type, where those of other exceptions may quote a value.
NAMING_ERRORS = (NameError, AttributeError, ImportError, TypeError)


class Brief(reprlib.Repr):
    """A short repr that runs none of the reply's code."""

    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 3
        self.maxlist = self.maxtuple = self.maxset = self.maxdict = 20
        self.maxstring = self.maxother = 120

    def repr_instance(self, value: object, level: int) -> str:
        if value is None or type(value) in (bool, float, complex, bytes, range):
            return super().repr_instance(value, level)
        return f"<{type(value).__name__}>"

    def of(self, value: object) -> str:
        try:
            return shorten(self.repr(value))
        except Exception:  # noqa: BLE001
            return f"<{type(value).__name__}>"


brief = Brief().of


def shorten(text: str) -> str:
    return text if len(text) <= 300 else text[:300] + "..."


class Call:
    """A call from the tests to one of the reply's functions."""

    def __init__(self, name: str, arguments: tuple[object, ...], keywords: dict[str, object]) -> None:
        self.name, self.arguments, self.keywords = name, arguments, keywords
        self.text = ""
        self.returned: list[object] = []

    def describe(self) -> str:
        if not self.text:
            parts = [*map(brief, self.arguments), *(f"{key}={brief(value)}" for key, value in self.keywords.items())]
            self.text = shorten(f"{self.name}({', '.join(parts)})")
        return self.text


class Check:
    """One assertion or test case. As a context, it records a failure and lets the tests go on."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.passes = self.failures = 0

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if error is None:
            self.passes += 1
            self.ledger.call = None
        elif isinstance(error, Exception) and not isinstance(error, MemoryError):
            self.fail(error)
            return True
        else:
            self.ledger.spare_memory = b""
        return False

    def fail(self, error: BaseException) -> None:
        self.failures += 1
        self.ledger.fail(error)


class Ledger:
    def __init__(self) -> None:
        self.sources: dict[str, list[str]] = {}
        self.checks: list[Check] = []
        self.faults: list[str] = []
        # The first error after a definition. It fails nothing, but may explain a failure.
        self.forgiven: list[str] = []
        # The names of the tests' functions that have run, and for a test method, its class and name.
        self.entered: set[object] = set()
        self.raising_lines: set[int] = set()
        self.calls = 0
        self.call: Call | None = None
        # Given up when the run ends in an error, so that a lack of memory can still be reported.
        self.spare_memory = bytes(4 << 20)

    def new_check(self) -> Check:
        self.checks.append(Check(self))
        return self.checks[-1]

    def heed(self, result: object) -> object:
        """Takes what a test returns when nothing else will look at it."""
        if result is False:
            raise AssertionError
        return result

    def watch(self, function: Callable[..., object]) -> Callable[..., object]:
        """Wraps a function of the reply so that its call is remembered. Any other comes back as it is."""
        code = getattr(getattr(function, "__wrapped__", function), "__code__", None)
        if code is None or getattr(code, "co_filename", None) not in self.sources:
            return function

        def watched(*arguments: object, **keywords: object) -> object:
            call = self.call = Call(getattr(code, "co_qualname", code.co_name), arguments, keywords)
            self.calls += 1
            if self.calls <= DESCRIBED_CALLS:
                call.describe()
            call.returned.append(function(*arguments, **keywords))
            return call.returned[0]

        return watched

    def fail(self, error: BaseException) -> None:
        if len(self.faults) < SHOWN_FAILURES:
            self.note(self.explain(error))
        self.call = None

    def forgive(self, error: BaseException) -> None:
        if not self.forgiven and not isinstance(error, (EOFError, SystemExit)):
            self.forgiven.append(f"Before the tests: {self.explain(error)}")

    def note(self, fault: str) -> None:
        if fault not in self.faults:
            self.faults.append(fault)

    def explain(self, error: BaseException) -> str:
        frames = frames_of(error.__traceback__)
        own = [frame for frame in frames if frame[0] in (TESTS, *self.sources)]
        from_reply = bool(own) and own[-1][0] != TESTS
        file, line = frames[-1] if own else ("", 0)
        by_python = file == RUNNER or (file == TESTS and line not in self.raising_lines)
        named = by_python and isinstance(error, NAMING_ERRORS)
        what = summary(error) if from_reply or named else type(error).__name__
        if isinstance(error, SystemExit):
            what += " (the code exited before the tests had finished)"
        elif isinstance(error, PermissionError):
            what += " (the sandbox allows no network, no other process and no file outside the current folder)"

        call = self.call
        if from_reply:
            source = call.describe() if call and not call.returned else "The code"
            return f"{source} raised {what}{self.place(own)}"
        if call and call.returned:
            verdict = "which a test rejects" if isinstance(error, AssertionError) else f"then a test raised {what}"
            return f"{call.describe()} returned {brief(call.returned[0])}, {verdict}"
        if call:
            return f"{call.describe()} raised {what}"
        where = f" on line {own[-1][1]} of the tests" if own else ""
        return f"A check failed{where}: {what}"

    def explain_timeout(self, seconds: float, frame: FrameType | None) -> str:
        frames: list[tuple[str, int]] = []
        while frame:
            frames.append((frame.f_code.co_filename, frame.f_lineno))
            frame = frame.f_back
        source = self.call.describe() if self.call and not self.call.returned else "The code"
        return f"{source} timed out after {seconds:g} s{self.place(frames[::-1])}"

    def place(self, frames: list[tuple[str, int]]) -> str:
        """The innermost line of the reply among these frames."""
        for file, line in reversed(frames):
            if file in self.sources and 0 < (line or 0) <= len(self.sources[file]):
                return f", at line {line}: {shorten(self.sources[file][line - 1].strip())}"
        return ""

    def score(self) -> float:
        """Each check weighs the same, however often a loop repeats it. One that was never reached counts as failed."""
        shares = [check.passes / max(1, check.passes + check.failures) for check in self.checks]
        return sum(shares) / max(1, len(shares))

    def feedback(self) -> str:
        if not self.faults:
            return "All tests passed."
        passed = sum(check.passes > 0 and not check.failures for check in self.checks)
        count = [f"{passed} of {len(self.checks)} checks passed."] if len(self.checks) > 1 else []
        return "\n".join(count + self.faults + self.forgiven)


def frames_of(trace: TracebackType | None) -> list[tuple[str, int]]:
    frames = []
    while trace:
        frames.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno))
        trace = trace.tb_next
    return frames


def summary(error: BaseException) -> str:
    try:
        message = shorten(str(error))
    except Exception:  # noqa: BLE001
        message = ""
    return f"{type(error).__name__}: {message}" if message else type(error).__name__
