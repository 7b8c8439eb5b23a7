"""Remakes the compiled SQL that is shipped, if it is stale: `python -m tools.compiled_sql`."""

import zipfile

from surfcast.archive.installer.compiled import PACKAGED, compile_sql, pack, unpack

if __name__ == "__main__" and not unpack(PACKAGED):
    pack(compile_sql(), PACKAGED, zipfile.ZIP_LZMA)
