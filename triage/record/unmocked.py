"""The system's functions as they were when the agent started, so that a test's mocks do not affect it.

Importing them by name would not do: pyfakefs and freezegun search every module's variables for them.
"""

import io
import json
import os
import time


class real:
    open, write, close, unlink = os.open, os.write, os.close, os.unlink
    stat, lstat, fstat, listdir, getpid = os.stat, os.lstat, os.fstat, os.listdir, os.getpid
    read, getcwd, monotonic = os.read, os.getcwd, time.monotonic
    join, split, normpath, isabs = os.path.join, os.path.split, os.path.normpath, os.path.isabs
    FileIO, dumps, time_ns, sleep = io.FileIO, json.dumps, time.time_ns, time.sleep
