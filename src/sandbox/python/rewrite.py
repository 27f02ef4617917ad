"""Prepares the tests and the reply's side blocks. A rewrite makes a verdict heard, and never hides one."""

from __future__ import annotations

import ast

from ledger import Ledger

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
# Statements that may expect, and catch, what is raised inside them.
GUARDS = (ast.Try, ast.With, ast.AsyncWith, getattr(ast, "TryStar", ast.Try))
# How the rewritten tests reach the ledger.
LEDGER = "__ledger__"


def holds(node: ast.AST, kind: type | tuple[type, ...]) -> bool:
    return any(isinstance(inner, kind) for inner in ast.walk(node))


def names_in(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def is_test_name(name: str) -> bool:
    return name.lower().startswith("test") or name == "check"


def is_expected(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id.lower().startswith(("expect", "want"))


def is_comparison(node: ast.AST) -> bool:
    if isinstance(node, ast.BoolOp):
        return all(map(is_comparison, node.values))
    return is_comparison(node.operand) if isinstance(node, ast.UnaryOp) else isinstance(node, ast.Compare)


def on_ledger(source: str, at: ast.AST) -> ast.expr:
    expression = ast.parse(f"{LEDGER}.{source}", mode="eval").body
    for node in ast.walk(expression):
        ast.copy_location(node, at)
    return expression


class Instrument(ast.NodeTransformer):
    """Makes assertions count without stopping the tests, and notes the calls made and the functions entered.

    An assertion that something might catch is left as it is: one inside `try` or `with`, or in a helper.
    """

    def __init__(self, tree: ast.Module, ledger: Ledger) -> None:
        self.ledger = ledger
        self.counting = True
        self.guarded_names: set[str] = set()
        for node in ast.walk(tree):
            if isinstance(node, GUARDS):
                self.guarded_names |= names_in(node)
            elif isinstance(node, ast.Raise):
                ledger.raising_lines.add(node.lineno)

    def visit(self, node: ast.AST) -> ast.AST:
        outer = self.counting
        if isinstance(node, FUNCTIONS):
            self.counting = outer and is_test_name(node.name) and node.name not in self.guarded_names
        elif isinstance(node, (*GUARDS, ast.ClassDef)):
            self.counting = False
        visited: ast.AST = super().visit(node)
        self.counting = outer
        if isinstance(node, FUNCTIONS):
            is_test_method = is_test_name(node.name) and [each.arg for each in node.args.args[:1]] == ["self"]
            key = f"(self.__class__, {node.name!r})" if is_test_method else repr(node.name)
            entered = ast.copy_location(ast.Expr(on_ledger(f"entered.add({key})", node)), node)
            node.body.insert(0 if ast.get_docstring(node, clean=False) is None else 1, entered)
        return visited

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        if self.counting and is_comparison(node.value):
            return self.visit_Assert(ast.copy_location(ast.Assert(node.value), node))
        return self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        # `assert False` marks a place that must not be reached, so it is no check to be counted.
        unreachable = isinstance(node.test, ast.Constant) and not node.test.value
        node.test = self.visit(node.test)  # type: ignore[assignment]
        if unreachable or not self.counting:
            return node
        self.ledger.new_check()
        check = on_ledger(f"checks[{len(self.ledger.checks) - 1}]", node)
        return ast.copy_location(ast.With([ast.withitem(check)], [node]), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Attribute) and node.func.attr.startswith("assert"):
            self.visit_actual(node.args)
            return node
        self.generic_visit(node)
        node.func = ast.copy_location(ast.Call(on_ledger("watch", node), [node.func], []), node)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.visit_actual([node.left, *node.comparators])
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        return node if is_expected(node.targets[0]) else self.generic_visit(node)

    def visit_actual(self, operands: list[ast.expr]) -> None:
        """Watches one side of a comparison: the other may build the expected value with the reply's own functions."""
        for operand in operands:
            if names_in(operand) and not is_expected(operand):
                self.visit(operand)
                return


def assert_final_exit(body: list[ast.stmt]) -> None:
    """Turns a closing `sys.exit(status)` into `assert not status`. Any other exit cuts the tests short, and fails."""
    last = body[-1] if body else None
    if isinstance(last, ast.If):
        assert_final_exit(last.body)
        assert_final_exit(last.orelse)
    call = last.value if isinstance(last, ast.Expr) else None
    if isinstance(call, ast.Call) and ast.unparse(call.func) in ("sys.exit", "exit"):
        status = call.args[0] if call.args else ast.Constant(0)
        # A fixed status is no check: the branch that leads to it is.
        if isinstance(status, ast.Constant):
            verdict = ast.Assert(ast.Constant(False)) if status.value else ast.Pass()
        else:
            verdict = ast.Assert(ast.UnaryOp(ast.Not(), status))
        body[-1] = ast.fix_missing_locations(ast.copy_location(verdict, call))


def heed_returns(tree: ast.Module) -> None:
    """Makes a test fail by returning False, unless the tests use its result themselves."""
    statements = [node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)]
    discarded = {node.func for node in statements if isinstance(node, ast.Call)}
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in discarded}
    tests = [node for node in tree.body if isinstance(node, FUNCTIONS) and is_test_name(node.name)]
    for suite in tree.body:
        if isinstance(suite, ast.ClassDef) and "Test" in " ".join([suite.name, *map(ast.unparse, suite.bases)]):
            tests += [node for node in suite.body if isinstance(node, FUNCTIONS) and node.name.startswith("test")]
    pending: list[ast.AST] = [statement for test in tests if test.name not in used for statement in test.body]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Return) and node.value:
            node.value = ast.copy_location(ast.Call(on_ledger("heed", node), [node.value], []), node)
        elif not isinstance(node, DEFINITIONS):
            pending += ast.iter_child_nodes(node)


