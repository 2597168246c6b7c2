import socket

import psutil
import pytest

pytest.importorskip("cryptography")

from n32verify.analyses.cost.settings import read_settings
from n32verify.analyses.cost.tally import tallies
from n32verify.analyses.simulation.load import LoadTest
from n32verify.analyses.simulation.schedule import Schedule
from support.cost_models import description, tally_of


def loaded(suite, hosts, model, loads=(7,), connections=20):
    return LoadTest(tally_of(suite, model), *hosts).run(loads, connections, lambda _: None)


@pytest.mark.parametrize(
    ("model", "accepted"),
    [
        ("full", 100),
        ("0rtt", 100),
        ("0rtt-fs", 1),
        ("0rtt/single-use-ticket", 1),
        ("0rtt-fs/racy-cache", 100),
        ("0rtt-fs/algorithm-7", 100),
        ("0rtt-fs/algorithm-7-atomic", 1),
        ("0rtt-fs/lifetime", 1),
    ],
)
def test_copies_of_one_flight_are_accepted_as_the_verdicts_say(suite, hosts, model, accepted):
    result = loaded(suite, hosts, model, loads=(1, 30))
    assert [(each.connections, each.failures) for each in result.levels] == [(20, 0), (30, 0)]
    assert (result.copies.sent, result.copies.accepted) == (100, accepted)
    assert sum(result.copies.causes.values()) == 100 - accepted
    assert result.copies.carries_request == (model != "full")


@pytest.mark.slow
def test_every_kind_of_shipped_model_runs_without_a_failure(suite, hosts):
    for model in (each for each in suite.model_ids if "/" not in each):
        for tally in tallies(suite.load(model).protocol, read_settings(suite)):
            (level,) = LoadTest(tally, *hosts).run([10], 20, lambda _: None).levels
            assert (level.failures, level.causes) == (0, {}), tally.name


def test_memory_follows_what_the_server_keeps(suite, hosts):
    plain, tickets = (loaded(suite, hosts, each).memory for each in ("psk-only", "0rtt-fs"))
    assert plain.per_unused_ticket is None
    assert 134 < tickets.per_unused_ticket < 2000
    assert 0 < plain.idle < plain.per_connection < tickets.per_connection


def test_a_failure_is_counted_with_its_step(suite, hosts):
    text = description("send hash(AppData1)", 'receive _\n  unique doors["only"]', "store doors")
    result = loaded(suite, hosts, text)
    (level,) = result.levels
    assert (level.failures, level.per_second, level.latency, result.memory) == (20, 0, None, None)
    assert level.causes == {"server stops at `unique doors`: the store `doors` already has this key": 20}


@pytest.mark.parametrize(("start", "accepted"), [("start server", 1), ("start many server", 100)])
def test_a_single_start_serves_one_copy(suite, hosts, start, accepted):
    text = description("send hash(AppData1)", "receive _").replace("start server", start)
    assert loaded(suite, hosts, text).copies.accepted == accepted


def test_the_else_of_a_binding_runs_its_condition(suite, hosts):
    server = """receive box
  if text = open(key, "0", box):
    stop
  else:
    request = open(key, "1", box)
    event done(request)"""
    assert loaded(suite, hosts, description('send seal(key, "1", AppData1)', server)).levels[0].failures == 0


def test_the_client_is_not_given_the_servers_secrets(suite):
    schedule = Schedule.of(tally_of(suite, "0rtt-fs"))
    given = [
        {schedule.program.step(each).name for each in side.provided}
        for side in (schedule.client, schedule.server)
    ]
    assert given == [{"start client"}, {"put tickets"}]


def test_the_server_is_on_loopback_and_outlives_stray_bytes(suite, hosts):
    test = LoadTest(tally_of(suite, "psk-only"), *hosts)
    sockets = [each for child in psutil.Process().children() for each in child.net_connections()]
    (address,) = (each.laddr for each in sockets if each.status == psutil.CONN_LISTEN)
    assert address.ip == "127.0.0.1"
    for stray in (b"", b"GET / HTTP/1.0\r\n\r\n"):
        with socket.create_connection(address, 30) as line:
            line.sendall(stray)
            line.shutdown(socket.SHUT_WR)
            assert line.recv(1) == b""
    assert test.run([2], 4, lambda _: None).levels[0].failures == 0


def test_no_copies_are_counted_if_the_client_waits_before_it_sends(suite, hosts):
    client = "read directory[key] as name\n  send seal(key, name, AppData1)"
    server = "new name\n  put directory[key] = name\n  receive box\n  unique seen[box]"
    text = description(client, server, "store directory\nstore seen").replace("start", "start many")
    result = loaded(suite, hosts, text)
    assert (result.levels[0].failures, result.copies) == (0, None)
