"""The folders import each other as docs/architecture.md says."""

import ast
import re
from pathlib import Path

import jaxdx

ROOT, PACKAGE = Path(__file__).parents[1], Path(jaxdx.__file__).parent


def test_imports_point_up_the_table():
    table = re.findall(r"^\| `jaxdx/(\w+)", (ROOT / "docs/architecture.md").read_text("utf-8"), re.MULTILINE)
    rank = {name: index for index, name in enumerate(table)} | {"__main__": len(table)}
    downward = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        assert own in rank or path.parent.name == "jaxdx", f"{own} is not in the table"
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("jaxdx"):
                names = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                downward += [(path.name, name) for name in names if rank.get(name, -1) > rank.get(own, -1)]
    assert downward == []
