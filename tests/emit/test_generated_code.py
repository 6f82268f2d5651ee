"""The emitted library, used as firmware engineers use it."""

import re
import subprocess
from dataclasses import replace

import pytest

import utcodegen
from tests import needs, running
from tests.applications import APPLICATIONS, emit, run_application
from tests.cases import products, reals, simple, sweep, weighted
from tests.cases.net import Net
from tests.running import output_of
from utcodegen.emit import runtime
from utcodegen.runners.unicorn_machine import Machine
from utcodegen.targets import bare_cores
from utcodegen.toolchains.stack import UnboundedStackError, stack_bound
from utcodegen.toolchains.workspace import sources_under
from utcodegen.verification.execution import harness_input

ALLOW_SLOW = "-DUTCODEGEN_ALLOW_SLOW"


@pytest.mark.parametrize(("compiler", "flags"), [("gcc", running.SANITIZE), ("clang", ["-O0"])])
def test_two_releases_share_a_source_file(compiler, flags, tmp_path, monkeypatch):
    first, first_scores = emit(tmp_path, "first")
    for module in runtime, utcodegen.emit.library:
        monkeypatch.setattr(module, "release_tag", lambda: "UT_9_9_9")
    second, second_scores = emit(tmp_path, "my_second", seed=1)
    lines = run_application("two_models.cpp", [first, second], tmp_path, compiler, flags)
    assert lines == [first_scores, second_scores, first_scores, second_scores]


def test_the_utensor_calling_form(tmp_path):
    library, scores = emit(tmp_path, "first")
    lines = run_application("utensor_form.cpp", [library], tmp_path)
    assert lines == [scores, scores, scores, "-2 -2 -3 -1 -1 -1 0"]


