"""Every format of image and sound that Pillow and soundfile read."""

import subprocess

import numpy as np
import pytest
import soundfile
from PIL import Image

import utcodegen
from tests.cases.net import Net
from tests.samples.user_files import png, saved

Image.init()
LEVELS = np.arange(256, dtype=np.uint8).reshape(16, 16)
TONE = np.sin(np.arange(4000) / 8) / 2
IMAGE_SUFFIXES = {
    name: suffix
    for suffix, name in Image.registered_extensions().items()
    if name in Image.SAVE and name in (*Image.OPEN, "MPO")
    if name not in ("BUFR", "EPS", "GRIB", "HDF5", "ICNS", "WMF")
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "set").mkdir()
    return tmp_path / "set"


@pytest.fixture
def read(tmp_path):
    def read(path, shape=(1, 16, 16, 1), **options):
        net = Net()
        model = net.save(tmp_path / "m.tflite", [net.input(shape, (), 0, "FLOAT32")])
        return utcodegen.read_samples(model, path, utcodegen.Reading(**options))

    return read


@pytest.mark.parametrize(("name", "suffix"), IMAGE_SUFFIXES.items())
def test_an_image_gives_the_pixels_that_pillow_reads(name, suffix, folder, read):
    path = folder / f"a{suffix}"
    mode = {"BLP": "P", "MSP": "1", "XBM": "1", "QOI": "RGB"}.get(name, "L")
    Image.fromarray(LEVELS).convert(mode).save(path, name)
    with Image.open(path) as image:
        want = np.asarray(image.convert("L"))
    (folder / "no_suffix").write_bytes(path.read_bytes())
    assert (
        read(folder, pixels=[(0, 255)]).inputs[0].reshape(2, 16, 16).tolist() == [want.tolist()] * 2
    )


@pytest.mark.parametrize("name", sorted(soundfile.available_formats().keys() - {"RAW"}))
def test_sound_gives_the_frames_that_soundfile_reads(name, folder, read):
    path = folder / f"a.{name.lower()}"
    soundfile.write(path, TONE, 8000, format=name)
    want = soundfile.read(path, dtype="float32")[0][:3000]
    np.testing.assert_allclose(read(folder, (1, 3000)).inputs[0][0, 0], want, atol=1e-6)


def test_sound_is_known_by_its_content(folder, read):
    soundfile.write(folder / "a.aif", TONE, 8000, format="AIFF")
    soundfile.write(folder / "b.sph", TONE, 8000, format="NIST")
    (folder / "notes.snd").write_text("no sound " * 99)
    assert read(folder, (1, 4000)).files == ("a.aif", "b.sph")


@pytest.mark.parametrize(("name", "order"), [("a.png", "<"), ("a.pgm", "<"), ("a.tif", ">")])
def test_16_bit_levels_keep_their_precision(name, order, folder, read):
    levels = (LEVELS.astype(int) * 251 + 3).astype(f"{order}u2")
    Image.fromarray(levels).save(folder / name)
    data = read(folder, (1, 16, 16, 3), pixels=[(0, 65535)])
    np.testing.assert_allclose(data.inputs[0][0, 0], np.dstack([levels] * 3), atol=0.01)


@pytest.mark.parametrize("levels", [np.float32(LEVELS / 7 - 5), np.int32(LEVELS) * 999 - 5])
def test_float_and_32_bit_images_are_plain_numbers(levels, folder, read):
    Image.fromarray(levels).save(folder / "a.tiff")
    np.testing.assert_array_equal(read(folder).inputs[0].reshape(16, 16), levels)
    with pytest.raises(utcodegen.InputError, match="drop --pixels"):
        read(folder, pixels=[(0, 1)])


def test_the_first_frame_is_read_with_a_note(folder, read):
    frames = [Image.fromarray(LEVELS), Image.fromarray(~LEVELS)]
    frames[0].save(folder / "a.gif", save_all=True, append_images=frames[1:])
    data = read(folder, pixels=[(0, 255)])
    assert (data.inputs[0].reshape(16, 16) == LEVELS).all() and "first frame" in data.summary()


def test_a_format_that_is_decoded_byte_by_byte_may_be_large(folder, read):
    pixels = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    if "QOI" not in Image.SAVE:
        pytest.skip("this release of Pillow writes no QOI")
    Image.fromarray(pixels).save(folder / "a.qoi")
    assert (read(folder, (1, 400, 400, 3), pixels=[(0, 255)]).inputs[0] == pixels).all()


@pytest.mark.parametrize("name", ["a.eps", "a.png"])
def test_postscript_starts_no_program(name, folder, read, monkeypatch):
    started = []
    monkeypatch.setattr(subprocess, "Popen", lambda *words, **_: started.append(words))
    (folder / name).write_bytes(saved(Image.fromarray(LEVELS).save, "EPS"))
    with pytest.raises(utcodegen.InputError):
        read(folder / name, pixels=[(0, 1)])
    assert not started


def test_other_files_in_a_folder_are_named_and_left_out(folder, read):
    others = {"a.json": "{}", "labels.csv": "file,label\na.bmp,1\n", "m.h5": "", "x.pdf": "%PDF"}
    for name, text in others.items():
        (folder / name).write_text(text)
    Image.fromarray(LEVELS).save(folder / "a.bmp")
    data = read(folder, pixels=[(0, 1)])
    assert data.files == ("a.bmp",) and f"ignored: {', '.join(others)}" in data.summary()
    with pytest.raises(utcodegen.InputError, match=r"a\.bmp.*--resize"):
        read(folder, (1, 8, 8, 1), pixels=[(0, 1)])
    (folder / "b.webp").write_bytes(png(LEVELS)[:50])
    with pytest.raises(utcodegen.InputError, match=r"b\.webp: it is not a whole image"):
        read(folder, pixels=[(0, 1)])


def test_a_plot_beside_tables_is_left_out(folder, read):
    (folder / "a.csv").write_text("0.5,1,0\n")
    Image.fromarray(LEVELS).save(folder / "plot.gif")
    assert read(folder, (1, 3)).files == ("a.csv",)
