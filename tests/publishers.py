"""A server on loopback that stands in for the data sets' publishers.

`python -m tests.publishers FOLDER COMMAND...` runs a command against it.
"""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import pytest

from logictrack_benchmarks.data.sources import CACHE, MIRROR, PUBLISHED, find_all
from tests.servers import QuietHandler, serving


@contextmanager
def publishers(folder):
    """Serves the files of a data folder at their published addresses, to an empty cache.

    This process and its children download from it. Yields the list of the names asked for.
    """
    names = {f"/{address}": name for name, address in PUBLISHED.items()}
    asked = []

    class Handler(QuietHandler):
        def do_GET(self):
            asked.append(name := names[unquote(self.path)])
            # SARA's test.tsv is not LegalBench's diversity_1/test.tsv.
            longer = (each for each in PUBLISHED if each.endswith(f"/{name}"))
            others = {path for each in longer for path in find_all(each, folder)}
            if not (found := [path for path in find_all(name, folder) if path not in others]):
                return self.send_error(404)
            content = found[0].read_bytes()
            self.send_response(200)
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            return self.wfile.write(content)

    with (
        serving(Handler) as url,
        TemporaryDirectory() as cache,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv(MIRROR, url.removesuffix("/v1"))
        patch.setenv(CACHE, cache)
        yield asked


if __name__ == "__main__":
    with publishers(Path(sys.argv[1])):
        sys.exit(subprocess.run(sys.argv[2:]).returncode)