def always_raises(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    return any(isinstance(node, ast.Raise) for node in function.body) and not holds(function, ast.Return)


def uncalled_candidates(tree: ast.Module) -> list[str]:
    """The functions to run if nothing calls them: those with two of a test's name, a way to fail, and no user."""
    used = names_in(tree)
    functions = [node for node in tree.body if isinstance(node, FUNCTIONS)]
    checking = {node.name for node in functions if holds(node, (ast.Assert, ast.Raise))}
    while callers := {node.name for node in functions if names_in(node) & checking} - checking:
        checking |= callers
    return [
        node.name
        for node in functions
        if (node.name in checking) + is_test_name(node.name) + (node.name not in used) >= 2
        # No reply could pass it, so it is a helper.
        and (is_test_name(node.name) or not always_raises(node))
        and not node.name.lower().startswith(("setup", "teardown"))
    ]


def only_defines(tree: ast.Module) -> bool:
    """Whether running these tests from top to bottom would try nothing."""
    rest = [node for node in tree.body if not isinstance(node, (*DEFINITIONS, *IMPORTS))]
    if not any(isinstance(node, DEFINITIONS) for node in tree.body):
        return not tree.body
    return all(isinstance(node, (ast.Assign, ast.Expr)) and not holds(node, ast.Call) for node in rest)


def lent_statements(tree: ast.Module, defined: set[str], taken: set[str]) -> list[ast.stmt]:
    """What a block beside the solution adds to it: imports, definitions and new constants, but no example."""
    return [
        node
        for node in tree.body
        if isinstance(node, (*DEFINITIONS, *IMPORTS))
        or (isinstance(node, (ast.Assign, ast.AnnAssign)) and not names_in(node) & (defined | taken))
    ]


def entry_point(reply: ast.Module, tests: ast.Module) -> str | None:
    """The function meant by `check(candidate)`: the last public one that fits the calls and that no other uses."""
    checks = [node for node in tests.body if isinstance(node, FUNCTIONS) and node.name == "check"]
    aliases = {"candidate", *(each.arg for node in checks for each in node.args.args[:1])}
    calls = [node for node in ast.walk(tests) if isinstance(node, ast.Call) and getattr(node.func, "id", "") in aliases]
    functions = [node for node in reply.body if isinstance(node, FUNCTIONS)]
    functions = [node for node in functions if node.name != "main" and not node.name.startswith(("_", "test"))]
    functions = [node for node in functions if not {"demo", "example", "usage"} & {*node.name.split("_")}] or functions
    functions = [node for node in functions if any(fits(node.args, call) for call in calls)] or functions
    helpers = {name for node in functions for name in names_in(node) if name != node.name}
    return next((node.name for node in reversed(functions) if node.name not in helpers), None)


def fits(parameters: ast.arguments, call: ast.Call) -> bool:
    places = len(parameters.posonlyargs + parameters.args)
    if any(isinstance(argument, ast.Starred) for argument in call.args):
        return places > 0 or parameters.vararg is not None
    enough = len(call.args) + len(call.keywords) >= places - len(parameters.defaults)
    return enough and (len(call.args) <= places or parameters.vararg is not None)
