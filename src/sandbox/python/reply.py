"""Makes a program of the reply's solution: completes a bare body, and tells a demonstration from what must run."""

from __future__ import annotations

import ast

from ledger import frames_of
from rewrite import DEFINITIONS, FUNCTIONS


def compiled(source: str, file: str = "<unknown>") -> ast.Module:
    """Some faults, such as a `return` outside a function, are found only by the compiler."""
    tree = ast.parse(source)
    compile(tree, file, "exec", dont_inherit=True)
    return tree


def valid_tree(source: str) -> ast.Module | None:
    try:
        return compiled(source)
    except SyntaxError:
        return None


def parse(source: str, file: str) -> ast.Module:
    """An interactive session under the code is no part of it."""
    code, prompt, _ = source.partition("\n>>> ")
    return (prompt and not valid_tree(source) and valid_tree(code)) or compiled(source, file)


def parse_starter(starter: str) -> ast.Module | None:
    """A starter may end in a signature with no body. One that is not Python, such as a question in words, is None."""
    if not starter.strip():
        return None
    return valid_tree(starter) or valid_tree(f"{starter.rstrip()} ...")


def completed(starter: str, start: ast.Module, source: str) -> str:
    """The source as it is if it defines the starter's last function. Otherwise it is that function's body."""
    last = start.body[-1] if start.body else None
    if not isinstance(last, DEFINITIONS):
        return source
    own = valid_tree(source)
    if own and any(last.name in bound_names(statement) for statement in own.body):
        return source
    function = last.body[-1] if isinstance(last, ast.ClassDef) else last
    if not isinstance(function, FUNCTIONS):
        return source
    if isinstance(function.body[-1], (ast.Return, ast.Raise)):
        # Nothing can continue this function. It is a helper, or else the reply replaces its body.
        if own and any(map(is_definition, own.body)):
            return source
        starter = text_before(starter, function.body[1 if ast.get_docstring(function) else 0])
    first = function.body[0]
    margin = " " * (first.col_offset if first.lineno > function.lineno else function.col_offset + 4)
    lines = source.lstrip("\n").split("\n")
    bodies = ["\n".join(margin + line for line in lines)]
    # Where the reply was trimmed, only its first line has lost its margin.
    if any(line.startswith(margin) for line in lines[1:]):
        bodies.insert(0, margin + "\n".join(lines))
    programs = (f"{starter.rstrip()}\n{body}" for body in bodies)
    return next(filter(valid_tree, programs), source)


def text_before(source: str, statement: ast.stmt) -> str:
    *lines, last = source.split("\n")[: statement.lineno]
    # Python counts a column in bytes.
    return "\n".join([*lines, last.encode()[: statement.col_offset].decode()])


def bound_names(statement: ast.stmt) -> set[str]:
    """The names that a top-level statement defines or assigns."""
    if isinstance(statement, DEFINITIONS):
        return {statement.name}
    names = set()
    for child in ast.iter_child_nodes(statement):
        if isinstance(child, ast.stmt):
            names |= bound_names(child)
        elif isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            names.add(child.id)
        elif isinstance(child, ast.alias):
            names.add(child.asname or child.name)
    return names


def is_definition(statement: ast.stmt) -> bool:
    is_lambda = isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Lambda)
    return is_lambda or isinstance(statement, DEFINITIONS)


def split_after_first_definition(tree: ast.Module) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """The statements that must run, and those that may fail. The latter omit loops that wait for a person to type."""
    end = next((index + 1 for index, node in enumerate(tree.body) if is_definition(node)), len(tree.body))
    functions = [node for node in tree.body if isinstance(node, FUNCTIONS)]
    asking = {"input"} - {node.name for node in functions}
    while callers := {node.name for node in functions if called_names(node) & asking} - asking:
        asking |= callers
    # Such a loop often catches every error, and so would never end.
    optional = [
        node for node in tree.body[end:] if not (isinstance(node, (ast.While, ast.Expr)) and called_names(node) & asking)
    ]
    return tree.body[:end], optional


def called_names(node: ast.AST) -> set[str]:
    calls = (inner.func for inner in ast.walk(node) if isinstance(inner, ast.Call))
    return {function.id for function in calls if isinstance(function, ast.Name)}


def is_forgivable(error: BaseException, statement: ast.stmt, names: dict[str, object], file: str) -> bool:
    if isinstance(error, SystemExit):
        # A library such as unittest or argparse exits when it is done. The reply's own exit is leaving early.
        return frames_of(error.__traceback__)[-1][0] != file
    # After a failed redefinition, the tests would try a draft in place of the final code.
    is_redefinition = any(callable(names.get(name)) for name in bound_names(statement))
    return not is_redefinition and not isinstance(error, MemoryError)
