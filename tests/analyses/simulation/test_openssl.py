"""Real OpenSSL as a yardstick: what it negotiates, sends and leaves behind, and never how long it takes."""

import json
import os
import re
import shutil
import signal
import ssl
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import msgspec
import psutil
import pytest

from n32verify.analyses.simulation import openssl as package
from n32verify.analyses.simulation.hosts import LOOPBACK
from n32verify.analyses.simulation.openssl import Yardstick, measure_openssl
from n32verify.analyses.simulation.openssl.first_requests import flights_before, request_segment
from n32verify.analyses.simulation.openssl.programs import NotMeasured, OpenSSL
from n32verify.analyses.simulation.openssl.relay import Segment, accept, connect, listen, relay
from n32verify.analyses.simulation.openssl.tls import REQUEST, check_negotiated, context_of
from n32verify.errors import InputError

PATIENCE = 60
REAL = shutil.which("openssl")
needs_openssl = pytest.mark.skipif(
    not (REAL and subprocess.run([REAL, "version"], capture_output=True).stdout.startswith(b"OpenSSL ")),
    reason="no OpenSSL on PATH",
)


def measure(**options):
    return measure_openssl(lambda _: None, **{"rounds": 2, "rtt": 0} | options)


@pytest.fixture(scope="module")
def measured():
    told = []
    yardstick = measure_openssl(told.append, rounds=3, rtt=2)
    assert not yardstick.not_run
    return yardstick, told


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    OpenSSL(Path(REAL), folder, PATIENCE).make_certificates()
    return folder


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where temporary folders go."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def fake_openssl(tmp_path, monkeypatch):
    def install(script):
        program = tmp_path / "openssl"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    return install


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@needs_openssl
def test_the_first_request_follows_two_one_and_no_round_trips(measured):
    rows = [(row.name, row.round_trips) for row in measured[0].first_requests]
    assert rows == [("2-RTT", 2), ("1-RTT", 1), ("0-RTT", 0)]


@needs_openssl
def test_handshakes_are_ordered_by_size_as_in_zeidler(measured):
    sizes = {row.name: row.handshake_bytes for row in measured[0].connections}
    assert list(sizes) == ["no TLS", "TLS 1.2, ECDSA", "TLS 1.2, RSA", "TLS 1.3, ECDSA", "TLS 1.3, RSA"]
    assert 0 == sizes["no TLS"] < sizes["TLS 1.2, ECDSA"] < sizes["TLS 1.3, ECDSA"]
    assert sizes["TLS 1.2, RSA"] < sizes["TLS 1.3, RSA"]
    for version in ("1.2", "1.3"):
        # The paper's 1955 bytes: four certificates and two signatures. ECDSA's vary in length.
        assert sizes[f"TLS {version}, RSA"] - sizes[f"TLS {version}, ECDSA"] == pytest.approx(1955, abs=30)


@needs_openssl
def test_the_result_is_plain_data_and_each_round_is_announced(measured):
    yardstick, told = measured
    assert (yardstick.rounds, yardstick.rtt, yardstick.library) == (3, 2, ssl.OPENSSL_VERSION)
    assert yardstick.version.startswith("OpenSSL ")
    assert json.dumps(msgspec.to_builtins(yardstick)) == json.dumps(asdict(yardstick))
    assert sum("round" in line for line in told) == 6


def test_without_openssl_nothing_is_run(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert measure() == Yardstick(not_run="`openssl` is not on PATH")


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo LibreSSL 3.3.6", "`openssl` is LibreSSL 3.3.6, and early data needs OpenSSL 1.1.1 or later"),
        ("echo no libssl >&2; exit 127", "`openssl version` failed: no libssl"),
        ("[ $1 = version ] && echo OpenSSL 3", "`openssl req` failed: it printed nothing"),
        ("kill -9 $PPID", "the measuring process failed: it gave no answer"),
    ],
)
def test_a_broken_openssl_is_named_as_the_reason(fake_openssl, scratch, script, reason):
    fake_openssl(script)
    assert measure() == Yardstick(not_run=reason)
    assert not list(scratch.iterdir())


def test_an_openssl_that_hangs_is_ended_with_all_that_it_started(fake_openssl, tmp_path, monkeypatch):
    fake_openssl(f"sleep 300 & echo $! > '{tmp_path}/pid'; wait")
    monkeypatch.setattr(package, "PATIENCE", 2)
    assert measure() == Yardstick(not_run="`openssl version` did not answer within 2 s")
    pid = int((tmp_path / "pid").read_text())
    assert not (psutil.pid_exists(pid) and is_running(psutil.Process(pid)))


