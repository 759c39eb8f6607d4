"""Maps a part of a file into memory, and keeps no descriptor.

A daemon closes all descriptors and opens its own under the same numbers. A plain `mmap` would close one of
those when it is freed.
"""

import sys
from mmap import mmap

if sys.version_info >= (3, 13) and sys.platform != "win32":

    def mapped(descriptor: int, size: int, offset: int) -> mmap:
        return mmap(descriptor, size, offset=offset, trackfd=False)

elif sys.platform != "win32":
    from ctypes import CDLL, addressof, c_char, c_int, c_long, c_size_t, c_void_p
    from mmap import MAP_SHARED, PROT_READ, PROT_WRITE

    _MAP_FIXED = 0x10
    _map = CDLL(None).mmap
    _map.restype, _map.argtypes = c_void_p, (c_void_p, c_size_t, c_int, c_int, c_int, c_long)

    def mapped(descriptor: int, size: int, offset: int) -> mmap:
        """The file is laid over a map of no file, which Python goes on owning."""
        memory = mmap(-1, size)
        address = addressof(c_char.from_buffer(memory))
        if (
            _map(address, size, PROT_READ | PROT_WRITE, MAP_SHARED | _MAP_FIXED, descriptor, offset)
            != address
        ):
            raise OSError("the file cannot be mapped")
        return memory

else:

    def mapped(descriptor: int, size: int, offset: int) -> mmap:
        return mmap(descriptor, size, offset=offset)