def test_plain_c_through_cmake(tmp_path):
    library, scores = emit(tmp_path, "first")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.13)
        project(application C CXX)
        add_subdirectory("{library.as_posix()}")
        add_executable(program "{(APPLICATIONS / "plain.c").as_posix()}")
        target_compile_options(program PRIVATE -std=c99 -pedantic -Wall -Wextra -Werror)
        target_link_libraries(program first)
    """)
    output_of(needs.program("cmake"), "-S", tmp_path, "-B", tmp_path / "b")
    output_of("cmake", "--build", tmp_path / "b")
    assert output_of(tmp_path / "b/program").splitlines() == [scores]


def varied_layers(net, x):
    x = simple.quantize(net, x, 0.02, 3)
    x = weighted.conv(net, x, 8, style="usual", activation=1)
    x = simple.add(net, x, weighted.depthwise(net, x, style="usual"))
    x = simple.pool(net, simple.pad(net, x, [[0, 0], [1, 1], [1, 0], [0, 1]]), "MAX_POOL_2D")
    x = weighted.conv(
        net, weighted.depthwise(net, x, (2, 4), style="usual"), 6, (1, 1), style="usual"
    )
    x = simple.mean(net, simple.pool(net, x, "AVERAGE_POOL_2D", (3, 3), (1, 1), 0), [1, 2])
    simple.softmax(net, weighted.dense(net, x, 5, style="usual", activation=0))


@pytest.fixture
def varied(tmp_path):
    """One integer model that needs nearly every kernel."""
    net = Net(3)
    varied_layers(net, net.input((1, 9, 7, 3), 0.02, 131, "UINT8"))
    return net.save(tmp_path / "varied.tflite")


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("gcc", "-O0"), ("gcc", "-Og"), ("gcc", "-Os -fno-builtin"), ("gcc", "-O3"),
     ("clang", "-O0"), ("clang", "-Os")],
)  # fmt: skip
@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m55"])
def test_results_hold_at_any_optimization(core, compiler, flags, varied):
    build = running.compiled(varied, board=core)
    flags = [*flags.split(), ALLOW_SLOW]  # which Clang needs at -O0
    assert running.check_on_arm(build, compiler=compiler, flags=flags).passed


@pytest.mark.parametrize(("core", "level"), [("cortex-m4", "-Og"), ("cortex-m55", "-O2")])
def test_results_hold_with_the_soft_float_abi(core, level, tmp_path):
    """It turns off the FPU and Helium, under a library that was planned for them."""
    net = Net(3)
    x = weighted.conv(net, net.input((1, 9, 7, 3)), 4, style="usual")
    reals.in_float(net, "float16")
    varied_layers(net, x)
    build = running.compiled(net.save(tmp_path / "m.tflite"), board=core)
    # Appending the flag would leave GCC with the hard-float libgcc.
    soft = replace(build.board.core, gcc_flags=(f"-mcpu={core}", "-mfloat-abi=soft"))
    build = replace(build, board=replace(build.board, core=soft))
    assert running.check_on_arm(build, flags=[level, ALLOW_SLOW]).mismatch is None


def test_gcc_has_no_remark_on_64_bit_tensors(tmp_path):
    """-Werror lets its notes on the calling convention pass."""
    net = Net()
    products.batch_matmul(net, "INT16", ((2,), (2,)), 2, 4, 2)
    x = net.input((2, 3), kind="INT64")
    net.operator("ADD", [x, x], net.like(x), "AddOptions")
    utcodegen.compile(net.save(tmp_path / "m.tflite"), tmp_path / "out", sources_only=True)
    compiler = needs.arm_compiler("gcc", bare_cores()["cortex-m4"].core)
    command = [*compiler.command, "-c", *sources_under(tmp_path / "out/lib")]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("core", bare_cores())
def test_every_core_runs_in_qemu(core, varied):
    needs.program("qemu-system-arm")
    assert running.check_on_arm(running.compiled(varied, board=core), emulator="qemu").passed


def test_a_library_stays_right_on_a_lesser_core(varied):
    build = running.compiled(varied, board="cortex-m4")
    lesser = replace(build, board=bare_cores()["cortex-m0"])
    assert running.check_on_arm(lesser, flags=[ALLOW_SLOW]).passed


def test_an_integer_model_needs_no_floats_heap_or_constructors(varied, tmp_path):
    utcodegen.compile(varied, tmp_path / "out", board="cortex-m0", sources_only=True)
    compiler = needs.arm_compiler("gcc", bare_cores()["cortex-m0"].core)
    for source in sources_under(tmp_path / "out/lib"):
        standard = running.STRICT if source.suffix == ".cpp" else ()
        output_of(*compiler.command, *standard, "-c", source, cwd=tmp_path)
    objects = sorted(tmp_path.glob("*.o"))
    undefined = set(re.findall(r"U (\S+)", output_of(needs.program("arm-none-eabi-nm"), *objects)))
    allowed = r"mem(cpy|set|move)|__aeabi_(u?idiv(mod)?|unwind.*)|__clzsi2"
    allowed += "|varied_ut_.*|_ZN6Varied6invokeEv"
    assert {name for name in undefined if not re.fullmatch(allowed, name)} == set()
    assert not re.search(
        r"\.init_array|\.data\.", output_of("arm-none-eabi-objdump", "-h", *objects)
    )


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m3", "cortex-m4"])
@pytest.mark.parametrize("name", ["branched", "convert", "depthwise"])
def test_the_stack_bound_is_what_a_run_uses(name, core, compiler, tmp_path):
    needs.module("unicorn")
    build = running.compiled(sweep(name, 0).save(tmp_path / "m.tflite"), board=core)
    with build.workspace() as workspace:
        image = running.emulated(build, workspace, compiler).image(trace=False)
    machine = Machine(
        image, build.board, harness_input(build, running.samples_for(build.graph)[:2])
    )
    entry, seen = image.symbols["_ZN5Model6invokeEv"], set()
    machine.on_block(lambda _, at, *__: seen.add((machine.register("SP"), at)))
    machine.run()
    (top,) = (pointer for pointer, at in seen if at == entry - 1)
    used, bound = top - min(seen)[0], stack_bound(image, entry)
    assert used <= bound <= used + 64


def test_recursion_has_no_stack_bound(classifier):
    build = running.compiled(classifier)
    with build.workspace() as workspace:
        harness = build.project.internal["harness.cpp"]
        recursive = 'volatile int n; extern "C" void f() { if (n) f(); n = 1; }\nint main() { f();'
        workspace.write({"harness.cpp": harness.replace("int main() {", recursive)})
        image = running.emulated(build, workspace).image(trace=False)
    with pytest.raises(UnboundedStackError):
        stack_bound(image, image.symbols["f"])
