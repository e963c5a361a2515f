"""A small draw of the campaign in docs/safety.md."""

import pytest

from bench.stations import COPED, FAULTS, LISTED, NAMED, faulty, outcome, real


def test_stations_that_are_a_little_wrong_hold_what_a_perfect_file_holds():
    flights = [real(seed) for seed in range(4)]
    assert not any(flight.past_limit or flight.in_cone or flight.stopped for flight in flights)
    lost = [seed for seed, flight in enumerate(flights) if not flight.held]
    assert len(lost) < len(flights) and sum(real(seed, perfect=True).held for seed in lost) <= 1


@pytest.mark.parametrize("seed", range(len(FAULTS)), ids=list(FAULTS))
def test_a_gross_fault_is_coped_with_or_stops_the_mount_near_the_targets_path(seed):
    fault, flight = faulty(seed)
    assert outcome(fault, flight) in (COPED, NAMED, LISTED) and not (flight.past_limit or flight.in_cone), flight
