"""Files of samples, as people save them."""

import json
import struct
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
import soundfile
from PIL import Image

import utcodegen
from tests.cases.net import Net
from tests.samples.user_files import CODES, PIXELS, PLAIN, REALS, SAME_SAMPLES, npy, png, saved, wav
from utcodegen import InputError, Reading


@pytest.fixture
def model(tmp_path):
    """One that gives its inputs back."""

    def make(*ports):
        net = Net()
        inputs = [net.input(*port) for port in ports or [((1, 3), 0.25, 3)]]
        return utcodegen.load(net.save(tmp_path / "m.tflite", inputs))

    return make


@pytest.fixture
def read(model, tmp_path):
    def read(name, content, *ports, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return utcodegen.read_samples(model(*ports), path, Reading(**options))

    return read


def rows(data, index=0):
    return data.inputs[index].reshape(data.count, -1).tolist()


def _without_palette():
    content = saved(Image.new("P", (3, 1)).save, "PNG")
    return content[: content.index(b"PLTE") - 4] + content[content.index(b"IDAT") - 4 :]


@pytest.mark.parametrize(("name", "content", "options"), SAME_SAMPLES, ids=lambda _: "")
def test_every_form_gives_the_same_codes(name, content, options, read):
    data = read(name, content, **options)
    assert (rows(data), data.inputs[0].dtype, data.inputs[0].shape) == (CODES, np.int8, (2, 1, 3))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "1,2,3", "add --values codes or --values real, or --pixels"),
        ("a.npy", npy(np.int64(CODES)), "could be int8 codes or real values"),
        ("a.npy", npy(np.float32(CODES)), "could be int8 codes or real values"),
        ("a.npy", npy(np.uint8([0, 9, 200])), "outside both"),
        ("a.npy", npy([0.5, np.nan, 1]), "NaN"),
        ("a.npy", npy(np.uint32([0, 0x7F800001, 0]).view("f4")), "NaN"),  # a signalling one
        ("a.npy", npy(["a", "b", "c"]), "holds <U1"),
        ("a.npy", npy(np.array([1, 2, 3], object)), r"Python objects.*astype"),
        ("a.npy", npy(np.zeros(3, "i1,i1")), "save plain arrays"),
        ("a.npy", npy(["a", "b", "c"])[:-1] + b"\xff", "not a whole"),
        ("a.npy", npy(REALS)[:-1], "not a whole"),
        ("a.npz", saved(np.savez, a=REALS, b=REALS), r"no array in0 \(it holds a, b\)"),
        ("a.bin", np.float32(REALS).tobytes(), "could be float32"),
        ("a.bin", b"1234", "4 bytes are no whole number of samples of 3 int8"),
        ("a.csv", "", "is empty"),
        ("a.csv", "a,b,c", "no row of numbers"),
        ("a.csv", "0,1,2\n" + PLAIN, "--header-rows 1"),
        ("a.csv", PLAIN + "1,,3", "line 3, column 2 is empty"),
        ("a.csv", "1,n/a,3\n" + PLAIN, 'line 1, column 2 is "n/a"'),
        ("a.csv", PLAIN + "1,1_0,nan", 'column 2 is "1_0"'),
        ("a.csv", PLAIN + "#DIV/0!,2,3", 'line 3, column 1 is "#DIV/0!"'),
        ("a.csv", PLAIN + "1,2,3,4", "line 3 has 4 cells"),
        ("a.csv", "t,a,b,c\n1,2,3,4", r"4 column\(s\) of values \(t, a, b, c\)"),
        ("a.csv", "1.234;0,5;1", "may group thousands"),
        ("a.csv", '"1,234",2,3', "1,234 on line 1 may group thousands"),
        ("a.csv", "0.5\n1.5", "takes 3 rows"),
        ("a.csv", "t,a,b,c\nx,,2,3\ny,1,2,3\nz,1,2,3", "line 2, column 2 is empty"),
        ("a.csv", "t,a,b,c\n7,NaN,2,3\n8,1,2,3\n9,1,2,3", r"4 column\(s\)"),
        ("a.csv", "t,a,b,c\nx,.5,2,3\ny,1,2,3\nTotal,1.5,4,6", 'line 4 is a row of "Total"'),
        ("a.json", '[{"x": [1, 2, 3]}, {"y": 1}]', 'sample 1 has no "x"'),
        ("a.json", "[1, 2, 3]\n[4, 5, 6]", "in one list"),
        ("a.json", "[[1, 2, 3], [1]]", "equal length"),
        ("a.json", "[1, null, 3]", r"in0\[1\] is null"),
        ("a.json", "[1, 2,", "line 1, column 7"),
        ("a.json", "[" * 10**5, "nests too deeply"),
        ("a.png", b"GIF89a", "not a whole image"),
        ("a.png", _without_palette(), "not a whole image"),
        ("a.wav", b"ID3", "not a whole file of sound"),
        ("a.xlsx", b"PK", "format is not known"),
    ],
    ids=lambda _: "",
)
def test_what_is_unclear_is_refused_with_its_cause(name, content, message, read):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_a_long_file_gives_what_its_rows_give_and_names_its_lines(read):
    text = "a;b;c;label\n" + "0,5;-1,25;2;x\r\n0,25;1,5;-0,75;y\r\n" * 3000
    data = read("a.csv", text + "# again\n" + text, labelled=True)
    assert (rows(data), data.labels) == (CODES * 6000, ("x", "y") * 6000)
    for last, message in ("1;nan;3;x", "line 6002, column 2"), ("1.234;2;3;x", "on line 6002"):
        with pytest.raises(InputError, match=message):
            read("a.csv", text + last)


