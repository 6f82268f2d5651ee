"""Who may import whom. docs/architecture.md gives the reasons."""

import ast

import pytest

from tests.needs import ROOT

EVERYONE = {"assets", "errors", "fixed", "limits", "saving", "text", "version"}
ALLOWED = {
    "fixed": set(),
    "quant": set(),
    "ir": {"quant"},
    "ops": {"reference", "ir", "quant"},
    "frontends": {"passes", "reference", "ops", "ir", "quant"},
    "reference": {"ir"},
    "passes": {"reference", "ops", "ir", "quant"},
    "quantizer": {"passes", "reference", "ops", "ir", "quant"},
    "targets": set(),
    "program": {"ir", "quant"},
    "isa": {"lowering", "program", "targets", "ops", "ir"},
    "lowering": {"targets", "program", "ops", "ir", "quant"},
    "planning": {"program", "quant"},
    "emit": {"program", "targets", "ir"},
    "toolchains": {"targets"},
    "runners": {"toolchains", "targets"},
    "device": {"options", "report", "runners", "toolchains", "targets"},
    "output": {"toolchains"},
    "samples": {"options", "reference", "ops", "ir"},
    "peers": {"options", "samples", "report", "frontends", "reference", "ops", "ir", "toolchains"},
    "report": {"planning", "reference", "program", "ops", "ir", "quant", "targets"},
}


@pytest.mark.parametrize(
    "package", [path.parent.name for path in sorted(ROOT.glob("utcodegen/*/__init__.py"))]
)
def test_a_package_imports_only_what_it_may(package):
    modules = set()
    for path in (ROOT / "utcodegen" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                modules.update(prefix + alias.name for alias in node.names)
    outside = {name.partition(".")[0] for name in modules}
    assert outside.isdisjoint({"tensorflow", "onnxruntime"})
    assert package == "frontends" or outside.isdisjoint({"tflite", "onnx"})
    assert package == "peers" or outside.isdisjoint({"ai_edge_litert", "tflite_micro"})
    if package != "cli":
        inside = {name.split(".")[1] for name in modules if name.startswith("utcodegen.")}
        assert inside <= ALLOWED[package] | EVERYONE | {package}
