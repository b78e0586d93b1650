"""One process for each GPU, whether we start them or a launcher such as `accelerate` did."""

import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from logictrack_vllm.reading.model import ModelError

_INTERRUPTED = 130
_GRACE_SECONDS = 10


def are_launched() -> bool:
    return "LOCAL_RANK" in os.environ


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if are_launched() else 1


def is_first() -> bool:
    """That one alone prints, locks and writes."""
    return not are_launched() or int(os.environ.get("RANK", 0)) == 0


@contextmanager
def one_voice() -> Iterator[None]:
    """The others would only repeat the first. An error that leaves the block is still shown."""
    if is_first():
        yield
        return
    nowhere = Path(os.devnull).open("w")  # noqa: SIM115 - log handlers made in the block keep it.
    with redirect_stdout(nowhere), redirect_stderr(nowhere):
        yield


def spread(work: Callable[[], None], processes: int) -> None:
    """Does the work in each of so many new processes. If one fails, all stop and say why once."""
    from torch import multiprocessing

    with TemporaryDirectory(prefix="logictrack-") as meeting:
        # As an argument, it would keep each process waiting for the imports of the one before.
        Path(meeting, "work").write_bytes(pickle.dumps(work))
        group = multiprocessing.spawn(  # type: ignore[attr-defined,no-untyped-call]
            _member, (processes, Path(meeting)), processes, join=False
        )
        try:
            while not group.join(grace_period=_GRACE_SECONDS):
                pass
        except multiprocessing.ProcessExitedException as error:  # type: ignore[attr-defined]
            if error.exit_code == _INTERRUPTED:
                raise KeyboardInterrupt from None
            fault = f"{error}, as may happen when memory runs out"
            raise ValueError(_fault(Path(meeting)) or fault) from None
        except multiprocessing.ProcessRaisedException:  # type: ignore[attr-defined]
            # Those that wait for a process that has failed fail too, and may be seen first.
            if cause := _fault(Path(meeting)):
                raise ValueError(cause) from None
            raise
        finally:
            for process in group.processes:
                process.kill()
                process.join()


def _fault(meeting: Path) -> str | None:
    return next((path.read_text() for path in sorted(meeting.glob("fault-*"))), None)


def _member(rank: int, processes: int, meeting: Path) -> None:
    """They meet in a file and talk on loopback, so two runs never want the same port."""
    from accelerate.utils import check_cuda_p2p_ib_support
    from torch import cuda, distributed

    os.environ.update(dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank)))
    os.environ.update(dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(processes)))
    defaults = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    if cuda.is_available():
        cuda.set_device(rank)
        if not check_cuda_p2p_ib_support():
            defaults |= {"NCCL_P2P_DISABLE": "1", "NCCL_IB_DISABLE": "1"}
    os.environ.update(defaults | dict(os.environ))
    backend = "nccl" if cuda.is_available() else "gloo"
    place = (meeting / "group").as_uri()
    distributed.init_process_group(backend, place, world_size=processes, rank=rank)
    try:
        with one_voice():
            pickle.loads((meeting / "work").read_bytes())()
    except (ModelError, OSError, ValueError) as error:
        (meeting / f"fault-{rank}").write_text(str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    distributed.destroy_process_group()