def test_what_may_mean_something_else_is_asked_about(read, model, tmp_path):
    real = (1, 2, 5, 3), (), 0, "FLOAT32"
    with pytest.raises(InputError, match="--pixels 0 1, or else add --values real"):
        read("a.npy", npy(PIXELS), real)
    assert (read("a.npy", npy(PIXELS), real, values="real").inputs[0] == PIXELS).all()
    with pytest.raises(InputError, match="transpose the axes"):
        read("a.npy", npy(PIXELS.T), real)
    with pytest.raises(InputError, match="not CSV, so drop --label-column"):
        read("a.npy", npy(REALS), label_column="1")
    for name in "2", "10":
        read(f"set/{name}/a.csv", "a,b,c\n" + PLAIN)
    data = utcodegen.read_samples(model(), tmp_path / "set", Reading(labelled=True))
    assert "top folders: 10, 2\n  Keras and torchvision" in data.summary()
    read("set/2/b.csv", "C,B,A\n" + PLAIN)
    with pytest.raises(InputError, match="are c, b, a, but an earlier file's are a, b, c"):
        utcodegen.read_samples(model(), tmp_path / "set")


def test_values_that_equal_a_numbered_header_are_kept(read):
    data = read("a.csv", "0,1,2\n5,5,5\n0,1,2", header_rows=1, values="codes")
    assert rows(data) == [[5, 5, 5], [0, 1, 2]]


def test_real_values_round_away_from_zero_and_clipping_is_counted(read):
    data = read("a.csv", "0.125,-0.125,0.124\n1e999,-40,31")
    assert rows(data) == [[4, 2, 3], [127, -128, 127]]
    assert "2 of 6 lie outside -32.75 to 31" in data.notes[-1]
    assert data.notes[-1].endswith("scaled as in training")
    assert rows(read("a.npy", npy(np.int8([1, 2, 3])), values="real")) == [[7, 11, 15]]
    assert rows(read("a.csv", "0,255,9", ((3,), 1, -128))) == [[-128, 127, -119]]
    with pytest.raises(InputError, match="not int8 values; use --values real"):
        read("a.csv", PLAIN, values="codes")


def test_a_float_input_takes_the_codes_that_it_is_first_quantized_to(tmp_path):
    net = Net()
    net.operator("QUANTIZE", [net.input((3,), kind="FLOAT32")], net.tensor((3,), 0.25, 3))
    path, file = net.save(tmp_path / "q.tflite"), tmp_path / "a.npy"
    np.save(file, np.int8(CODES))
    assert rows(utcodegen.read_samples(path, file, Reading(values="codes"))) == REALS.tolist()
    with pytest.raises(InputError, match="could be int8 codes"):
        utcodegen.read_samples(path, file)


