"""Writes an OCI layout whose layers are described in text.

Usage: oci_layout.py DIR LAYER...

A layer is members separated by ";": "d PATH [MODE]", "f PATH [TEXT]", "l PATH TARGET" or
"h PATH TARGET". CONFIG and MANIFEST in the environment are JSON to merge into those documents.
"""
import gzip
import hashlib
import io
import json
import os
import pathlib
import sys
import tarfile

TYPES = {"d": tarfile.DIRTYPE, "f": tarfile.REGTYPE, "l": tarfile.SYMTYPE, "h": tarfile.LNKTYPE}
PREFIX = "application/vnd.oci.image."


def make_tar(description):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as tar:
        for member in filter(None, description.split(";")):
            kind, path, detail = (member.split(maxsplit=2) + [""])[:3]
            info = tarfile.TarInfo(path)
            info.type, info.mtime = TYPES[kind], 1600000000
            content = detail.encode() if kind == "f" else b""
            info.size = len(content)
            if kind == "d":
                info.mode = int(detail or "755", 8)
            elif kind != "f":
                info.linkname = detail
            tar.addfile(info, io.BytesIO(content))
    return output.getvalue()


def name_of(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


def add_blob(folder, media_type, content):
    (folder / "blobs" / name_of(content).replace(":", "/")).write_bytes(content)
    return {"mediaType": PREFIX + media_type, "digest": name_of(content), "size": len(content)}


def add_document(folder, kind, document):
    document.update(json.loads(os.environ.get(kind.upper(), "{}")))
    return add_blob(folder, kind + ".v1+json", json.dumps(document).encode())


def main():
    folder = pathlib.Path(sys.argv[1])
    (folder / "blobs/sha256").mkdir(parents=True, exist_ok=True)
    tars = [make_tar(description) for description in sys.argv[2:]]
    config = add_document(folder, "config", {
        "os": "linux",
        "architecture": "arm64" if os.uname().machine == "aarch64" else "amd64",
        "rootfs": {"type": "layers", "diff_ids": [name_of(tar) for tar in tars]},
    })
    layers = [add_blob(folder, "layer.v1.tar+gzip", gzip.compress(tar, mtime=0)) for tar in tars]
    manifest = add_document(folder, "manifest",
                            {"schemaVersion": 2, "config": config, "layers": layers})
    manifest["annotations"] = {"org.opencontainers.image.ref.name": "latest"}
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [manifest]}))
    (folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')


main()
