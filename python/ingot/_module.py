"""Loads modules and calls their functions."""

import operator
import os
import pickle
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ingot import _runtime
from ingot._arrays import dtype_of
from ingot._errors import InvalidArgumentError, translate_file_errors

FilePath = str | os.PathLike[str]
OneDevice = str | _runtime.OpenDevice
DeviceChoice = OneDevice | Mapping[str, OneDevice] | None
Files = FilePath | Sequence[FilePath]
Parameters = Files | Mapping[str, Files] | None


@dataclass(frozen=True)
class Device:
    """A device of this machine, and the target to compile for it."""

    uri: str
    description: str
    target: str


@dataclass(frozen=True)
class TensorSpec:
    """An input or an output. A dynamic dimension is its name, or None if it has none."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str | None, ...]


def check_count(name: str, count: int | None) -> int:
    """The runtime takes zero for its default."""
    if count is not None and not 1 <= count < 2**32:
        raise InvalidArgumentError(f"{name} is {count}, but must be a positive count")
    return count or 0


def list_files(parameters: Parameters) -> list[tuple[bytes, bytes]]:
    """The scope and the absolute path of each file, which may be opened after a chdir."""
    scopes = parameters if isinstance(parameters, Mapping) else {"": parameters or ()}
    return [
        (scope.encode(), os.fsencode(Path(os.fsdecode(path)).absolute()))
        for scope, files in scopes.items()
        for path in ([files] if isinstance(files, str | bytes | os.PathLike) else files)
    ]


class Program:
    """A module's kernels and weights, which go to their devices when they are first needed."""

    def __init__(
        self,
        module: _runtime.Module,
        device: DeviceChoice,
        threads: int | None,
        parameters: Parameters,
        mpi: bool = False,
        map_files: bool = False,
    ) -> None:
        names = module.devices()
        if isinstance(device, str | _runtime.OpenDevice):
            device = dict.fromkeys(names[:1], device)
        chosen = dict(device or {})
        if unknown := [name for name in chosen if name not in names]:
            raise InvalidArgumentError(f"the module has no device {unknown[0]!r}; it has {names}")
        self.module = module
        self.uris = [
            uri.encode() if isinstance(uri, str) else uri for uri in map(chosen.get, names)
        ]
        self.threads = check_count("threads", threads)
        self.files = list_files(parameters)
        self.mpi = mpi
        self.map_files = map_files
        self.locks: dict[int, threading.RLock] = {}
        self.loaded: _runtime.Program | None = None

    def get_lock(self) -> threading.RLock:
        """Each process has its own lock: a forked child may inherit one that is never released."""
        return self.locks.setdefault(os.getpid(), threading.RLock())

    def load(self) -> _runtime.Program:
        with self.get_lock():
            if self.loaded is None:
                self.loaded = _runtime.Program(
                    self.module, self.uris, self.threads, self.files, self.map_files, self.mpi
                )
            return self.loaded

    def __getstate__(self) -> dict[str, Any]:
        if self.mpi:
            raise pickle.PicklingError("cannot pickle a module that was loaded with mpi=True")
        uris = [
            uri.uri.encode() if isinstance(uri, _runtime.OpenDevice) else uri for uri in self.uris
        ]
        return vars(self) | {
            "module": self.module.to_bytes(),
            "uris": uris,
            "locks": {},
            "loaded": None,
        }

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self.module = _runtime.Module.from_memory(memoryview(attributes["module"]))


