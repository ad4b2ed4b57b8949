"""Writes weight files of each format that the runtime reads."""

import json
import struct

import numpy as np

Weights = dict[str, np.ndarray]

GGML_TYPES = {"float32": 0, "float16": 1, "int8": 24, "int32": 26}
IRPA_SPLAT, IRPA_DATA, IRPA_EXTERNAL = 1, 2, 3


def pad(data: bytes, alignment: int) -> bytes:
    return data + bytes(-len(data) % alignment)


def safetensors(weights: Weights, misalign: int = 0) -> bytes:
    header: dict[str, object] = {"__metadata__": {"format": "np"}}
    data = b""
    for name, array in weights.items():
        header[name] = {
            "dtype": f"{array.dtype.kind.upper()}{8 * array.itemsize}",
            "shape": array.shape,
            "data_offsets": [len(data), len(data) + array.nbytes],
        }
        data += array.tobytes()
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8 + misalign)
    return struct.pack("<Q", len(text)) + text + data


def read_safetensors(contents: bytes) -> Weights:
    start = 8 + int.from_bytes(contents[:8], "little")
    weights = {}
    for name, entry in json.loads(contents[8:start]).items():
        if name == "__metadata__":
            continue
        dtype = f"{entry['dtype'][0].lower()}{int(entry['dtype'][1:]) // 8}"
        begin, end = (start + offset for offset in entry["data_offsets"])
        weights[name] = np.frombuffer(contents[begin:end], dtype).reshape(entry["shape"])
    return weights


def gguf(weights: Weights, alignment: int = 128) -> bytes:
    def string(text: str) -> bytes:
        return struct.pack("<Q", len(text.encode())) + text.encode()

    header = b"GGUF" + struct.pack("<IQQ", 3, len(weights), 2)
    header += string("tokens") + struct.pack("<IIQ", 9, 8, 2) + string("a") + string("bc")
    header += string("general.alignment") + struct.pack("<II", 4, alignment)
    data = b""
    for name, array in weights.items():
        header += string(name) + struct.pack(f"<I{array.ndim}Q", array.ndim, *array.shape[::-1])
        header += struct.pack("<IQ", GGML_TYPES[array.dtype.name], len(data))
        data = pad(data, alignment) + pad(array.tobytes(), alignment)
    return pad(header, alignment) + data


def irpa(weights: Weights, external: str | None = None, chained: bytes = b"") -> bytes:
    """Uniform arrays become splats. With `external`, the others start that file."""
    table = names = storage = b""
    for name, array in weights.items():
        place = struct.pack("<QQ", len(names), len(name.encode()))
        names += name.encode()
        if (array == array.flat[0]).all():
            kind = IRPA_SPLAT
            contents = struct.pack("<Q16sB", array.nbytes, array.flat[0].tobytes(), array.itemsize)
        elif external:
            kind = IRPA_EXTERNAL
            contents = struct.pack("<4Q", len(names), len(external), 0, array.nbytes)
            names += external.encode()
        else:
            kind, contents = IRPA_DATA, struct.pack("<QQ", len(storage), array.nbytes)
            storage += pad(array.tobytes(), 64)
        entry = struct.pack("<QIQ", 60 + len(contents), kind, 0) + place + bytes(24) + contents
        table += pad(entry, 16)
    names = pad(names, 16)
    ranges, offset = b"", 96
    for section in [table, names, storage]:
        ranges += struct.pack("<QQ", offset, len(section))
        offset += len(section)
    header = b"IRPA" + struct.pack("<HH4Q", 0, 0, 88, offset if chained else 0, 0, len(weights))
    return pad(header + ranges, 16) + table + names + storage + chained
