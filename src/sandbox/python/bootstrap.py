"""Loads the runner from standard input, whose fields are separated by NUL: five modules, then the job."""

import sys


def start() -> None:
    fields = sys.stdin.buffer.read().decode().split("\0")
    names = ["ledger", "rewrite", "frameworks", "reply", "runner"]
    for name in names:
        module = sys.modules[name] = type(sys)(name)
        exec(compile(fields.pop(0), "<runner>", "exec"), vars(module))  # noqa: S102
    # Leave these names free for the code under test.
    modules = [sys.modules.pop(name) for name in names]
    modules[-1].main(*fields)


start()
