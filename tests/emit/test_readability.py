"""What someone who opens the generated library finds there."""

import re

import pytest

from tests import running
from tests.cases import SWEEPS, sweep, weighted
from tests.cases.net import Net
from tests.needs import ROOT
from utcodegen.emit.runtime import release_tag, runtime_files
from utcodegen.support.assets import RUNTIME

FIRST_SCREEN = 25  # lines


def source(build, ending):
    return build.project.library[f"lib/model/src/model{ending}"]


@pytest.mark.parametrize(
    "options", [{}, {"optimize": "ram"}, {"steps": 3}, {"stream_input": True}], ids="+".join
)
def test_the_source_opens_on_the_first_layer(options, classifier):
    build = running.compiled(classifier, **options)
    top = "\n".join(source(build, ".cpp").splitlines()[:FIRST_SCREEN])
    assert f"{build.plan.program.calls[0].name}.set_inputs(" in top


def test_the_header_spells_the_release_once(classifier):
    assert source(running.compiled(classifier), ".hpp").count(release_tag()) == 1


def test_a_schedule_lists_the_steps_of_the_plan_by_name(classifier):
    build = running.compiled(classifier, optimize="ram", steps=3)
    listed = re.findall(r"{LayerId::(\w+), (\d+), (\d+)}", source(build, "_schedule.hpp"))
    assert listed == [(step.call.name, str(step.begin), str(step.end)) for step in build.plan.steps]


def test_groups_of_layers_with_the_same_steps_share_one_schedule(tmp_path):
    net = Net()
    for _ in range(2):
        x = weighted.conv(net, net.input((1, 12, 12, 2)), 16, style="usual")
        weighted.conv(net, x, 2, style="usual")
    build = running.compiled(net.save(tmp_path / "m.tflite"), optimize="ram")
    assert [len(stage.calls) for stage in build.plan.stages] == [2, 2]
    assert source(build, "_schedule.hpp").count("ut::Step<") == 1
    assert running.check_on_host(build).passed


@pytest.mark.parametrize(
    ("core", "optimize"),
    [("m0plus", "speed"), ("m3", "speed"), ("m4", "ram"), ("m4", "size"), ("m55", "speed")],
)
def test_each_spec_points_to_comments_on_all_its_fields(core, optimize, tmp_path):
    fields = set()
    for name in SWEEPS:
        path = sweep(name, 0).save(tmp_path / "m.tflite")
        build = running.compiled(path, board=f"cortex-{core}", optimize=optimize)
        specs = re.findall(
            r"// (.+) explains? these fields.\n([^}]+)", source(build, "_layers.hpp")
        )
        for files, body in specs:
            fields |= {(files, field) for field in re.findall(r"(\w+) = ", body)}
    assert fields
    assert sorted(each for each in fields if not is_explained(*each)) == []


def is_explained(files, field):
    texts = runtime_files(files.split(" and "), pool_bytes=0).values()
    return any(re.search(rf"(ut_set \.L|//.*\b){field}\b", text) for text in texts)


def test_every_file_that_a_comment_of_the_runtime_names_exists():
    sources = [path for path in RUNTIME.rglob("*") if path.is_file()]
    known = [path.as_posix() for path in (*sources, *ROOT.glob("utcodegen/**/*.py"))]
    missing = [
        (path.name, name)
        for path in sources
        for comment in re.findall(r"//.*", path.read_text())
        for name in re.findall(r"\w[\w/]*\.(?:py|hpp|h|inc)\b", comment)
        if not name.startswith("NAME") and not any(each.endswith(f"/{name}") for each in known)
    ]
    assert missing == []