def test_several_inputs_follow_one_another(read):
    ports = ((2,), 0.5, 0), ((), (), 0, "INT32")
    for data in (
        read("a.csv", "0.5,1,70000", *ports),
        read("a.bin", struct.pack("<bbi", 1, 2, 70000), *ports),
    ):
        assert (rows(data), rows(data, 1)) == ([[1, 2]], [[70000]])
    with pytest.raises(InputError, match="has 2 inputs"):
        read("a.npy", npy([0.5, 1]), *ports)


def test_rows_of_a_time_series_are_grouped(read):
    text = "x,y,z,class\n" + "".join(f"{n}.5,0,1,{'ab'[n // 2]}\n" for n in range(4))
    data = read("a.csv", text, ((1, 2, 3), 0.5, 0), labelled=True)
    assert (rows(data), data.labels) == ([[1, 0, 2, 3, 0, 2], [5, 0, 2, 7, 0, 2]], ("a", "b"))
    with pytest.raises(InputError, match="rows of sample 0 differ"):
        read("a.csv", text, ((1, 4, 3), 0.5, 0), labelled=True)


PICTURE = (1, 2, 5, 3), 1 / 255, -128


def test_pixels_are_mapped_as_told(read):
    with pytest.raises(InputError, match=r"spans 0 to 1.*--pixels 0 1"):
        read("a.png", png(PIXELS), PICTURE)
    for name, content, options in (
        ("a.png", png(PIXELS), {"pixels": [(0, 1)]}),
        ("a.png", png(PIXELS), {"values": "codes"}),
        ("a.bin", PIXELS.tobytes(), {"pixels": [(0, 1)]}),
    ):
        assert (read(name, content, PICTURE, **options).inputs[0] == PIXELS - 128.0).all()
    assert (read("a.png", png(PIXELS), ((30,), (), 0, "UINT8")).inputs[0] == PIXELS.ravel()).all()
    ranges, want = [(0, 255), (-1, 1), (1, 0)], PIXELS * [1, 2 / 255, -1 / 255] + [0, -1, 1]
    for laid_out in want, want.transpose(2, 0, 1):
        data = read("a.png", png(PIXELS), ((1, *laid_out.shape), (), 0, "FLOAT32"), pixels=ranges)
        np.testing.assert_allclose(data.inputs[0][0, 0], laid_out, atol=1e-6)


def test_images_are_made_to_suit_the_input(read):
    def grey(content, name="a.png", **options):
        return rows(read(name, content, ((1, 2, 2, 1), (), 0, "UINT8"), **options))[0]

    levels, turned = np.uint8([[0, 50], [100, 255]]), Image.Exif()
    turned[0x112] = 6  # shown a quarter turn clockwise
    assert grey(png(levels, exif=turned)) == [100, 0, 255, 50]
    assert grey(png(levels.astype(np.uint16) * 257)) == [0, 50, 100, 255]
    assert grey(png(np.dstack([levels * 0] * 3 + [levels]))) == [255, 205, 155, 0]
    assert grey(png(np.full((2, 2, 3), [255, 0, 0], np.uint8))) == [76] * 4
    assert grey(saved(Image.new("L", (2, 2), 90).save, "JPEG"), "a.JPG") == [90] * 4
    wide = png(np.uint8([[0, 0, 200, 200, 0, 0]] * 2))
    assert grey(wide, resize="crop") == [200] * 4
    assert max(grey(wide, resize="stretch")) < 100
    with pytest.raises(InputError, match=r"6 wide and 2 high.*--resize"):
        grey(wide)


def test_sound_is_cut_into_samples(read):
    pcm, plain = [1, -2, 32767, -32768, 5, 6, 7], ((1, 3), (), 0, "INT16")
    assert rows(read("a.wav", wav(pcm), plain)) == [pcm[:3], pcm[3:6]]
    assert rows(read("a.wav", wav([[2, 4], [0, -8]]), plain)) == [[3, -4, 0]]
    assert rows(read("a.wav", wav([[2, 4], [0, -8]]), ((2, 2), (), 0, "INT16"))) == [[2, 4, 0, -8]]
    floats = saved(soundfile.write, [0.5, -0.25, 0], 8000, "FLOAT", format="WAV")
    assert rows(read("a.wav", floats, ((3,), (), 0, "FLOAT32"))) == [[0.5, -0.25, 0]]
    assert rows(read("a.wav", floats, values="real")) == [[5, 2, 3]]
    assert rows(read("a.wav", floats, values="codes")) == [[64, -32, 0]]
    for ports, message in ((), "--values real if"), ([((1, 49, 10),)], "not a waveform"):
        with pytest.raises(InputError, match=message):
            read("a.wav", floats, *ports)


