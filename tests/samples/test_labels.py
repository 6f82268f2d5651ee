"""Labels as people save them give the true accuracy, or a message."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import utcodegen
from tests.cases.net import Net
from tests.samples.user_files import npy, saved
from utcodegen.samples import label_texts

TRUTH = [10, 2, 0, 11, 1, 3, 9, 4, 8, 5, 7, 6, 2]
ONE_HOT = np.eye(12, dtype=int)[TRUTH]
CLASSES = [f"{letter} dog" for letter in "zyxwvutsrqpo"]
FILES = [f"img{n}.bin" for n in range(len(TRUTH))]
BY_FILE = list(zip(FILES, TRUTH, strict=True))[::-1]
NUMBERED = ",".join(map(str, range(12)))


def lines(form, rows, header=""):
    return header + "".join(form.format(*np.atleast_1d(row)) + "\n" for row in rows)


def one_hot(header="", first=lambda n: "", cells=("0", "1")):
    rows = (first(n) + ",".join(cells[x] for x in row) for n, row in enumerate(ONE_HOT))
    return header + "\n".join(rows)


@pytest.fixture
def score(cli, tmp_path, monkeypatch):
    """The model and the samples are such that every prediction is right."""
    monkeypatch.chdir(tmp_path)
    net = Net()
    model = net.save(tmp_path / "m.tflite", [net.input((1, 12), 0.5, 0)])
    Path("set").mkdir()
    np.save("x.npy", np.int8(ONE_HOT))
    for name, row in zip(FILES, np.int8(ONE_HOT), strict=True):
        row.tofile(f"set/{name}")

    def score(files, words):
        for name, content in files.items():
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        status, output, errors = cli("eval", model, "--on", "reference", "--json", *words.split())
        return json.loads(output)["accuracy"] if status == 0 else errors

    return score


IN_ORDER = {
    "savetxt": saved(np.savetxt, TRUTH),
    "savetxt with a header": saved(np.savetxt, TRUTH, header="the labels"),
    "savetxt one-hot": saved(np.savetxt, ONE_HOT),
    "one row": ",".join(map(str, TRUTH)),
    "decimal commas": lines("{},0", TRUTH),
    "quoted, with empty cells": lines('"{}";;', TRUTH, "Test set;;\n;;\nDigit;;\n"),
    "a header": lines("{}", TRUTH, "Label\n"),
    "pandas": lines("{},{}", enumerate(TRUTH), ",label\n"),
    "pandas with no name": lines("{},{}", enumerate(TRUTH), ",0\n"),
    "pandas floats with no index": lines("{}.0", TRUTH, "0\n"),
    "pandas after a split": lines("{},{}", ((90 - 7 * n, y) for n, y in enumerate(TRUTH)), ",y\n"),
    "R": lines('"{}",{}', enumerate(TRUTH, 1), '"","x"\n'),
    "an index and no header": lines("{}\t{}", enumerate(TRUTH)),
    "savetxt with an index": saved(np.savetxt, list(enumerate(TRUTH))),
    "more columns": lines("{},{},1", enumerate(TRUTH), "id,class,fold\n"),
    "one-hot": one_hot(),
    "one-hot from pandas": one_hot(f",{NUMBERED}\n", "{},".format),
    "one-hot with numbered columns": one_hot(f"{NUMBERED}\n"),
    "get_dummies": one_hot(",".join(CLASSES) + "\n", cells=("False", "True")),
    "printed arrays": lines('"{}"', map(str, ONE_HOT), "label\n"),
    "printed tensors": lines("tensor({})", TRUTH),
}


@pytest.mark.parametrize("form", IN_ORDER)
def test_labels_in_the_order_of_the_samples(form, score):
    assert score({"y.csv": IN_ORDER[form]}, "--input x.npy --labels y.csv") == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("y.csv", lines("{},{}", BY_FILE, "file,label\n")),
        ("set/y.csv", lines("{},{}", BY_FILE, "filename,digit\nother.bin,3\n")),
        ("y.csv", lines("{1};C:\\data\\SET\\{0}", BY_FILE).encode("utf-16")),
        ("y.csv", lines("{},{}", BY_FILE, ",0\n")),
        ("y.txt", lines("./{} {}", BY_FILE)),
        ("y.csv", lines("{},{}", BY_FILE, "id,label\n").replace(".bin", "")),
        ("y.csv", lines("{},{},{}", ((n, *row) for n, row in enumerate(BY_FILE)), ",path,y\n")),
        ("y.csv", "\n".join(one_hot(first=lambda n: f"{FILES[n]},").split()[::-1])),
        ("y.json", json.dumps(dict(BY_FILE))),
        ("y.json", json.dumps([{"file": file, "label": y} for file, y in BY_FILE])),
        ("y.json", json.dumps({"files": FILES[::-1], "labels": TRUTH[::-1]})),
        ("y.json", json.dumps(TRUTH)),
        ("y.json", json.dumps({"y": ONE_HOT.tolist()})),
        ("y.npy", npy([f"{y:e}" for y in TRUTH])),
        ("y.npy", npy([TRUTH])),
    ],
    ids=lambda _: "",
)
def test_labels_for_the_files_of_a_folder(name, content, score):
    assert score({name: content}, f"--input set --labels {name}") == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines("{},{}", BY_FILE[1:], "file,label\n"), "no row for img12.bin"),
        (lines("{},{}", [*BY_FILE, ("img0.bin", 1)]), "lines 13 and 14 both label img0.bin"),
        (lines("x{},{}", BY_FILE, "file,label\n"), '"ximg12.bin" on line 2 is none of the files'),
        (lines("{}", TRUTH, "0\n"), "14 labels from line 1 (0) on"),
        (lines("{}", TRUTH[1:], "digit\n"), "13 samples, but 12 labels"),
        (lines("{},{}", list(enumerate(TRUTH))[::-1], "id,label\n"), "in another order"),
        (lines("{},1,{}", enumerate(TRUTH), "id,fold,digit\n"), "name one with --label-column"),
        (lines("{}", TRUTH).replace("11", "nan"), 'sample 3 has the label "nan"'),
        (lines("{} 1 1", TRUTH), 'has the labels "10 1 1"'),
        ("1,0\n" * 13, "could be the number 1 or a one-hot row"),
    ],
    ids=lambda _: "",
)
def test_labels_that_could_give_a_false_accuracy_are_refused(content, message, score):
    assert message in score({"y.csv": content}, "--input set --labels y.csv")


def test_a_column_of_the_file_of_labels_may_be_named(score):
    table = lines("{},1,{}", BY_FILE, "file,fold,digit\n")
    assert score({"y.csv": table}, "--input set --labels y.csv --label-column digit") == 1


def test_labels_beside_the_values(score):
    files = {
        "a.csv": saved(np.savetxt, np.c_[ONE_HOT / 2, TRUTH], delimiter=","),
        "a.json": json.dumps({"x": (ONE_HOT / 2).tolist(), "y": list(map(str, ONE_HOT.tolist()))}),
        "a.npz": saved(np.savez, x=ONE_HOT / 2, y=np.array(TRUTH) - 5),
    }
    for words in "a.csv --label-column 13", "a.json", "a.npz":
        assert score(files, f"--input {words}") == 1, words


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.txt", lines("{}", CLASSES)),
        ("c.csv", lines('"{}",', CLASSES, "label,\n")),
        ("c.csv", ",".join(CLASSES)),
        ("c.txt", lines("{} {}", enumerate(CLASSES))),
        ("c.csv", lines("{},x,{}", list(enumerate(CLASSES))[::-1], "index,mid,display_name\n")),
        ("c.csv", lines("{},{},seen", enumerate(CLASSES), "index,name,remark\n")),
        ("c.json", json.dumps(CLASSES)),
        ("c.json", json.dumps({name: CLASSES.index(name) for name in sorted(CLASSES)})),
        ("c.json", json.dumps(dict(enumerate(CLASSES)))),
        ("c.npy", npy(CLASSES)),
    ],
    ids=lambda _: "",
)
def test_files_of_classes(name, content, score):
    files = {name: content, "y.txt": lines("{}", (CLASSES[y] for y in TRUTH))}
    assert score(files, f"--input x.npy --labels y.txt --classes {name}") == 1


def test_classes_that_are_named_by_numbers(score):
    files = {"c.txt": saved(np.savetxt, range(1, 13)), "y.npy": npy(ONE_HOT)}
    files |= {"from1.npy": npy(np.add(TRUTH, 1)), "from0.npy": npy(TRUTH)}
    for labels in "y.npy", "from1.npy":
        assert score(files, f"--input x.npy --classes c.txt --labels {labels}") == 1
    assert '"0" is none of the' in score({}, "--input x.npy --classes c.txt --labels from0.npy")


def test_numbers_within_the_names_of_classes_stay_there(score):
    files = {"c.txt": lines("{} fingers", range(12)), "y.txt": lines("{} fingers", TRUTH)}
    assert score(files, "--input x.npy --labels y.txt --classes c.txt") == 1


def test_one_hot_labels_can_be_stored_and_given_again(tmp_path):
    net = Net()
    model = net.save(tmp_path / "m.tflite", [net.input((1, 12), 0.5, 0)])
    labels = pickle.loads(pickle.dumps(label_texts(ONE_HOT, len(TRUTH))))
    assert utcodegen.evaluate(model, [ONE_HOT], labels, on="reference").labels == tuple(TRUTH)
