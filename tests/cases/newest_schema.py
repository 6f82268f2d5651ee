"""Edits .tflite files through LiteRT's own schema, which has fields that `encode` lacks."""

import flatbuffers

from tests import needs
from utcodegen.export.tflite.encode import encode

schema = needs.module("ai_edge_litert.schema_py_generated")


def unpacked(record):
    return schema.ModelT.InitFromPackedBuf(encode(record), 0)


def saved(model, path, builder=None):
    builder = builder or flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    path.write_bytes(builder.Output())
    return path


def table(kind, **fields):
    made = getattr(schema, f"{kind}T")()
    vars(made).update(fields)
    return made


def with_signatures(record, path, **subgraphs):
    model = unpacked(record)
    model.signatureDefs = [
        table("SignatureDef", signatureKey=key, subgraphIndex=number, inputs=[], outputs=[])
        for key, number in subgraphs.items()
    ]
    return saved(model, path)
