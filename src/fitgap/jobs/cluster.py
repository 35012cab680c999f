"""Hand jobs to an existing Ray cluster. Ray schedules them, and runs again any that it loses."""

import logging
import socket
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

import cloudpickle

from fitgap.errors import InputError
from fitgap.jobs import inputs
from fitgap.jobs.parcels import Parcel, imported_files
from fitgap.jobs.store import version
from fitgap.pictures.cache import Cache

_PATIENCE = 4  # seconds
_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"  # Ray's ports speak gRPC
_SETTINGS = b"\x04"  # the kind of frame that such a port answers with


class Cluster(Executor):
    """`files` go to every job, with the user's imported modules. With `on_gpus`, each gets one."""

    def __init__(self, ray: Any) -> None:
        self._ray, self.files = ray, list[str]()
        self._task = ray.remote(max_calls=0, max_retries=5)(_on_a_node)
        self._stored: dict[object, tuple[object, Any]] = {}
        self._running: dict[Any, Future[Any]] = {}
        resources = ray.cluster_resources()
        self.cpus, self.gpus = (int(resources.get(kind, 0)) for kind in ("CPU", "GPU"))
        self.on_gpus = bool(self.gpus)
        if not self.cpus:
            raise InputError("The Ray cluster has no CPU to run jobs on. Start a worker node.")

    @property
    def lanes(self) -> int:
        return self.gpus if self.on_gpus else self.cpus

    def shared(self, value: object) -> Any:
        """Its place in the object store, where it is put once."""
        return self._once(id(value), lambda: value)

    def _once(self, key: object, make: Callable[[], object]) -> Any:
        if key not in self._stored:
            self._stored[key] = (value := make()), self._ray.put(value)
        return self._stored[key][1]

    def submit(  # type: ignore[override]
        self,
        function: Callable[..., Any],
        /,
        *arguments: object,
        shared: Sequence[Any] = (),
        files: Iterable[str] = (),
    ) -> Future[Any]:
        """Calls `function(*shared, *arguments)`. The function and all it holds go once."""
        own = frozenset(inputs.stamps(files).items())
        parcel = self._once(own, lambda: Parcel.of([*self.files, *dict(own), *imported_files()]))
        packed = self._once(function, lambda: _packed(function))
        task = self._task.options(num_cpus=1, num_gpus=int(self.on_gpus))
        ref = task.remote(version(), parcel, packed, _packed(arguments), *shared)
        outcome = self._running[ref] = Future[Any]()

        def settle(done: Future[bytes]) -> None:
            if self._running.pop(ref, None) is None:  # it was cancelled
                return
            try:
                error, value = cloudpickle.loads(done.result())
            except Exception as failure:
                error = _lost(failure)
            outcome.set_exception(error) if error else outcome.set_result(value)

        ref.future().add_done_callback(settle)
        return outcome

    def cancel(self) -> None:
        """Ray may take long to answer, so whoever waits is told at once."""
        for ref in list(self._running):
            if outcome := self._running.pop(ref, None):
                outcome.set_exception(ClusterError("The job on Ray was cancelled."))
                self._ray.cancel(ref, force=True)


class ClusterError(InputError):
    """The fault is the cluster's, not a training's."""


@contextmanager
def connected(address: str | None) -> Iterator[Cluster | None]:
    """A connection that this process already has is used, and left open."""
    if address is None:
        yield None
        return
    if not (isinstance(address, str) and address):
        raise InputError(
            f"Give Ray's address as HOST:PORT, ray://HOST:PORT or auto, not {address!r}."
        )
    if find_spec("ray") is None:
        raise InputError('--ray needs Ray. Install it with: pip install "ray[client]"')
    import ray

    if is_new := not ray.is_initialized():
        _connect(ray, address)
    # On disk, a cache of pixels is only a path, which another machine could not follow.
    ray.util.register_serializer(Cache, serializer=Cache.whole, deserializer=Cache.holding)
    try:
        cluster = Cluster(ray)
        try:
            yield cluster
        finally:
            cluster.cancel()
    finally:
        if is_new:
            ray.shutdown()


def _connect(ray: Any, address: str) -> None:
    if address != "auto":
        _check_reachable(address)
    try:
        with warnings.catch_warnings(action="ignore"):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:300]
        raise InputError(
            f"Cannot join Ray at {address}: {cause} From outside the cluster, use ray://HOST:10001."
        ) from error


def _check_reachable(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        place = parts.hostname, parts.port or (10001 if parts.scheme else 6379)
        with socket.create_connection(place, _PATIENCE) as connection:
            connection.sendall(_GREETING)
            problem = None if connection.recv(9)[3:4] == _SETTINGS else "something else answers"
    except (OSError, ValueError) as error:
        problem = getattr(error, "strerror", None) or str(error)
    if problem:
        raise InputError(
            f"There is no Ray cluster at {address} ({problem}). Give the address that "
            "`ray start --head` printed."
        )


def _lost(failure: Exception) -> InputError:
    if type(failure).__name__ in ("WorkerCrashedError", "OutOfMemoryError"):
        return InputError("Its Ray worker died at every try. It may have run out of memory.")
    cause = (str(failure).strip() or type(failure).__name__).splitlines()[-1][:300]
    hint = " Every node needs fitgap." * ("No module named" in str(failure))
    return ClusterError(f"Ray could not run a job: {cause}{hint}")


def _packed(value: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:  # a user's code may hold a lock or an open file
        raise ClusterError(f"Your code cannot be sent to Ray: {error}.") from error


def _on_a_node(
    sent_by: str, parcel: Parcel, function: bytes, arguments: bytes, *shared: Any
) -> bytes:
    """The error or the result. Code is unpickled only once the user's modules can be found."""
    with parcel.opened():
        try:
            if sent_by != version():
                raise ClusterError(
                    f"{socket.gethostname()} has another fitgap. Install this one there."
                )
            return _packed(
                (None, cloudpickle.loads(function)(*shared, *cloudpickle.loads(arguments)))
            )
        except Exception as error:
            is_ours = isinstance(error, InputError)
            return _packed(
                (error if is_ours else InputError(f"{type(error).__name__}: {error}"), None)
            )
