"""Listing files on this machine, or behind an fsspec URL, in one way."""

import glob
import os
import re
import stat
import uuid
from collections.abc import Iterable
from typing import Any, NamedTuple

from raven.errors import RavenError
from raven.inputs.remote import file_system, is_url, is_web, shown

_VERSION_DETAIL = re.compile("etag|md5hash|blob_id|last-?modified|mtime|updated|created|crc", re.I)
# Marks the stamp of a remote file whose server reports no version. Each such stamp is unique.
UNVERSIONED = ":unversioned-"


class Entry(NamedTuple):
    name: str  # as the user would write it
    path: str  # resolved, or a URL
    kind: str  # file, folder, stream or broken link
    base: str  # the name without its folders
    size: int = 0
    stamp: str = ""


def look_up(location: str) -> list[Entry]:
    """What a path, a glob or a URL names, in order."""
    location = location.removeprefix("file://")
    if is_url(location):
        with file_system(location) as (system, path):
            system.invalidate_cache()
            is_pattern = "*" in path or "[" in path
            try:
                found = (
                    system.glob(path, detail=True).values() if is_pattern else [system.info(path)]
                )
            except FileNotFoundError as error:
                # fsspec reports any failed web request as a missing file.
                cause = error.__cause__
                if cause and is_web(location) and getattr(cause, "status", None) != 404:
                    raise
                return []
            return sorted(_remote_entry(location, system, details) for details in found)
    location = os.path.expanduser(location)
    names = [location] if os.path.lexists(location) else glob.glob(location, recursive=True)
    if "**" in location:  # its files are matched themselves
        names = [name for name in names if not os.path.isdir(name)] or names
    return [_local_entry(name, os.path.realpath(name)) for name in sorted(names)]


def children(folder: Entry) -> list[Entry]:
    if is_url(folder.path):
        with file_system(folder.path) as (system, path):
            if is_web(folder.path):  # its links give no sizes
                listed = list(map(system.info, system.ls(path + "/", detail=False)))
            else:
                listed = system.ls(path, detail=True)
        entries = [_remote_entry(folder.path, system, details) for details in listed]
        return sorted(entry for entry in entries if entry.name != folder.name)
    prefix = "" if folder.name == "." else folder.name.rstrip("/") + "/"
    with os.scandir(folder.path) as scan:
        paths = {e.name: os.path.realpath(e) if e.is_symlink() else e.path for e in scan}
    return [_local_entry(prefix + name, paths[name]) for name in sorted(paths)]


def beside(file: Entry, names: Iterable[str]) -> list[Entry]:
    """The files of these names in a remote file's folder, found without listing the folder."""
    before, _, after = file.path.rpartition("/" + file.base)
    found = []
    for name in names:
        with file_system(other := f"{before}/{name}{after}") as (system, path):
            try:
                details = system.info(path)
            except (FileNotFoundError, PermissionError) as error:
                # A store that may not be listed also denies that a file is missing.
                if is_web(other) and getattr(error.__cause__, "status", 0) not in range(400, 411):
                    raise
                continue
        if details.get("mimetype") != "text/html":
            found.append(_remote_entry(other, system, details))
    return found


def siblings(location: str) -> list[Entry]:
    """The entries of the folder that holds a file."""
    if not is_url(location):
        folders = look_up(os.path.dirname(location) or ".")
    else:
        url, chained, outer = location.partition("::")
        folders = look_up(url.rpartition("/")[0] + "/" + chained + outer)
    return [entry for folder in folders if folder.kind == "folder" for entry in children(folder)]


def local_stamp(path: str) -> str:
    """A file's stamp as it is now, which is empty if the file is gone."""
    try:
        return _stamp(os.stat(path))
    except OSError:
        return ""


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _local_entry(name: str, path: str) -> Entry:
    if not name.isascii():  # it need not be UTF-8
        name = os.fsencode(name).decode(errors="backslashreplace")
    name = name.replace(os.sep, "/")
    base = name.rpartition("/")[2]
    try:
        status = os.stat(name if path.startswith("/proc/") else path)  # a pipe has no real path
    except OSError:
        return Entry(name, path, "broken link", base)
    if stat.S_ISDIR(status.st_mode):
        return Entry(name, path, "folder", base)
    if not stat.S_ISREG(status.st_mode):
        return Entry(name, name, "stream", base)
    return Entry(name, path, "file", base, status.st_size, _stamp(status))


def _remote_entry(asked: str, system: Any, details: dict[str, Any]) -> Entry:
    first, chained, outer = asked.partition("::")
    url = system.unstrip_protocol(details["name"].rstrip("/"))
    if not is_url(first):  # a cache in front of the file system
        url = f"{first}::{url}"
    elif authority := re.match(r"s?(ftp|sh|mb)://[^/]+", first):  # these leave the host out
        url = authority[0] + details["name"]
    else:
        url += chained + outer
    base = shown(url).partition("://")[2].split("::")[0].rpartition("/")[2]
    is_page = details.get("mimetype") == "text/html"
    if is_page and not details["name"].endswith("/"):
        raise RavenError(
            f"{shown(url)} is a web page. Give the address of the file itself, "
            "or end a folder's address with a slash."
        )
    if details["type"] == "directory" or is_page:
        return Entry(shown(url), url, "folder", base)
    size = details.get("size") or 0
    versions = [str(value) for key, value in details.items() if _VERSION_DETAIL.fullmatch(key)]
    versions = versions or [UNVERSIONED[1:] + uuid.uuid4().hex]
    return Entry(shown(url), url, "file", base, size, ":".join([str(size), *versions]))
