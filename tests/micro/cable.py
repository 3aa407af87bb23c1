"""A bad cable between the runner and an emulated board.

With --port it is a pseudo-terminal, and SIGUSR1 presses the board's reset button.
"""

import argparse
import os
import random
import select
import signal
import struct
import subprocess
import sys
import time
import tty
import zlib

parser = argparse.ArgumentParser()
parser.add_argument("--noise", type=float, default=0, help="the share of damaged bytes")
parser.add_argument("--version", type=int, help="the version that the greeting claims")
parser.add_argument("--port", help="the name to give the pseudo-terminal")
parser.add_argument("--unplug-after", type=int, help="how many bytes reach the board")
parser.add_argument("--replug", action="store_true")
parser.add_argument("board", nargs=argparse.REMAINDER)
options = parser.parse_args()
dice = random.Random(1)


def damaged(data):
    result = bytearray()
    for byte in data:
        if dice.random() < options.noise:
            print("damaged a byte", file=sys.stderr)
            flipped = byte ^ 1 << dice.randrange(8)
            result += bytes(dice.choice([[], [flipped], [byte, dice.randrange(256)]]))
        else:
            result.append(byte)
    return result


def with_version(data):
    body = data.strip(b"\xc0").split(b"\xc0")[0]
    body = body.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb")
    body = body[:5] + struct.pack("<I", options.version) + body[9:-4]
    body += struct.pack("<I", zlib.crc32(body))
    body = body.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc")
    return b"\xc0" + body + b"\xc0"


def power_on():
    pipe = subprocess.PIPE
    return subprocess.Popen(options.board, stdin=pipe, stdout=pipe, bufsize=0)


def plug_in():
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    os.symlink(os.ttyname(theirs), options.port)
    return ours, ours


presses = []
signal.signal(signal.SIGUSR1, lambda *_: presses.append(True))
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
board = power_on()
try:
    source, sink = plug_in() if options.port else (0, 1)
    carried = 0
    while True:
        if presses:
            presses.clear()
            board.kill()
            board = power_on()
        ready = select.select([source, board.stdout], [], [], 0.05)[0]
        if source in ready:
            data = os.read(source, 4096) or sys.exit()
            carried += board.stdin.write(damaged(data))
        if board.stdout in ready:
            data = damaged(board.stdout.read(4096) or sys.exit())
            os.write(sink, with_version(data) if options.version else data)
        if options.unplug_after and carried > options.unplug_after:
            os.unlink(options.port)
            os.close(source)
            if not options.replug:
                break
            time.sleep(0.5)
            options.unplug_after = None
            presses.append(True)
            source, sink = plug_in()
finally:
    board.kill()
