"""Drives `ascq shell` through a terminal. Arguments: the binary, the data, and a history file."""

import os
import sys
import time

import pexpect

ASCQ, DATA, HISTORY = sys.argv[1:]
PROMPT = "ascq> "
UP = "\x1b[A"


def start() -> "pexpect.spawn[str]":
    env = os.environ.copy()
    env.update(TERM="xterm", ASCQ_HISTORY=HISTORY)
    shell = pexpect.spawn(ASCQ, ["shell", DATA, "--format", "csv"], env=env, encoding="utf-8", timeout=90)
    shell.expect("holds profile data")
    shell.expect(PROMPT)
    return shell


def ask(shell: "pexpect.spawn[str]", keys: str, answer: str) -> None:
    shell.send(keys + "\r")
    shell.expect(answer)
    shell.expect(PROMPT)


def leave(shell: "pexpect.spawn[str]") -> None:
    shell.sendeof()
    shell.expect(pexpect.EOF)
    shell.close()
    assert shell.exitstatus == 0, (shell.exitstatus, shell.signalstatus)


def main() -> None:
    shell = start()
    shell.send("SELECT sum(value % 7) FROM generate_series(1, 1000000000000);\r")
    # The editor switches bracketed paste off when it hands the terminal back.
    shell.expect_exact("\x1b[?2004l")
    time.sleep(0.5)
    shell.sendintr()
    shell.expect("cancelled")
    shell.expect(PROMPT)

    shell.send("SELECT half a thought")
    shell.sendintr()
    ask(shell, ".tim\t sideways", "write it as .timer")
    ask(shell, "SELECT count(DISTINCT rank) * 1111 AS n\rFROM step_tr\t;", "4444")
    leave(shell)

    shell = start()
    ask(shell, UP, "4444")
    leave(shell)


main()
