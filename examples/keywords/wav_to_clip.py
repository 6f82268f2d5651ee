"""Writes a WAV file as the C++ array that main.cpp listens to."""

import argparse
import textwrap
import wave
from pathlib import Path

import numpy as np

RATE = 16000
MARK = b"// Written by wav_to_clip.py."


def read_samples(path: Path) -> list[int]:
    """Mixed down to one channel, and padded with silence to at least a second."""
    with wave.open(str(path)) as sound:
        rate, bits = sound.getframerate(), 8 * sound.getsampwidth()
        if (rate, bits) != (RATE, 16):
            raise ValueError(f"it has {bits}-bit samples at {rate} Hz")
        frames = np.frombuffer(sound.readframes(sound.getnframes()), "<i2")
        mono = frames.reshape(-1, sound.getnchannels()).mean(axis=1)
    return [round(sample) for sample in mono] + [0] * (RATE - len(mono))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wav", type=Path)
    parser.add_argument("header", type=Path)
    arguments = parser.parse_args()
    try:
        if arguments.header.exists() and not arguments.header.read_bytes().startswith(MARK):
            parser.error(f"{arguments.header} is not from this script; delete it, or name another")
        samples = read_samples(arguments.wav)
        arguments.header.write_text(
            f"{MARK.decode()}\n#pragma once\n\n#include <stdint.h>\n\n"
            f"constexpr int clip_samples = {len(samples)};\n"
            f"const int16_t clip[] = {{\n{textwrap.fill(', '.join(map(str, samples)), 100)}}};\n"
        )
    except OSError as error:
        parser.error(str(error))
    except (EOFError, ValueError, wave.Error) as error:
        reason = str(error) or "it ends too soon"
        parser.error(f"{arguments.wav}: {reason}; save it as 16-bit PCM WAV at {RATE} Hz")


if __name__ == "__main__":
    main()
