"""Other systems, and tools and folders in unusual places."""

import os
import shlex
import shutil

import pytest

from tests import needs, running
from utcodegen.toolchains.compilers import Compiler, host_compiler
from utcodegen.toolchains.process import run_tools
from utcodegen.toolchains.workspace import sources_under

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a shell script as a compiler")


@pytest.mark.parametrize("target", ["x86_64-windows-gnu", "aarch64-macos"])
def test_the_host_build_compiles_for_other_systems(target, classifier, monkeypatch):
    """With no home folder for Zig's cache either, and a TMPDIR that Clang cannot use."""
    monkeypatch.setenv("TMPDIR", "no%where")
    for name in "HOME", "XDG_CACHE_HOME", "LOCALAPPDATA", "ZIG_GLOBAL_CACHE_DIR":
        monkeypatch.delenv(name, raising=False)
    sections = {"arena_section": ".fast", "weights_section": ".slow", "ram_banks": {".ccm": 256}}
    build = running.compiled(classifier, **sections)
    command = [*needs.host_compiler("clang").command, "-target", target, "-O0", *running.STRICT[1:]]
    with build.workspace() as workspace:
        sources = sources_under(workspace.root)
        include = f"-I{build.project.include_folder}"
        run_tools({str(path): [*command, include, "-c", path] for path in sources}, workspace.root)
        assert len([*workspace.root.glob("*.o*")]) == len(sources) == 4


def test_a_compiler_whose_default_is_older_gets_a_standard(classifier):
    """As Apple's is."""
    script = f'exec {shlex.quote(needs.host_compiler("gcc").command[0])} -std=c++98 "$@"'
    build = running.compiled(classifier)
    with build.workspace() as workspace:
        compiler = Compiler("old", (needs.program("sh"), "-c", script, "sh"))
        assert workspace.link(compiler, [workspace.root / "harness.cpp"]).is_file()


@posix_only
@pytest.mark.parametrize(
    ("variable", "flags"), [("é it's #1/c++", ()), ("\"é it's #1/c++\" -DX='a b'", ("-DX=a b",))]
)
def test_cxx_may_be_a_relative_path_with_spaces(variable, flags, tmp_path, monkeypatch):
    (program := tmp_path / "é it's #1/c++").parent.mkdir()
    program.touch(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CXX", variable)
    assert host_compiler().command == (str(program), *flags, "-O2")


@posix_only
def test_a_stand_in_for_a_compiler_is_passed_over(tmp_path, monkeypatch):
    needs.module("ziglang")
    shutil.copy(needs.program("false"), tmp_path / "c++")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CXX", raising=False)
    assert host_compiler().name == "zig cc"
