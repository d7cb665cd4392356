"""The fork server's program: load Ansible once, and fork a fresh copy of it for each play.

The server itself never reads a playbook or a secret, so no play sees anything of another's.
"""

import importlib
import io
import json
import os
import pkgutil
import select
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from typing import NoReturn

from provisioner.engine.launch import STANDARD_STREAMS, collect_less_garbage, run_playbook


def _load_ansible(plugins: list[str]) -> None:
    """Load what every play would, and nothing that depends on the play."""
    importlib.import_module("ansible.cli.playbook")
    importlib.import_module("provisioner.engine.idle_wait")
    from ansible.plugins import callback, loader
    from ansible.template import Templar, trust_as_template

    loader.init_plugin_loader()
    for kind in (loader.connection_loader, loader.shell_loader, loader.become_loader):
        list(kind.all(class_only=True))
    # Only Ansible's own. ansible-runner's notes the play's folder as soon as it is imported.
    for module in pkgutil.iter_modules(callback.__path__):
        loader.callback_loader.get(module.name, class_only=True)
    loader.become_loader.get("provisioner.gpu.sudo", class_only=True)
    loader.inventory_loader.get("yaml", class_only=True)
    loader.cache_loader.get("memory", class_only=True)
    list(loader.vars_loader.all(class_only=True))
    for strategy in ("free", "linear"):
        loader.strategy_loader.get(strategy, class_only=True)
    for plugin in plugins:
        importlib.import_module(f"ansible_collections.provisioner.gpu.plugins.action.{plugin}")
    for name in ("multiprocessing.popen_fork", "multiprocessing.synchronize"):
        importlib.import_module(name)
    # Jinja builds its lexer for the first template, which each worker would otherwise repeat.
    Templar().template(trust_as_template("{{ 1 }}"))


def _serve(listener: socket.socket) -> None:
    """Returns when standard input ends, which it does with the controller, however that ends."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that a finished play leaves no zombie
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        launcher, _ = listener.accept()
        with launcher:
            if os.fork() == 0:
                listener.close()
                _play(launcher)


def _play(launcher: socket.socket) -> NoReturn:
    exit_code = 1
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.setsid()
        arguments = _take_over(launcher)
        # A worker that outlived the play would keep the launcher waiting.
        os.register_at_fork(after_in_child=launcher.close)
        launcher.sendall(b"\0")
        threading.Thread(target=_end_with, args=(launcher,), daemon=True).start()
        run_playbook(arguments)
    except SystemExit as ending:
        exit_code = ending.code if isinstance(ending.code, int) else 1
    except Exception:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            launcher.sendall(bytes([exit_code % 256]))
        # Ansible's exit handlers would remove a temporary folder that all plays share.
        os._exit(0)


def _take_over(launcher: socket.socket) -> list[str]:
    """Take on the launcher's terminal, environment and folder, and return its arguments."""
    _, descriptors, _, _ = socket.recv_fds(launcher, 1, len(STANDARD_STREAMS))
    for received, stream in zip(descriptors, STANDARD_STREAMS, strict=True):
        os.dup2(received, stream)
        os.close(received)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    with launcher.makefile() as lines:
        request = json.loads(lines.readline())
    os.environ.clear()
    os.environ.update(request["environment"])
    os.chdir(request["folder"])
    return list(request["arguments"])


def _end_with(launcher: socket.socket) -> None:
    """ansible-runner cancels a play by killing the launcher."""
    with suppress(OSError):
        launcher.recv(1)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    collect_less_garbage()
    _load_ansible(sys.argv[3:])
    _serve(socket.socket(fileno=int(sys.argv[1])))
