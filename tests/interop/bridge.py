"""Python's side of bridge.cu, whose path is in INGOT_BRIDGE: DLPack's capsules, with ctypes."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

CPU, CUDA = 1, 2
FRESH, USED = b"dltensor_versioned", b"used_dltensor_versioned"
FRESH_UNVERSIONED, USED_UNVERSIONED = b"dltensor", b"used_dltensor"
POINTER = ctypes.c_void_p


def declare(library: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    function = library[name]
    function.restype, function.argtypes = result, arguments
    return function


new_capsule = declare(ctypes.pythonapi, "PyCapsule_New", ctypes.py_object, POINTER, ctypes.c_char_p, POINTER)
open_capsule = declare(ctypes.pythonapi, "PyCapsule_GetPointer", POINTER, ctypes.py_object, ctypes.c_char_p)
rename_capsule = declare(ctypes.pythonapi, "PyCapsule_SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)

library = ctypes.CDLL(os.environ["INGOT_BRIDGE"])
bridge_stream = declare(library, "bridge_stream", POINTER)
bridge_update = declare(library, "bridge_update", POINTER, POINTER)
bridge_copy = declare(library, "bridge_copy", POINTER, POINTER)
bridge_share = declare(library, "bridge_share", POINTER, POINTER, POINTER)
bridge_compute_unversioned = declare(library, "bridge_compute_unversioned", POINTER, POINTER)
bridge_share_unversioned = declare(library, "bridge_share_unversioned", POINTER, POINTER, POINTER)
bridge_address = declare(library, "bridge_address", POINTER, POINTER)
bridge_release = declare(library, "bridge_release", None, POINTER)
bridge_update_on_host = declare(library, "bridge_update_on_host", POINTER, POINTER)


def take(array: Any, stream: int | None) -> int:
    """The address of an array's DLManagedTensorVersioned, whose deleter is now the caller's to call."""
    capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    tensor = open_capsule(capsule, FRESH)
    rename_capsule(capsule, USED)
    return tensor


class DeviceView:
    """A view that Ingot holds."""

    def __init__(self, handle: int) -> None:
        self.handle = handle

    def __del__(self) -> None:
        bridge_release(self.handle)

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA, 0

    def __dlpack__(self, *, stream: int | None = None, max_version: Any = None, **options: Any) -> Any:
        # DLPack's 1 and 2 are the values of cudaStreamLegacy and cudaStreamPerThread.
        if max_version is None or max_version[0] < 1:
            return new_capsule(bridge_share_unversioned(self.handle, stream), FRESH_UNVERSIONED, None)
        return new_capsule(bridge_share(self.handle, stream), FRESH, None)

    def copy(self) -> "DeviceView":
        return DeviceView(bridge_copy(self.handle))


class HostTensor:
    """A tensor that Ingot has exported, for one consumer."""

    def __init__(self, tensor: int) -> None:
        self.tensor = tensor

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU, 0

    def __dlpack__(self, **options: Any) -> Any:
        return new_capsule(self.tensor, FRESH, None)


def update(array: Any) -> DeviceView:
    """Queues x = 4 x + 3 on a float32 matrix on the GPU."""
    return DeviceView(bridge_update(take(array, bridge_stream())))


def compute_unversioned(array: Any) -> DeviceView:
    """Queues 4 x + 3 of a float32 matrix on the GPU whose library gives only DLManagedTensor."""
    capsule = array.__dlpack__(stream=bridge_stream())
    tensor = open_capsule(capsule, FRESH_UNVERSIONED)
    rename_capsule(capsule, USED_UNVERSIONED)
    return DeviceView(bridge_compute_unversioned(tensor))


def update_on_host(array: Any) -> HostTensor:
    return HostTensor(bridge_update_on_host(take(array, None)))
