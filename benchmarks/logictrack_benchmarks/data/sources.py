"""Finding a published file: under the user's data folder, or with none, at its publisher."""

import glob
import os
import sys
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_cache_path

from logictrack_benchmarks.data.rows import digest
from logictrack_vllm.files import read_text

MIRROR, CACHE = "LOGICTRACK_DATA_MIRROR", "LOGICTRACK_DATA_CACHE"
_GITHUB = "https://raw.githubusercontent.com"

PUBLISHED: dict[str, str] = {
    name: f"{release['repository']}/{release['commit']}/{path}"
    for release in tomllib.loads(read_text(Path(__file__).with_name("published.toml")))["release"]
    for name, path in release["files"].items()
}
"""Each file's address under GitHub or a mirror, by the name that it has in a data folder."""


def find(name: str, data: Path | None) -> Path:
    if paths := find_all(name, data):
        return paths[0]
    raise missing(name, data)


def find_all(name: str, data: Path | None) -> list[Path]:
    """The files whose path ends in `name`, which may hold a `*`."""
    if data is None:
        return [_download(PUBLISHED[each]) for each in PUBLISHED if fnmatchcase(each, name)]
    # Unlike Path.rglob, this follows links to folders and stays out of .git and .venv.
    hits = glob.glob(f"**/{Path(name).name}", root_dir=data, recursive=True)  # noqa: PTH207
    paths = (data / hit for hit in sorted(hits))
    return [path for path in paths if path.absolute().match(name) and path.is_file()]


def missing(name: str, data: Path | None) -> ValueError:
    address = next((PUBLISHED[each] for each in PUBLISHED if fnmatchcase(each, name)), None)
    advice = f" Leave out the folder to download it, or get {_GITHUB}/{quote(address or '')}."
    return ValueError(f"{name} is not under {data}.{advice if address else ''}")


def _download(address: str) -> Path:
    import pooch  # Slow to import.

    host = (os.environ.get(MIRROR) or _GITHUB).rstrip("/")
    cache = Path(os.environ.get(CACHE) or user_cache_path("logictrack") / "data").expanduser()
    # A folder for each host, so that what a mirror sent never passes for the publisher's file.
    url, path = f"{host}/{quote(address)}", cache / digest(host) / address
    if not path.is_file():
        print(f"Downloading {url}", file=sys.stderr)
        pooch.get_logger().setLevel("WARNING")
        try:
            pooch.retrieve(url, known_hash=None, fname=path.name, path=path.parent)
        except (OSError, ValueError) as error:
            raise ValueError(
                f"{url} could not be downloaded: {error}\nWith no network, put the publisher's "
                f"files in a folder and give --data FOLDER, or set {MIRROR} to a mirror."
            ) from error
    return path
