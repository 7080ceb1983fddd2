import ipaddress
import os
import socket
import sys

import pytest
import torch
from hypothesis import settings
from support import make_project

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)

MIRROR = os.environ.get("ROTORLAB_MIRROR")


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """No test reaches beyond loopback, and only those that ask for the mirror see it."""
    look_up = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        assert host == "localhost" or ipaddress.ip_address(host).is_loopback, host
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("ROTORLAB_MIRROR", raising=False)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test starts outside any project, seeded, with an empty store and imports of its own."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("ROTORLAB_HOME", str(folder))
    monkeypatch.chdir(folder)
    torch.manual_seed(0)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(
            str(tmp_path_factory.getbasetemp())
        ):
            del sys.modules[name]


@pytest.fixture
def mirror(offline, monkeypatch):
    if not MIRROR:
        pytest.skip("needs the real recordings: set ROTORLAB_MIRROR")
    monkeypatch.setenv("ROTORLAB_MIRROR", MIRROR)


@pytest.fixture
def project(tmp_path):
    """A folder with the repository's params.yaml, set to a tiny profile."""
    return make_project(tmp_path)