class State:
    """The mutable globals that the functions of one Module share."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.context: _runtime.Context | None = None

    def start(self) -> _runtime.Context:
        if self.context is None:
            with self.program.get_lock():
                self.context = self.context or _runtime.Context(self.program.load())
        return self.context

    def __reduce__(self) -> tuple[Any, ...]:
        if self.context and self.context.is_state_modified():
            raise pickle.PicklingError(
                "cannot pickle a module whose calls have modified its state; "
                "pickle module.clone(), or call module.reset() first"
            )
        return State, (self.program,)


def to_specs(values: Sequence[tuple[str, int, list[int | str | None]]]) -> tuple[TensorSpec, ...]:
    return tuple(TensorSpec(name, dtype_of(code), tuple(shape)) for name, code, shape in values)


class Function:
    """A function of a module. Get one from `Module.functions`."""

    def __init__(
        self,
        name: str,
        inputs: tuple[TensorSpec, ...],
        outputs: tuple[TensorSpec, ...],
        state: State,
        index: int,
    ) -> None:
        self.name = name
        self.inputs = inputs
        self.outputs = outputs
        self._state = state
        self._index = index
        self._names = [spec.name for spec in inputs]
        self._dtypes = tuple(spec.dtype for spec in outputs)

    def run(self, /, *inputs: object, **named: object) -> list[np.ndarray]:
        """Calls the function, without the GIL, and returns a new array for each output."""
        if named or len(inputs) != len(self._names):
            inputs = self._bind(inputs, named)
        context = self._state.context or self._state.start()
        return context.call(self._index, inputs, self._dtypes, False, True)

    def place(self, /, *inputs: object, **named: object) -> tuple[_runtime.DeviceArray, ...]:
        """Copies the inputs to the devices on which the function takes them."""
        return self._state.start().place(self._index, self._bind(inputs, named))

    def run_on_device(self, /, *inputs: object, **named: object) -> list[_runtime.DeviceArray]:
        """Like `run`, but leaves the outputs on their devices, where any function can take them."""
        # A result may share memory with an input, so a NumPy array is not borrowed.
        placed = self.place(*inputs, **named)
        return self._state.start().call(self._index, placed, self._dtypes, True, True)

    def submit(self, /, *inputs: object, **named: object) -> list[_runtime.DeviceArray]:
        """Like `run_on_device`, but only queues the work, after the work that makes its inputs."""
        placed = self.place(*inputs, **named)
        return self._state.start().call(self._index, placed, self._dtypes, True, False)

    def __call__(self, /, *inputs: object, **named: object) -> Any:
        """Like `run`, but returns the array itself if there is one output, and else a tuple."""
        outputs = self.run(*inputs, **named)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _bind(self, inputs: tuple[object, ...], named: dict[str, object]) -> tuple[object, ...]:
        rest = self._names[len(inputs) :]
        if len(inputs) + len(named) == len(self._names) and named.keys() == set(rest):
            return (*inputs, *[named[name] for name in rest])

        if len(inputs) > len(self._names):
            problem = f"was given {len(inputs)} inputs"
        elif unknown := [name for name in named if name not in self._names]:
            problem = f"has no input {unknown[0]!r}"
        elif twice := [name for name in named if name not in rest]:
            problem = f"was given input {twice[0]!r} twice"
        else:
            missing = [name or i for i, name in enumerate(rest, len(inputs)) if name not in named]
            problem = f"lacks input {', '.join(map(repr, missing or rest))}"
        takes = ", ".join(name or f"input {index}" for index, name in enumerate(self._names))
        raise TypeError(f"function {self.name!r} {problem}; it takes ({takes})")

    def __repr__(self) -> str:
        def spell(specs: Sequence[TensorSpec]) -> str:
            return ", ".join(f"{s.name or '_'}: {s.dtype}{list(s.shape)}" for s in specs)

        return f"<ingot.Function {self.name}({spell(self.inputs)}) -> ({spell(self.outputs)})>"


class Module:
    """A compiled model. Get one from `compile` or `load`.

    Its calls take turns. To run several at once, give each thread a `clone`.
    """

    def __init__(self, program: Program) -> None:
        self._state = State(program)
        self._default: Function | None = None
        self.functions: Mapping[str, Function] = {
            name: Function(name, to_specs(inputs), to_specs(outputs), self._state, index)
            for index, (name, inputs, outputs) in enumerate(program.module.functions())
        }

    @property
    def main(self) -> Function:
        """The only function, or else the one named "main"."""
        if self._default is None:
            index = self._state.program.module.default_function()
            self._default = list(self.functions.values())[index]
        return self._default

    def __call__(self, /, *inputs: object, **named: object) -> Any:
        """Calls `main`."""
        outputs = (self._default or self.main).run(*inputs, **named)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    @property
    def state(self) -> tuple[TensorSpec, ...]:
        """What it holds from one call to the next: carried inputs and mutable globals."""
        return to_specs(self._state.program.module.state())

    def reset(self) -> None:
        """Returns to the state before the first call."""
        if self._state.context is not None:
            self._state.context.reset()

    def set_seed(self, seed: int) -> None:
        """Seeds the random operators that have no seed in the model, and restarts all of them."""
        if not 0 <= operator.index(seed) < 2**64:
            raise ValueError(f"seed must be in [0, 2**64), but is {seed}")
        self._state.start().set_seed(operator.index(seed))

    def clone(self) -> "Module":
        """A module with the same kernels and weights, and a state of its own that starts afresh."""
        return Module(self._state.program)

    def save(self, path: FilePath) -> None:
        """Writes the module's file. An existing file is replaced atomically."""
        with translate_file_errors(path):
            self._state.program.module.save(os.fsencode(path))

    def __bytes__(self) -> bytes:
        return self._state.program.module.to_bytes()

    def __repr__(self) -> str:
        size = self._state.program.module.size()
        return f"<ingot.Module of {size} bytes: {', '.join(self.functions)}>"


def load(
    source: FilePath | bytes,
    *,
    device: DeviceChoice = None,
    threads: int | None = None,
    parameters: Parameters = None,
    verify: bool = False,
    mpi: bool = False,
    map_files: bool = False,
) -> Module:
    """Loads a module's file, or its bytes, onto devices. It holds native code, so trust its source.

    `device` is a URI for the module's first device, or a URI for each device's name; the runtime
    chooses the others. `threads` is the most that work on one CPU kernel. `parameters` is a file
    of weights, a list of them, or either for each scope. `verify` has no effect: the weights are
    always verified. `mpi` shares the devices among the ranks that mpirun started; a call then gives
    None for an output that is on another rank. `map_files` maps the module and the parameter files
    instead of copying them; they must then not be modified in place while the module is in use.
    """
    if isinstance(source, bytes):
        module = _runtime.Module.from_memory(memoryview(source))
    else:
        with translate_file_errors(source):
            module = _runtime.Module.from_file(os.fsencode(source), map_files)
    program = Program(module, device, threads, parameters, mpi, map_files)
    program.load()
    return Module(program)


def open_device(uri: str, *, threads: int | None = None) -> _runtime.OpenDevice:
    """A device for `load`. The modules on it share its queue and its cache of memory."""
    return _runtime.OpenDevice(uri.encode(), check_count("threads", threads))


def devices() -> list[Device]:
    """The devices that this machine has."""
    return [Device(*fields) for fields in _runtime.devices()]
