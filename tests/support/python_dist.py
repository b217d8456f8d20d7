"""Makes small wheels and sdists for tests.

Usage: python_dist.py FILE [HEADER...] [PATH=TEXT...]
A HEADER, such as 'Requires-Dist: six', goes into the metadata. In TEXT, \\n is a line end, and
@FILE stands for a file's content. A PATH that starts with ! goes into a wheel behind RECORD's back.
"""
import base64
import hashlib
import io
import pathlib
import sys
import tarfile
import zipfile


def metadata_text(name, version, headers):
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *headers]
    return "".join(line + "\n" for line in lines).encode()


def wheel_bytes(file_name, headers=(), files=()):
    name, version, *_, python, abi, platform = file_name[:-len(".whl")].split("-")
    info = f"{name}-{version}.dist-info"
    members = {path: data for path, data in dict(files).items() if path[0] != "!"}
    members[f"{info}/METADATA"] = metadata_text(name, version, headers)
    members[f"{info}/WHEEL"] = (f"Wheel-Version: 1.0\nRoot-Is-Purelib: {platform == 'any'}\n"
                                f"Tag: {python}-{abi}-{platform}\n").encode()
    rows = [f"{info}/RECORD,,\n"]
    for path, data in members.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        quoted = path.replace('"', '""')
        rows.append(f'"{quoted}",sha256={digest},{len(data)}\n')
    members[f"{info}/RECORD"] = "".join(rows).encode()
    members.update({path[1:]: data for path, data in dict(files).items() if path[0] == "!"})

    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for path, data in members.items():
            archive.writestr(zipfile.ZipInfo(path), data)
    return out.getvalue()


def write_sdist(path, headers, files):
    stem = path.name[:-len(".tar.gz")]
    files = {"PKG-INFO": metadata_text(*stem.rsplit("-", 1), headers), **files}
    with tarfile.open(path, "w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(f"{stem}/{name}")
            member.size, member.mtime = len(data), 1600000000
            archive.addfile(member, io.BytesIO(data))


def main(path, *words):
    headers, files = [], {}
    for word in words:
        name, _, text = word.partition("=")
        if ": " in name:
            headers.append(word)
        elif text.startswith("@"):
            files[name] = pathlib.Path(text[1:]).read_bytes()
        else:
            files[name] = text.replace("\\n", "\n").encode()
    path = pathlib.Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".whl":
        path.write_bytes(wheel_bytes(path.name, headers, files))
    else:
        write_sdist(path, headers, files)


if __name__ == "__main__":
    main(*sys.argv[1:])
