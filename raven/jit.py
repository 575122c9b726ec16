"""The project's numba settings, and the processor instructions that numba lacks."""

import io
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import caching, cgutils, event
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from raven.progress import say

Function = TypeVar("Function", bound=Callable[..., Any])


class _TemporaryLocator(caching.UserWideCacheLocator):
    """A cache folder for where neither raven's folder nor the user's home is writable."""

    def get_cache_path(self) -> str:
        folder = Path(tempfile.gettempdir(), f"raven-kernels-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid != os.getuid() or status.st_mode & 0o022:
            raise PermissionError(f"Another user could plant code in {folder}.")
        return str(folder / self.get_suitable_cache_subpath(self._py_file))


class _CheckedFiles(caching.IndexDataCacheFile):
    """Cache files that end with a checksum. A damaged one counts as missing, and is rewritten."""

    _MARK = b"\ncrc32:"

    @contextmanager
    def _open_for_write(self, path: str) -> Iterator[io.BytesIO]:
        yield (buffer := io.BytesIO())
        content = buffer.getvalue()
        with suppress(OSError), super()._open_for_write(path) as file:  # the disk may be full
            file.write(b"%b%b%d" % (content, self._MARK, zlib.crc32(content)))

    def _if_whole(self, path: str, load: Callable[[], Any]) -> Any:
        with suppress(Exception):  # unpickling a cut-off file can raise anything
            content, mark, checksum = Path(path).read_bytes().rpartition(self._MARK)
            if not mark or zlib.crc32(content) == int(checksum):
                return load()
        return None

    def _load_index(self) -> dict[Any, str]:
        return self._if_whole(self._index_path, super()._load_index) or {}

    def _load_data(self, name: str) -> Any:
        return self._if_whole(self._data_path(name), partial(super()._load_data, name))


class _Cache(caching.FunctionCache):
    class _impl_class(caching.CompileResultCacheImpl):
        _locator_classes = [*caching.CacheImpl._locator_classes, _TemporaryLocator]  # noqa: RUF012

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Unlike numba's, this does not first import all that compiling needs."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile a function on first use, release the GIL in it and cache it on disk.

    Kernels that call each other must share a file: the cache misses edits to a callee elsewhere.
    """

    def compiled(function: Function) -> Function:
        dispatcher = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
        with suppress(RuntimeError):  # no cache folder is writable
            dispatcher._cache = _Cache(function)
        return cast(Function, dispatcher)

    return compiled(function) if function else compiled


# For kernels that allocate nothing. Inlined and without reference counts, calling them is free.
lean_kernel = kernel(_nrt=False, forceinline=True)

# Conversions for kernels. An unsigned index saves the test for a negative one, but numba makes a
# float of signed + unsigned, so all arithmetic is signed.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint64)


class _CompilationNotice(event.Listener):
    given = False

    def on_start(self, compilation: Any) -> None:
        dispatcher = compilation.data["dispatcher"]
        if not self.given and dispatcher.__module__.startswith("raven."):
            self.given = True
            again = "Set NUMBA_CACHE_DIR to a writable folder, so that this happens only once."
            once = "This happens once." if isinstance(dispatcher._cache, _Cache) else again
            say(f"Compiling raven's kernels for this machine. {once}")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())


def _instruction(define: Callable[..., Any]) -> Callable[..., int]:
    return cast(Callable[..., int], intrinsic(define))


@_instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), emit


@_instruction
def count_ones(_: Any, word: Any) -> Any:
    return numba.int64(numba.int64), lambda _, builder, __, values: builder.ctpop(*values)


@_instruction
def bit_length(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sub(values[0].type(64), builder.ctlz(values[0], cgutils.false_bit))

    return numba.int64(numba.int64), emit


@_instruction
def trailing_zeros(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return numba.int64(numba.int64), emit


def _deposits(context: Any) -> bool:
    _, processor, features = context.codegen().magic_tuple()
    is_emulated = processor in ("bdver4", "znver1", "znver2")  # and slower than a loop
    return "+bmi2" in features.split(",") and not is_emulated


@_instruction
def can_deposit(_: Any) -> Any:
    """Whether the processor is quick at `deposit`. The compiler drops the other branch."""
    return numba.boolean(), lambda context, *_: cgutils.bool_t(_deposits(context))


@_instruction
def deposit(_: Any, bits: Any, mask: Any) -> Any:
    """The lowest of `bits`, moved to the places where `mask` has a 1. Only if `can_deposit()`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = values[0].type
        if not _deposits(context):
            return word(0)
        kind = ir.FunctionType(word, [word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.bmi.pdep.64")
        return builder.call(function, values)

    return numba.int64(numba.int64, numba.int64), emit


@_instruction
def shift_right(_: Any, word: Any, bits: Any) -> Any:
    """Shift in zeros, though the word is signed."""
    signature = numba.int64(numba.int64, numba.int64)
    return signature, lambda _, builder, __, values: builder.lshr(*values)


@_instruction
def word_at(_: Any, array: Any, byte: Any) -> Any:
    """The 64 bits that start at any byte of an array. Bounds are not checked."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [arguments[1]])
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return numba.int64(array, numba.int64), emit


@_instruction
def if_negative(_: Any, test: Any, value: Any) -> Any:
    """`value if test < 0 else 0`, which LLVM cannot turn into a branch to be mispredicted."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        test, value = values
        mask = builder.ashr(test, test.type(63))
        hidden = builder.asm(ir.FunctionType(test.type, [test.type]), "", "=r,0", [mask], False)
        return builder.and_(hidden, value)

    return numba.int64(numba.int64, numba.int64), emit


VECTOR = 32  # values that `count_below` compares at once


@_instruction
def count_below(_: Any, array: Any, start: Any, chosen: Any, bound: Any) -> Any:
    """How many of the uint32s from `start` are below `bound`, of those with a bit in `chosen`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, vector = cgutils.int32_t, ir.VectorType(cgutils.int32_t, VECTOR)
        flags = ir.VectorType(cgutils.bool_t, VECTOR)
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(data, [arguments[1]])
        mask = builder.bitcast(builder.trunc(arguments[2], word), flags)
        kind = ir.FunctionType(vector, [address.type, word, flags, vector])
        load = cgutils.get_or_insert_function(builder.module, kind, "llvm.masked.load.v32i32.p0")
        values = builder.call(load, [address, word(4), mask, vector([-1] * VECTOR)])
        bounds = builder.insert_element(vector(None), builder.trunc(arguments[3], word), word(0))
        bounds = builder.shuffle_vector(bounds, bounds, vector(None))
        below = builder.bitcast(builder.icmp_unsigned("<", values, bounds), word)
        return builder.zext(builder.ctpop(below), ir.IntType(64))

    return numba.int64(array, numba.int64, numba.int64, numba.int64), emit
