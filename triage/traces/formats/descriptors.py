"""A traced process's file descriptors, each an object from its open to its close."""

import re
from dataclasses import dataclass, field
from typing import TypeAlias

Row: TypeAlias = tuple[str, str | None, str | None, str | None, str | None]
"""Trace, event, object, result and cut."""

_OPENING = """open openat openat2 creat open_by_handle_at socket accept accept4 dup dup2 dup3 epoll_create
epoll_create1 eventfd eventfd2 signalfd signalfd4 timerfd_create inotify_init inotify_init1 fanotify_init
memfd_create perf_event_open pidfd_open pidfd_getfd userfaultfd io_uring_setup mq_open memfd_secret
fsopen fsmount fspick open_tree"""
_USING = """close read write pread pwrite pread64 pwrite64 readv writev preadv pwritev preadv2 pwritev2 lseek
_llseek fstat fstat64 newfstatat fstatat64 statx fstatfs fstatfs64 fcntl fcntl64 ioctl flock fsync fdatasync
syncfs ftruncate ftruncate64 fallocate fadvise64 readahead sync_file_range fchmod fchown fchdir getdents
getdents64 fgetxattr fsetxattr flistxattr fremovexattr bind listen connect shutdown send recv sendto recvfrom
sendmsg recvmsg sendmmsg recvmmsg getsockname getpeername getsockopt setsockopt sendfile sendfile64 splice tee
copy_file_range epoll_ctl epoll_wait epoll_pwait epoll_pwait2 timerfd_settime timerfd_gettime
inotify_add_watch inotify_rm_watch io_uring_enter io_uring_register pidfd_send_signal unlinkat mkdirat
readlinkat faccessat faccessat2 fchmodat fchownat utimensat renameat renameat2 mq_timedsend mq_timedreceive"""
_FIRST_NUMBER = re.compile(r"(\d+)\b")
_RANGE = re.compile(r"(\d+)[^,]*, (\d*)")
_PAIR = re.compile(r"\[(\d+)(?:<.*?>)?, (\d+)")
# Where each call has its descriptor.
_USED = dict.fromkeys(_USING.split(), _FIRST_NUMBER)
_USED |= dict.fromkeys(["mmap", "mmap2"], re.compile(r"(?:[^,]*, ){4}(\d+)\b"))
_OPENS = frozenset(_OPENING.split())


@dataclass(eq=False)
class Process:
    name: str
    openers: dict[str, "Process"]
    """Who last opened each descriptor, among all that could be this one's threads."""
    pending: tuple[str, str] | None = None
    """The name and the text so far of a call that has not returned."""
    exited: bool = False
    shares: bool = False
    """Whether another thread can close this one's descriptors."""
    objects: dict[str, str] = field(default_factory=dict)
    inherited: set[str] = field(default_factory=set)
    made: int = 0

    def call(self, name: str, arguments: str, returned: str) -> list[Row]:
        # A connection that is under way has not failed.
        if returned.startswith(("-1", "? ERESTART")) and "EINPROGRESS" not in returned:
            found = name in _USED and _USED[name].match(arguments)
            return [(self.name, name, self.objects.get(found[1]) if found else None, "throw", None)]
        copies = name.startswith("fcntl") and ", F_DUPFD" in arguments
        # Given a descriptor, signalfd changes it and returns the same.
        changes = name.startswith("signalfd") and not arguments.startswith("-1")
        if (name in _OPENS or copies) and not changes and (found := _FIRST_NUMBER.match(returned)):
            return self.opened(name, found[1])
        if name in ("pipe", "pipe2", "socketpair") and (found := _PAIR.search(arguments)):
            # An event has one object, so the second end counts as opened out of sight.
            return self.lost(found[2]) + self.opened(name, found[1])
        if name in _USED and (found := _USED[name].match(arguments)):
            foreign = found[1] in self.inherited or found[1] not in self.objects
            opener = self.openers.pop(found[1], None) if name == "close" and foreign else None
            # A thread that closes another's descriptor closes it for both.
            users = [self, opener] if opener and opener is not self and found[1] in opener.objects else [self]
            return [each.used(name, found[1]) for each in users]
        self.exited |= name == "exit_group"
        self.shares |= name in ("exit", "_exit") or "CLONE_FILES" in arguments
        closed = self.end(exited=False) if name in ("execve", "execveat") else []
        if name == "close_range" and "CLOEXEC" not in arguments and (found := _RANGE.match(arguments)):
            first, last = float(found[1]), float(found[2] or "inf")
            closed = [
                row for each in [*self.objects] if first <= float(each) <= last for row in self.lost(each)
            ]
        return [*closed, (self.name, name, None, None, None)]

    def opened(self, name: str, descriptor: str) -> list[Row]:
        rows = self.lost(descriptor)
        self.openers[descriptor] = self
        return [*rows, (self.name, name, self.new_object(descriptor), None, None)]

    def used(self, name: str, descriptor: str) -> Row:
        known = self.objects.get(descriptor)
        row = self.name, name, known or self.new_object(descriptor), None, None if known else "object-start"
        if not known:
            self.inherited.add(descriptor)
        if name == "close":
            del self.objects[descriptor]
            self.inherited.discard(descriptor)
        return row

    def new_object(self, descriptor: str) -> str:
        self.made += 1
        self.objects[descriptor] = str(self.made)
        return self.objects[descriptor]

    def lost(self, descriptor: str) -> list[Row]:
        """Mark a descriptor's object as ended out of sight."""
        self.inherited.discard(descriptor)
        known = self.objects.pop(descriptor, None)
        return [(self.name, None, known, None, "object-end")] if known else []

    def end(self, exited: bool) -> list[Row]:
        """End the process. Only what it opened itself, and left open at a proper exit, has leaked."""
        excused = self.inherited if exited and not self.shares else self.objects
        return [row for descriptor in sorted(excused) for row in self.lost(descriptor)]
