"""Accuracy on labelled samples."""

import json

import numpy as np
import pytest

import utcodegen
from tests import needs
from tests.cases.net import Net

SCORES = np.int8([[9, 0, 0], [0, 9, 0], [0, 9, 0], [0, 0, 9], [5, 5, 0]])
TRUTH = [0, 1, 2, 2, 1]
NAMES = [("cat", "dog", "eel")[n] for n in TRUTH]
CONFUSION = [[1, 0, 0], [1, 1, 0], [0, 1, 1]]


def passthrough(folder, *port):
    net = Net()
    return net.save(folder / "m.tflite", [net.input(*port)])


@pytest.fixture
def score(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = passthrough(tmp_path, (1, 3), 0.5, 0)
    return lambda *words: cli("eval", path, "--on", "reference", "--input", *words)


def test_labels_come_from_arrays_columns_files_and_folders(score, tmp_path):
    np.savez("numbers.npz", x=SCORES, y=np.float32(TRUTH)[:, None])
    np.savez("one-hot.npz", x=SCORES, y=np.eye(3)[TRUTH])
    np.savez("names.npz", in0=SCORES, labels=np.array(NAMES, "S"))
    np.savetxt("first.csv", np.c_[TRUTH, SCORES], "%d", ";")
    np.save("x.npy", SCORES)
    np.save("y.npy", TRUTH)
    (tmp_path / "y.txt").write_text("\r\n".join(NAMES), "utf-16")
    for number, (name, row) in enumerate(zip(NAMES, SCORES, strict=True)):
        (tmp_path / "set" / name).mkdir(parents=True, exist_ok=True)
        row.tofile(f"set/{name}/{number}.bin")
    for words in (
        *("numbers.npz", "one-hot.npz", "names.npz", "set"),
        "first.csv --label-column 1 --values codes",
        "x.npy --labels y.npy",
        "x.npy --labels y.txt --classes Cat,Dog,Eel",
    ):
        result = json.loads(score(*words.split(), "--json")[1])
        assert (result["confusion"], result["accuracy"]) == (CONFUSION, 0.6), words
    assert result["interval"] == pytest.approx([0.2307, 0.8824], abs=1e-4)
    text = score("set")[1]
    assert "dog                 1    1    .        2   50.0%      50.0%" in text
    assert "dog/4.bin is dog, but was taken for cat" in text
    assert "alphabetical" in text and "1 sample(s) the best score is tied" in text
    assert json.loads(score("set", "--classes", "dog,cat,eel", "--json")[1])["correct"] == 2


@pytest.mark.parametrize(
    ("labels", "words", "message"),
    [
        ({}, "", "has no labels"),
        ({"y": TRUTH[1:]}, "", "there are 5 samples"),
        ({"y": [1, 2, 3, 3, 2]}, "", '"3" is none of the classes (0 to 2)'),
        ({"y": np.ones((5, 3))}, "", "one-hot"),
        ({"y": list("ababa")}, "", "name 2 classes (a, b), but the model scores 3"),
        ({"y": NAMES}, "--classes cat,dog,cow", '"eel" is none'),
        ({"y": NAMES}, "--classes cat,dog", "3 classes once"),
        ({"y": TRUTH}, "--scores 1", "give 0 to 0"),
    ],
)
def test_labels_that_do_not_fit_exit_2(labels, words, message, score):
    np.savez("a.npz", x=SCORES, **labels)
    status, output, errors = score("a.npz", *words.split())
    assert (status, output, message in errors) == (2, "", True)


def test_a_single_output_is_a_probability_or_a_class(tmp_path):
    def predictions(port, values, **options):
        model = passthrough(tmp_path, *port)
        return utcodegen.evaluate(model, [values], [0, 1, 1], on="reference", **options).predictions

    assert predictions(((1, 1), 1 / 256, -128), [-9, 0, 1]) == (0, 0, 1)
    assert predictions(((1, 1), 1 / 256, -128), [-128, 0, 1], threshold=0.1) == (0, 1, 1)
    assert predictions(((1,), (), 0, "INT32"), [7, 1, 0]) == (7, 1, 0)
    with pytest.raises(utcodegen.InputError, match="not a score for each class"):
        predictions(((2, 2),), np.zeros((3, 2, 2), int))


def test_many_classes_are_listed_with_their_commonest_mistake(cli, tmp_path):
    np.savez(tmp_path / "a.npz", x=np.eye(30, dtype=np.int8), y=[1, *range(1, 30)])
    model = passthrough(tmp_path, (30,))
    lines = cli("eval", model, "--input", tmp_path / "a.npz", "--on", "reference")[1].splitlines()
    assert lines[4].split() == ["1", "0", "(1)", "2", "50.0%", "100.0%"]


@pytest.mark.parametrize("on", ["reference", "host"])
def test_reset_makes_the_samples_independent(on):
    case = needs.shared() / "cases/traps/lstm_fused"
    model, inputs = utcodegen.load(case / "model.tflite"), np.load(case / "golden.npz")["in0"][:3]
    alone = [utcodegen.run(model, [x[None]], on="reference")[0][0] for x in inputs]
    assert np.array_equal(utcodegen.run(model, [inputs], on=on, reset=True)[0], alone)
    assert not np.array_equal(utcodegen.run(model, [inputs], on="reference")[0], alone)
