"""Prints where this interpreter really is and what it needs to read, as one line of JSON."""

import json
import mimetypes
import os
import site
import sys
import sysconfig

if sys.hexversion < 0x03090000:
    sys.exit("it is older than Python 3.9")

with open("/proc/self/maps") as maps:
    mapped = {line.split(None, 5)[-1].strip() for line in maps if ".so" in line}

# Not all of sys.path: an editable install puts a whole project there, with its secrets.
installation = [
    sys.executable,
    sysconfig.get_path("stdlib"),
    os.path.join(sys.base_prefix, "lib"),
    os.path.join(sys.prefix, "pyvenv.cfg"),
    *mapped,
    # `mimetypes` fails on a table that exists and cannot be read.
    *mimetypes.knownfiles,
]
description = {
    "version": sys.version.split()[0],
    "executable": sys.executable,
    "packages": [folder for folder in site.getsitepackages() if os.path.isdir(folder)],
    "installation": installation,
}
print(json.dumps(description))
