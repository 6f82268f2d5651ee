"""A header of numbers is never taken for a sample, and ordinary samples are not refused."""

import numpy as np
import pytest

import utcodegen
from tests.cases.net import Net

RANDOM = np.random.default_rng(0)
HEADERS = {
    "wavelengths": np.arange(400, 1040, 10),
    "from 1": np.arange(1, 65),
    "from 0": np.arange(64),
    "falling": np.linspace(3999.6, 650.2, 40).round(1),
    "uneven": np.sort(RANDOM.uniform(900, 1700, 30)).round(2),
    "seconds": np.arange(-8, 24) / 100,
    "two axes": np.tile(np.arange(400, 720, 10), 2),
    "six bands": np.array([450, 500, 550, 570, 600, 650]),
    "three": np.array([1, 2, 3]),
}
VALUES = {
    "reflectance": lambda shape: RANDOM.random(shape).round(4),
    "counts": lambda shape: RANDOM.integers(0, 4096, shape),
}


@pytest.fixture
def read(tmp_path):
    RANDOM.bit_generator.state = np.random.default_rng(1).bit_generator.state
    models = {}

    def read(rows, width, **options):
        if width not in models:
            net = Net()
            inputs = [net.input((1, width), (), 0, "FLOAT32")]
            models[width] = utcodegen.load(net.save(tmp_path / "m.tflite", inputs))
        (tmp_path / "a.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
        data = utcodegen.read_samples(
            models[width], tmp_path / "a.csv", utcodegen.Reading(**options)
        )
        return data.inputs[0][:, 0].tolist()

    return read


@pytest.mark.parametrize("count", [3, 60])
@pytest.mark.parametrize("values", VALUES)
@pytest.mark.parametrize("name", HEADERS)
def test_a_header_of_numbers_is_asked_about_or_known_by_its_words(name, values, count, read):
    header, width = HEADERS[name].tolist(), len(HEADERS[name])
    rows = VALUES[values]((count, width)).tolist()
    want, labelled = np.float32(rows).tolist(), [[*row, n % 2] for n, row in enumerate(rows)]
    message = rf"line 1 \({header[0]}, {header[1]}, .*--header-rows 1 .*--header-rows 0"
    with pytest.raises(utcodegen.InputError, match=message):
        read([header, *rows], width)
    with pytest.raises(utcodegen.InputError, match=message):
        read([[*header, 0], *labelled], width, label_column=str(width + 1))
    assert read([header, *rows], width, header_rows=1) == want
    assert len(read([header, *rows], width, header_rows=0)) == count + 1
    assert read([[*header, "label"], *labelled], width) == want
    assert read([[*header, "kind"], *labelled], width, label_column="kind") == want
    assert read([["", *header], *([n, *row] for n, row in enumerate(rows))], width) == want


def test_a_header_of_numbers_below_titles_or_names_and_in_joined_files(read):
    header, rows = HEADERS["wavelengths"].tolist(), VALUES["reflectance"]((5, 64)).tolist()
    for above in ["Spectra"], [f"band{n}" for n in range(64)]:
        with pytest.raises(utcodegen.InputError, match=r"line 2 \(400"):
            read([above, header, *rows], 64)
    assert len(read([header, *rows, header, *rows], 64, header_rows=1)) == 10


ORDINARY = {
    "noise": lambda shape: RANDOM.normal(size=shape).round(3),
    "pixels": lambda shape: RANDOM.integers(0, 256, shape),
    "one-hot": lambda shape: np.eye(shape[1], dtype=int)[RANDOM.integers(0, shape[1], shape[0])],
    "sorted": lambda shape: np.sort(RANDOM.random(shape).round(4)),
    "walks": lambda shape: 20 + RANDOM.normal(size=shape).cumsum(axis=1).round(2),
    "scales": lambda shape: (RANDOM.random(shape) * np.geomspace(1, 1e4, shape[1])).round(2),
    "at rest first": lambda shape: RANDOM.normal(size=shape) * (np.arange(shape[0]) > 0)[:, None],
    "ramps": lambda shape: np.arange(5, 5 + shape[0] * shape[1]).reshape(shape),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_samples_are_read_whole(kind, read):
    for width in 1, 2, 3, 4, 6, 9, 16, 64:
        for count in (1, 5, 30) * 5:
            rows = ORDINARY[kind]((count, width))
            assert read(rows.tolist(), width) == np.float32(rows).tolist()


def test_a_class_named_like_a_label_column_is_no_header(read):
    rows = [[0.5, 1, 2, "y"], [3, 0.25, 1, "n"]]
    assert read(rows, 3, label_column="4") == [[0.5, 1, 2], [3, 0.25, 1]]
