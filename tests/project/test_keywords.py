"""examples/keywords, built and run by the commands in its README."""

import re
import shutil
import subprocess
import sys
import wave

import numpy as np

from tests import needs, running
from tests.manual import blocks


def hiss_and_hum():
    """A second and a quarter of something like a syllable, so that no score is saturated."""
    time, noise = np.arange(20000) / 16000, np.random.default_rng(0).normal(size=20000)
    voice = sum(np.sin(2 * np.pi * n * 130 * time * (1 - 0.1 * time)) / n for n in range(1, 20))
    vowel, hiss = (np.exp(-(((time - middle) / 0.08) ** 2)) for middle in (0.65, 0.85))
    return (4000 * voice * vowel + 300 * np.diff(noise, prepend=0) * hiss + 10 * noise).astype(
        "<i2"
    )


def test_the_keyword_example_scores_a_wav_file_as_tflite_micro_does(tmp_path):
    needs.program("qemu-system-arm")
    folder, sound = (
        shutil.copytree(needs.ROOT / "examples/keywords", tmp_path / "k"),
        hiss_and_hum(),
    )
    real = needs.shared() / "cases/real"
    frontend, speech = real / "audio_preprocessor/model.tflite", real / "micro_speech/model.tflite"
    shutil.copy(frontend, folder / "audio_preprocessor_int8.tflite")
    shutil.copy(speech, folder / "micro_speech_quantized.tflite")
    with wave.open(str(folder / "yes_1000ms.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(sound.tobytes())

    (commands,) = blocks("examples/keywords/README.md", "sh")
    printed = running.output_of(
        "sh", "-ec", f"exec 2>&1\n{commands}", cwd=folder, env=needs.environment(), timeout=600
    )

    frames = [[sound[None, i : i + 480]] for i in range(0, len(sound) - 479, 320)]
    features = np.array(list(running.tflite_micro(frontend, frames, 1)))
    ((scores,),) = running.tflite_micro(speech, [[features[-49:].reshape(1, -1)]], 1)
    assert [int(n) - 128 for n in re.findall(r"(\d+)/256", printed)] == scores.ravel().tolist()
    assert (scores > -128).sum() > 1
    assert f"heard: {('silence', 'unknown', 'yes', 'no')[scores.argmax()]}\n" in printed


def test_the_clip_script_replaces_only_its_own_header(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(hiss_and_hum().tobytes())
    (tmp_path / "mine.hpp").write_text("mine")
    script = [sys.executable, needs.ROOT / "examples/keywords/wav_to_clip.py", "a.wav"]
    runs = (
        subprocess.run([*script, name], cwd=tmp_path) for name in ("b.hpp", "b.hpp", "mine.hpp")
    )
    assert [run.returncode for run in runs] == [0, 0, 2]
    assert (tmp_path / "mine.hpp").read_text() == "mine"