@needs_openssl
@pytest.mark.parametrize(
    ("option", "addition", "reason"),
    [
        ("-no_anti_replay", "-unheard_of", "`openssl s_server` failed: .*unheard_of"),
        ("-sess_in", "-unheard_of", "`openssl s_client` failed: .*unheard_of"),
        ("-no_anti_replay", "-anti_replay", "OpenSSL's early data was rejected"),
    ],
)
def test_a_missing_option_or_refused_early_data_gives_no_figures(fake_openssl, option, addition, reason):
    fake_openssl(f'case "$*" in *{option}*) set -- "$@" {addition};; esac; exec "{REAL}" "$@"')
    yardstick = measure()
    assert yardstick == Yardstick(not_run=yardstick.not_run)
    assert re.match(reason, yardstick.not_run)


@needs_openssl
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=lambda stop: stop.name)
def test_a_stopped_parent_leaves_no_process_and_no_key(scratch, stop):
    code = f"from {package.__name__} import *; measure_openssl(lambda line: print(line, flush=True), 20, 200)"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as parent:
        try:
            assert any(b"first requests" in line for line in parent.stdout)
            started = psutil.Process(parent.pid).children(recursive=True)
            assert len(started) >= 4 and list(scratch.rglob("*.key"))
            parent.send_signal(stop)
            parent.wait(PATIENCE)
        finally:
            parent.kill()
    deadline = time.monotonic() + PATIENCE
    while any(map(is_running, started)):
        assert time.monotonic() < deadline, "a process was left behind"
        time.sleep(0.01)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("options", [{"rounds": 1}, {"rtt": -1}, {"rtt": float("nan")}])
def test_impossible_settings_are_refused(options):
    with pytest.raises(InputError, match=r"must be|at least"):
        measure(**options)


@needs_openssl
@pytest.mark.parametrize(
    ("version", "key", "verify", "fault"),
    [
        ("1.2", "ECDSA", ssl.CERT_REQUIRED, "negotiated TLSv1.3"),
        ("1.3", "RSA", ssl.CERT_REQUIRED, "no RSA certificate from the client"),
        ("1.3", "ECDSA", ssl.CERT_NONE, "no ECDSA certificate from the client"),
    ],
)
def test_another_handshake_than_was_meant_is_noticed(certificates, version, key, verify, fault):
    client, server = (context_of(role, "1.3", "ECDSA", certificates) for role in ("client", "server"))
    server.verify_mode = verify
    with listen(PATIENCE) as listener, ThreadPoolExecutor(1) as pool:
        serving = pool.submit(lambda: server.wrap_socket(accept(listener), server_side=True))
        with (
            client.wrap_socket(connect(listener.getsockname()[1], PATIENCE), server_hostname=LOOPBACK),
            serving.result() as connection,
            pytest.raises(NotMeasured, match=fault),
        ):
            check_negotiated(connection, version, key)


def test_the_relay_delivers_what_was_under_way_when_the_client_hung_up():
    with listen(PATIENCE) as listener:
        with (
            relay(listener.getsockname()[1], 20, PATIENCE) as (port, passed),
            connect(port, PATIENCE) as client,
        ):
            server = accept(listener)
            server.sendall(b"?")
            assert client.recv(1) == b"?"
            client.sendall(b"!")
        with server, server.makefile("rb") as stream:
            assert stream.read() == b"!"
    assert [(each.from_client, each.data) for each in passed] == [(False, b"?"), (True, b"!")]


def test_flights_are_counted_however_tcp_cuts_them():
    def record(kind, length):
        return bytes([kind, 3, 3]) + length.to_bytes(2) + bytes(length)

    hello, finished, request = record(22, 512), record(23, 69), record(23, len(REQUEST) + 17)
    cuts = [(True, hello[:3]), (True, hello[3:]), (False, b"a"), (False, b"b"), (True, finished)]
    cuts += [(True, request[:9]), (True, request[9:]), (False, b"c")]
    passed = [Segment(*cut, 0, 0) for cut in cuts]
    assert request_segment(passed) is passed[6]
    assert flights_before(passed[6], passed) == 1
    with pytest.raises(NotMeasured, match="did not see the request"):
        request_segment(passed[:6])
