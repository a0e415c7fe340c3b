"""Reads user-data as cloud-init does, and prints what it found. Input: a JSON list of base64 user-data."""

import base64
import json
import subprocess
import sys
import tempfile

from cloudinit import handlers, helpers, user_data, util
from cloudinit.config import schema
from cloudinit.handlers.cloud_config import CloudConfigPartHandler

SCHEMA = schema.get_schema()
PRINT_ENDCMD = 'endcmd() { printf "%s\\0" $# "$@"; }; check_service() { :; }; on_end\n'


def end_commands(script):
    """Has bash read the boot script, and returns the words that it would hand to each endcmd."""
    with tempfile.NamedTemporaryFile() as file:
        file.write((script.removesuffix('main "$@"\n') + PRINT_ENDCMD).encode())
        file.flush()
        words = subprocess.check_output(["bash", file.name]).decode().split("\0")[:-1]
    commands = []
    while words:
        count = int(words.pop(0))
        commands.append(words[2:count])
        words = words[count:]
    return commands


def read(blob, folder):
    paths = helpers.Paths({"cloud_dir": folder, "run_dir": folder})
    merger = CloudConfigPartHandler(paths)
    parts = []

    def visit(_data, filename, payload, headers):
        parts.append({"filename": filename, "contentType": headers["Content-Type"], "content": payload})
        if headers["Content-Type"] == "text/cloud-config":
            merger.handle_part(None, "text/cloud-config", filename, payload, None, headers)

    handlers.walk(user_data.UserDataProcessor(paths).process(blob), visit, None)
    schema.validate_cloudconfig_schema(merger.cloud_buf, SCHEMA, strict=True)
    script = util.dos2unix(next(part["content"] for part in parts if part["filename"] == "drover-boot"))
    return {"config": merger.cloud_buf, "parts": parts, "endcmd": end_commands(script)}


with tempfile.TemporaryDirectory() as scratch:
    json.dump([read(base64.b64decode(blob), scratch) for blob in json.load(sys.stdin)], sys.stdout)