def test_a_folder_is_read_in_natural_order_and_as_one_kind(model, tmp_path):
    folder = tmp_path / "é set"
    files = {"b/10.csv": "1,1,1", "b/2.csv": "0.5,0,0", "a/deep/1.csv": "2,2,2\n3,3,3"}
    for name, text in (files | {".git/x.csv": "", "b/._2.csv": "", "README.md": ""}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "b/loop").symlink_to(folder)
    data = utcodegen.read_samples(model(), folder, Reading(labelled=True))
    assert data.files == ("a/deep/1.csv", "a/deep/1.csv", "b/2.csv", "b/10.csv")
    assert (data.labels, [row[0] for row in rows(data)]) == (tuple("aabb"), [11, 15, 5, 7])
    assert "ignored: README.md" in data.summary()
    np.save(folder / "b/3.npy", np.int8(CODES))
    with pytest.raises(InputError, match=r"holds int8, but 1\.csv holds text"):
        utcodegen.read_samples(model(), folder)


def _header(shape):
    fields = {"descr": "|i1", "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, fields)


def _zip_bomb(file):
    archive = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("in0.npy", "w") as member:
        member.write(_header((100 * 2**20, 3)))
        for _ in range(300):
            member.write(bytes(2**20))


def _jpeg_with(scans):
    content = saved(Image.fromarray(PIXELS).save, "JPEG", progressive=True)
    return content[:-2] + content[content.rindex(b"\xff\xda") : -2] * scans + content[-2:]


def _png_bomb(width, height):
    content = bytearray(png(PIXELS))
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.npz", lambda: saved(_zip_bomb), "1,048,576 samples"),
        ("a.npz", lambda: b"PK\x01\x02" * 10**5, "65,536 arrays"),
        ("a.npy", lambda: _header((2**62, 3)), "not a whole"),
        ("a.bin", lambda: b"\x7f" * 3 * (2**20 + 1), "1,048,576 samples"),
        ("a.png", lambda: _png_bomb(9000, 9000), "51,000,000 pixels"),
        ("a.png", lambda: _png_bomb(1, 10**7), "65,536 a side"),
        ("a.jpg", lambda: _jpeg_with(scans=100), "not a whole"),
        ("a.jpg", lambda: b"\xff\xd8" + b"\xff" * 2**18 + _jpeg_with(scans=0)[2:], "not a whole"),
        ("a.csv", lambda: b'1,2,"3"\n' * (2**20 + 2), "1,048,576 samples"),
        ("a.json", lambda: b"[" + b"[]," * 2**22 + b"[]]", "brackets"),
        ("a.csv", lambda: b"10," * 2**22, "row is too long"),
    ],
)
def test_a_hostile_file_is_refused_in_little_memory(name, make, message, model, tmp_path):
    loaded, path = model(), tmp_path / name
    path.write_bytes(make())
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            utcodegen.read_samples(loaded, path)
        assert tracemalloc.get_traced_memory()[1] < 2**26
    finally:
        tracemalloc.stop()


def test_the_command_says_how_it_read_and_keeps_json_clean(model, cli, tmp_path):
    path = model()._path
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("0,255,51")
    words = "run", path, "--input", tmp_path / "in", "--on", "reference", "--pixels", -1, 1
    status, output, errors = cli(*words, "--json")
    assert (status, json.loads(output)) == (0, {"out0": [[[-1, 7, 1]]], "files": ["a.csv"]})
    assert "pixels that stand for -1 to 1, and quantized with scale 0.25" in errors
    assert cli(*words)[1] == "a.csv out0: -1 7 1\n"
    assert cli(*words, "--values", "codes")[0] == cli("verify", path, "--values", "real")[0] == 2
