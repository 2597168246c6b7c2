"""The times here are made up or simulated. None is read from a clock."""

from random import Random

import pytest

pytest.importorskip("simpy")

from n32verify.analyses.cost.settings import Route, read_settings
from n32verify.analyses.cost.tally import tallies, timeline
from n32verify.analyses.cost.timing import TimedRun
from n32verify.analyses.simulation.network import NetworkModel, journey
from support.cost_models import description, tally_of, with_settings

FAR = Route("", 100)


class Losing(Random):
    """Loses the packets with these numbers. The SYN is 0."""

    def __init__(self, *numbers):
        super().__init__()
        self.draws = (0 if number in numbers else 0.999 for number in range(10_000))

    def random(self):
        return next(self.draws)


def arrival(tmp_path, size, route, *lost):
    own = with_settings(tmp_path, f"format = 1\n[function]\nblob = {{ bytes = {size} }}\n")
    program = tally_of(own, description("send blob(key)", "receive _", "function blob(x)")).program
    done = NetworkModel(program).trial(route._replace(loss=1), {}, Losing(*lost))
    return done.get(program.order[-1])


def test_with_nothing_lost_it_is_costs_timeline_after_one_round_trip(suite):
    chance = Random(1)
    for model in (each for each in suite.model_ids if "/" not in each):
        for tally in tallies(suite.load(model).protocol, read_settings(suite)):
            durations = {place: chance.uniform(0, 9) for place in tally.program.order}
            expected = timeline(tally.program, durations, FAR.rtt)
            done = NetworkModel(tally.program).trial(FAR, durations, chance)
            assert done == pytest.approx({p: time + FAR.rtt for p, time in expected.items() if time >= 0})


@pytest.mark.parametrize(
    ("segments", "lost", "time"),
    [
        (1, [], 150),
        (10, [], 150),
        (11, [], 250),  # The initial window is full.
        (30, [], 250),
        (31, [], 350),
        (1, [0], 1150),
        (1, [1], 1150),
        (1, [0, 1], 3150),
        (1, [2], 450),  # A timeout of three round trips.
        (1, [2, 3], 1050),
        (1, [3], 150),  # Only the acknowledgement is lost.
        (4, [2], 250),  # Three duplicate acknowledgements.
        (3, [2], 450),
        (1, range(7), None),
        (1, range(2, 18), None),
    ],
)
def test_tcp_by_hand(tmp_path, segments, lost, time):
    assert arrival(tmp_path, segments * 1460, FAR, *lost) == time


def test_bandwidth_counts_headers_and_causes_no_timeout(tmp_path):
    bits = 8 * (2 * 40 + 5 * 1500)
    assert arrival(tmp_path, 5 * 1460, Route("", 10, bandwidth=27)) == pytest.approx(15 + bits / 27)


def test_the_seed_decides_and_loss_lengthens_the_tail(suite):
    run, lossy = TimedRun(tally_of(suite, "0rtt"), (), ((),)), FAR._replace(loss=5, jitter=2)
    first, again, other = (journey(run, lossy, 200, seed) for seed in (1, 1, 2))
    assert first == again != other
    assert 150 < first.request.p50 < 200 and first.request.p99 > 1000
    assert journey(run, FAR, 200, 1).request.p99 == 150


def test_a_hopeless_route_ends(suite):
    found = journey(TimedRun(tally_of(suite, "full"), (), ((),)), FAR._replace(loss=99), 50, 0)
    assert (found.failures, found.end) == (50, None)


def test_a_setup_that_receives_is_waited_for_as_in_cost(suite):
    setup = "store keys\nsetup registrar:\n  receive enrol: name\n  put keys[name] = name"
    client = "send hello: hash(AppData1)\n  receive welcome: name\n  read keys[name] as _"
    server = "receive hello: _\n  new name\n  send enrol: name\n  send welcome: name"
    program = tally_of(
        suite, description(f"{client}\n  send done: key", f"{server}\n  receive done: _", setup)
    ).program
    durations = {place: 70 if program.party(place) == "registrar" else 1 for place in program.order}
    expected = timeline(program, durations, FAR.rtt)
    done = NetworkModel(program).trial(FAR, durations, Random(0))
    assert done == pytest.approx({p: time + FAR.rtt for p, time in expected.items() if time >= 0})
