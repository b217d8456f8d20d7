"""Runs a command on a new terminal of 30 rows and 100 columns, and prints all that it showed.

Usage: on_terminal.py ACTION... -- COMMAND...
Actions, in order: wait:TEXT, type:TEXT (with Python's escapes), resize:ROWS,COLUMNS
"""
import fcntl
import os
import signal
import struct
import subprocess
import sys
import termios


def resize(terminal, rows, columns):
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))


def main():
    split = sys.argv.index("--")
    master, slave = os.openpty()
    resize(master, 30, 100)
    settings = termios.tcgetattr(master)
    signal.alarm(120)
    child = subprocess.Popen(
        sys.argv[split + 1:], stdin=slave, stdout=slave, stderr=slave, start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    shown = b""
    for action in sys.argv[1:split]:
        verb, text = action.split(":", 1)
        if verb == "type":
            os.write(master, text.encode().decode("unicode_escape").encode())
        elif verb == "resize":
            resize(master, *map(int, text.split(",")))
        while verb == "wait" and text.encode() not in shown:
            shown += os.read(master, 4096)
    status = child.wait()
    restored = termios.tcgetattr(master) == settings
    os.close(slave)
    try:
        while True:
            shown += os.read(master, 4096)
    except OSError:
        print(shown.decode(errors="replace").replace("\r\n", "\n"))
    print("settings restored" if restored else "settings changed")
    return status


sys.exit(main())
