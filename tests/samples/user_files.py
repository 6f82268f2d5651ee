"""Samples and C arrays in the forms that people save them in."""

import io
import json
import wave

import numpy as np
from PIL import Image

REALS = np.array([[0.5, -1.25, 2.0], [0.25, 1.5, -0.75]])
CODES = [[5, -2, 11], [4, 9, 0]]  # at scale 0.25 and zero point 3
PIXELS = np.random.default_rng(0).integers(0, 256, (2, 5, 3), np.uint8)


def saved(save, *arguments, **keywords):
    file = io.BytesIO()
    save(file, *arguments, **keywords)
    return file.getvalue()


def npy(array):
    return saved(np.save, array)


def png(pixels, **options):
    return saved(Image.fromarray(np.asarray(pixels)).save, "PNG", **options)


def wav(frames, hertz=16000):
    frames, file = np.array(frames, "<i2"), io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((frames[0].size, 2, hertz, 0, "NONE", ""))
        sound.writeframes(frames.tobytes())
    return file.getvalue()


PLAIN = "0.5,-1.25,2\n0.25,1.5,-0.75\n"
SAME_SAMPLES = [
    ("a.npy", npy(REALS), {}),
    ("a.npy", npy(np.asfortranarray(REALS.astype(">f2"))), {}),
    ("a.npy", npy(np.int8(CODES)), {}),
    ("a.npy", npy(np.float32(CODES)), {"values": "codes"}),
    ("a.NPZ", saved(np.savez_compressed, X=REALS, y=[None]), {}),
    ("a.npz", saved(np.savez, t0=REALS, other=[1]), {}),
    ("a.npz", saved(np.savez, REALS), {}),
    ("a.bin", np.int8(CODES).tobytes(), {}),
    ("a.bin", np.float32(REALS).tobytes(), {"values": "real"}),
    ("a.json", json.dumps(REALS.tolist()).encode("utf-16"), {}),
    ("a.json", json.dumps({"in0": CODES, "note": "x"}), {"values": "codes"}),
    ("a.json", json.dumps([{"x": row, "label": "a"} for row in REALS.tolist()]), {}),
    ("a.csv", PLAIN.encode("utf-8-sig"), {}),
    ("a.csv", PLAIN.replace("\n", "\r\n").encode("utf-16"), {}),
    ("a.csv", PLAIN.replace("\n", ",,\r,,\r\r"), {}),
    ("a.csv", PLAIN.replace(",", ";").replace(".", ","), {}),
    ("a.csv", "sep=;\n" + PLAIN.replace(",", " ; ").replace("-", "\u2212"), {}),
    ("a.csv", f"Messung für Jörg, März\n\nx,y,z\n{PLAIN}".encode("cp1252"), {}),
    ("a.csv", '"a\nb",c,d\n"0,5","-1,25","2"\n"0,25","1,5","-0,75"', {}),
    ("a.csv", ",0,1,2\n0,0.5,-1.25,2\n1,0.25,1.5,-0.75\n", {}),
    ("a.csv", "0,1,2\n" + PLAIN, {"header_rows": 1}),
    ("a.csv", "When,a,b,c,Remark\n9:00,.5,-1.25,2\n9:01,.25,1.5,-.75,odd", {}),
    ("a.csv", "T,a,b,c\n900,.5,-1.25,2\n901,.25,1.5,-.75", {"skip_columns": ["t"]}),
    ("a.csv", "a,b,c,LABEL\n.5,-1.25,2,x\n.25,1.5,-.75,\n", {}),
    ("a.csv", "\n".join(map(str, REALS.ravel())), {}),
    ("a.csv", "t,a,b,c,label\ns,g,g,g,-\nx,.5,-1.25,2,p\ny,.25,1.5,-.75,q", {}),
    ("a.json", json.dumps([{"x": [0.5, -1.25, 2]}, {"x": [0.25, 1.5, -0.75], "note": ""}]), {}),
    ("a.tsv", PLAIN.replace(",", "\t").replace(".", ","), {}),
    ("a.txt", saved(np.savetxt, REALS, header="made with 3 sensors"), {}),
]

C_FORMS = {
    "decimal": lambda b: "unsigned char m[] = {" + ",".join(map(str, b)) + ",};",
    "signed": lambda b: "char m[] = {" + ", ".join(map(str, np.frombuffer(b, np.int8))) + "};",
    "braced": lambda b: "std::array<uint8_t, 9> m{{" + ", ".join(f"0X{x:X}u" for x in b) + "}};",
    "octal": lambda b: "char m[] = {" + ",\r\n".join(f"0{x:o} /* }} */" for x in b) + "};",
    "string": lambda b: "char m[] =\n" + "\n".join(f'"\\x{x:02x}" // "' for x in b) + "\n;",
}
