"""The %%gputime cell magic."""

from __future__ import annotations

import ast
from typing import Any

DEFAULT_VARIABLE = "gputime_run"


def run_cell(shell: Any, cell: str) -> Any:
    """As IPython would, except that an exception reaches the caller and so fails the cell."""
    source = shell.transform_cell(cell)
    filename = shell.compile.cache(source, shell.execution_count)
    tree = shell.transform_ast(shell.compile.ast_parse(source, filename))
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(shell.compile(tree, filename, "exec"), shell.user_global_ns, shell.user_ns)
    if last is None:
        return None
    expression = shell.compile(ast.Expression(last.value), filename, "eval")
    value = eval(expression, shell.user_global_ns, shell.user_ns)
    return None if source.rstrip().endswith(";") else value


def load_ipython_extension(shell: Any) -> None:
    """Called by `%load_ext gputime`, and by `import gputime` in IPython."""

    def gputime(line: str, cell: str) -> Any:
        """%%gputime [VARIABLE]

        Records the cell and shows its report, also if it fails. The run is kept in VARIABLE, by
        default gputime_run.
        """
        from IPython.core.error import UsageError
        from IPython.display import display

        from ._recorder import record

        variable = line.strip() or DEFAULT_VARIABLE
        if not variable.isidentifier():
            raise UsageError(
                f"%%gputime takes only the name of a variable for the run, not {variable!r}. "
                "For options, use `with gputime.record(...) as run:`."
            )
        run = shell.user_ns[variable] = record()
        try:
            return run_cell(shell, cell)
        finally:
            run.stop()
            display(run)  # type: ignore[no-untyped-call]

    shell.register_magic_function(gputime, "cell")
