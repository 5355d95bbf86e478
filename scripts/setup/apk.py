"""Packs an APK: apk.py LIBRARY [MODEL...] APK. The library is stripped, as an app's is."""

import struct
import sys
import zipfile
from pathlib import Path

SYMBOL_TABLE, DYNAMIC_SYMBOLS = 2, 11
LOCAL_HEADER_BYTES = 30


def without_cpp_names(library: bytes) -> bytes:
    """Google's build exports its C++ functions, which an app's does not. No code, offset or build id changes."""
    stripped = bytearray(library)
    (table,), (count,) = struct.unpack_from("<Q", library, 0x28), struct.unpack_from("<H", library, 0x3C)
    headers = [table + 64 * index for index in range(count)]
    sections = [struct.unpack_from("<IIQQQQI", library, header) for header in headers]
    for header, (_, kind, _, _, start, size, names) in zip(headers, sections, strict=True):
        if kind == SYMBOL_TABLE:
            struct.pack_into("<I", stripped, header + 4, 0)
        if kind == DYNAMIC_SYMBOLS:
            for symbol in range(start, start + size, 24):
                name, _, _, section = struct.unpack_from("<IBBH", library, symbol)
                if section != 0 and not library.startswith(b"TfLite", sections[names][4] + name):
                    struct.pack_into("<I", stripped, symbol, 0)
    return bytes(stripped)


def store(apk: zipfile.ZipFile, name: str, data: bytes, alignment: int) -> None:
    """Uncompressed, and aligned by padding in the entry's extra field, as zipalign does."""
    assert apk.fp is not None
    entry = zipfile.ZipInfo(name)
    entry.extra = bytes(-(apk.fp.tell() + LOCAL_HEADER_BYTES + len(name)) % alignment)
    apk.writestr(entry, data)


if __name__ == "__main__":
    library, *models, out = map(Path, sys.argv[1:])
    with zipfile.ZipFile(out, "w") as apk:
        store(apk, "AndroidManifest.xml", b"", 4)
        store(apk, f"lib/arm64-v8a/{library.name}", without_cpp_names(library.read_bytes()), 16384)
        for model in models:
            store(apk, f"assets/{model.name}", model.read_bytes(), 4)
