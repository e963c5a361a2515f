import math
from datetime import UTC, datetime

import numpy as np
import pytest
from skyfield.api import load, wgs84
from skyfield.earthlib import refract

from tests.host.rig import NOON_S, SITE, SUN, Rig, apart_deg, station, still, sun_distance, table
from theodolite.control.optics import Autofocus
from theodolite.motion import Prediction, Sighting
from theodolite.motion.imm import ImmFilter
from theodolite.motion.orbit import Orbit
from theodolite.mounts import SILENCE_S
from theodolite.sky import astronomy
from theodolite.sky.chart import angles, direction, separation_deg
from theodolite.sky.cues import OrbitCue
from theodolite.sky.refraction import FAR_M, Air
from theodolite.station import Site
from theodolite_sim.range.camera import Lens
from theodolite_sim.range.flights import Satellite
from theodolite_sim.range.head import Mechanics, bearing, unit


def overhead(miss_deg, rate_deg_s, after_s):
    return lambda t: np.array([math.radians(rate_deg_s) * (t - after_s), math.tan(math.radians(miss_deg)), 1])


def rms(values):
    return math.sqrt(np.mean(np.square(values)))


def angle_errors(rig):
    locked = [(row, time_s) for row, time_s in rig.rows if row.locked]
    return [apart_deg(unit(row.azimuth_deg, row.elevation_deg), rig.sight(time_s)) for row, time_s in locked]


def test_the_filter_learns_an_acceleration_and_follows_its_end_within_a_few_frames():
    def true(t):
        return 1000j * (t * t if t < 1 else 2 * t - 1)

    motion, rng, errors = ImmFilter(0j, 1, 640), np.random.default_rng(0), []
    for t in np.arange(120) / 60:
        assert motion.correct(t, true(t) + complex(*rng.normal(0, 0.3, 2)), 0.5, 1)
        errors.append(abs(motion.predict(t + 0.05).position - true(t + 0.05)))
    assert max(errors[30:55]) < 2 and max(errors[55:]) < 14 and max(errors[90:]) < 2
    assert not motion.correct(2.0, true(2) + 100, 0.5, 1)


@pytest.mark.parametrize("latitude", [None, 45, -35])
def test_a_turning_target_is_followed_across_north_with_no_lag(latitude):
    values = station(mount={"geometry": "equatorial"}, second={"travel_deg": [-90, 90]}) if latitude else station()
    if latitude:
        values["site"] = {"latitude_deg": latitude, "longitude_deg": 0, "sun_keep_out_deg": 0}
    rig = Rig(lambda t: unit(340 + 12 * t, 10 + t * t), values, Mechanics(latitude_deg=latitude), utc_s=NOON_S)
    assert rms(rig.run(4)[60:]) < 0.02 and rms(angle_errors(rig)) < 0.01
    azimuths = [row.azimuth_deg for row, _ in rig.rows]
    assert 359 < max(azimuths) < 360 and 0 <= min(azimuths) < 1


def test_angles_allow_for_roll_mirroring_distortion_and_a_rolling_shutter():
    camera = {"rotation_deg": 30, "mirrored": True, "distortion": 0.1, "readout_s": 0.015}

    def error(**wrong):
        values = station(camera=camera | wrong)
        rig = Rig(lambda t: unit(20, 20), values, lens=Lens(10, 30, True, 0.1), facing=unit(16.5, 19))
        rig.readout_s = 0.015
        rig.run(0.4, jog=(1, 0.5))
        return max(angle_errors(rig))

    assert error() < 0.015
    assert error(readout_s=0.0) > 0.08 and error(distortion=0.0) > 0.1 and error(mirrored=False) > 1


def test_the_prediction_moves_with_the_mounts_commanded_path():
    rig = Rig(still())
    rig.run(1)
    rig.run(0.2, jog=(1, 0))
    expected = rig.track.motion.predict(rig.time_s + 1 / 60)
    rig.run(2 / 60, jog=(1, 0))
    row = rig.rows[-1][0]
    assert abs(expected.position - complex(row.x, row.y)) < 2 and expected.velocity.real == pytest.approx(-1800, abs=90)


def test_an_early_position_steers_at_once_and_is_not_kept():
    rig = Rig(still())
    rig.run(1)
    assert rig.loop.steer(rig.time_s, rig.track, Sighting(rig.time_s, 340 + 240j)).rates_deg_s[0] > 3
    assert abs(rig.loop.steer(rig.time_s, rig.track).rates_deg_s[0]) < 0.5


def test_a_mount_that_is_seldom_read_and_has_few_rates_holds_its_target():
    steps = {"rates_deg_s": [1, 3, 8, 20]}
    rig = Rig(lambda t: unit(5 * t, 20 + 2 * t), station(steps, steps, {"delay_s": 0.08}), Mechanics(delay_s=0.08))
    rig.read_every = 10
    assert rig.run(5)[90:].max() < 0.3
    assert {abs(rate) for rates in rig.rates for rate in rates} <= {0, 1, 3, 8, 20}


def test_it_brakes_ahead_of_a_limit_and_keeps_to_its_rate():
    slow = {"max_rate_deg_s": 30, "max_acceleration_deg_s2": 40, "travel_deg": [-60, 60]}
    rig = Rig(still(0), station(slow, mount={"jog_deg_s": 200}), Mechanics(max_acceleration_deg_s2=40))
    rig.run(6, visible=False, jog=(1, 0))
    assert 59.5 < max(first for first, _ in rig.axes) <= 60.01 and max(first for first, _ in rig.rates) == 30


def test_at_the_end_of_its_cable_it_unwinds_and_finds_the_target_again():
    rig = Rig(lambda t: unit(170 + 4 * t, 20), station({"travel_deg": [-190, 190]}, tracking={"coast_s": 8}))
    off = rig.run(13)
    assert max(abs(first) for first, _ in rig.axes) <= 190 and rig.axes[-1][0] == pytest.approx(-138, abs=0.2)
    assert off[-30:].max() < 0.05


def test_near_the_zenith_the_azimuth_starts_early():
    def worst(lead):
        rig = Rig(overhead(1, 5, 5), station({"max_rate_deg_s": 45}), Mechanics())
        if not lead:
            rig.pointer._steering._lead = lambda *_: 0.0
        off = rig.run(11)
        assert off[-30:].max() < 0.05
        return off[60:].max()

    assert worst(lead=True) < 0.6 * worst(lead=False)


def test_a_head_that_can_go_over_the_top_does():
    rig = Rig(overhead(0, 5, 3), station({"travel_deg": [-180, 180]}, {"travel_deg": [0, 180]}))
    assert rig.run(6)[60:].max() < 0.3 and rig.axes[-1][1] > 100


def test_it_coasts_along_a_curve_then_searches_and_finds_a_target_that_turned():
    def sight(t):
        return unit(5 * t, 20 + 0.2 * t * t - 2 * min(max(t - 6, 0), 3))

    rig = Rig(sight, station(tracking={"coast_s": 3}))
    rig.run(4)
    assert rig.run(2, visible=False).max() < 0.2 and rig.modes[-1] == "coasting"
    assert rig.run(3, visible=False)[-1] > 1 and rig.modes[-1] == "searching"
    assert rig.run(6)[-1] < 0.05 and rig.modes[-1] == "tracking"
    rig.run(14, visible=False)
    assert rig.modes[-1] == "holding" and rig.rates[-1] == (0, 0)


def test_nothing_moves_until_it_is_engaged_and_a_jog_lapses():
    rig = Rig(still(), facing=unit(22, 21))
    rig.pointer.safety.stop()
    rig.run(0.5, jog=(1, 1))
    assert set(rig.rates) == {(0, 0)} and not rig.loop.steer(rig.time_s, rig.track).engaged
    rig.track = None
    rig.pointer.safety.engage()
    rig.run(0.1, visible=False, jog=(1, -1))
    assert rig.rates[-1] == (30, -30)
    rig.run(0.6, visible=False)
    assert rig.rates[-1] == (0, 0)


@pytest.mark.parametrize(
    ("spoil", "fault"), [({"gain": -1}, "first axis does not follow"), ({"read_every": 10**6}, "does not report")]
)
def test_a_mount_that_runs_away_or_falls_silent_is_disengaged(spoil, fault):
    rig = Rig(still(), facing=unit(17, 20))
    vars(rig).update(spoil)
    rig.run(2)
    assert fault in rig.pointer.safety.fault and rig.rates[-1] == (0, 0) and abs(rig.axes[-1][0] - 17) < 25


def test_with_a_site_nothing_moves_until_the_time_is_known():
    rig = Rig(still(), station(site=SITE), facing=unit(22, 21))
    rig.run(2)
    assert set(rig.rates) == {(0, 0)} and "time is not known" in rig.pointer.safety.fault


def test_a_target_is_not_followed_through_the_sun():
    rig = Rig(lambda t: unit(140 + 10 * t, 46), station(site=SITE), utc_s=NOON_S)
    rig.run(9)
    assert 15 < sun_distance(rig) < 20


@pytest.mark.parametrize("seed", range(3))
def test_no_jog_enters_the_suns_cone_even_if_the_host_hangs(seed):
    rng = np.random.default_rng(seed)
    rig = Rig(still(140, 40), station(site=SITE, mount={"jog_deg_s": 90}), utc_s=NOON_S)
    for _ in range(12):
        towards = np.subtract((180, 45), rig.head.encoders) + rng.normal(0, 8, 2)
        rig.run(rng.uniform(0.1, 0.6), visible=False, jog=(towards / abs(towards).max()).tolist())
        rig.head.command(rig.time_s + SILENCE_S, (0, 0))
        rig.run(0.9, visible=False, hung=True)
    assert 15 < sun_distance(rig) < 25 and not rig.pointer.safety.fault


def test_a_slew_to_a_cue_goes_round_the_sun():
    cue = table((0, 220, 45), (100, 220, 45))
    rig = Rig(still(220, 45), station(site=SITE), facing=unit(140, 45), utc_s=NOON_S, cue=cue)
    assert rig.run(8, visible=False)[-1] < 0.1 and sun_distance(rig) > 15


def test_a_mount_that_starts_in_the_cone_leaves_it():
    rig = Rig(still(184, 44), station(site=SITE), utc_s=NOON_S)
    rig.run(3, visible=False)
    assert sun_distance(rig) > 2.9 and 15 < apart_deg(rig.boresights[-1], SUN) < 20


def test_a_cue_is_followed_until_lock_and_again_after_it():
    cue = table(*((t, (350 + 4 * t) % 360, 30 + 10 * math.sin(t / 2)) for t in np.arange(0, 12, 0.5)))
    rig = Rig(lambda t: unit(351 + 4 * t, 30 + 10 * math.sin(t / 2)), facing=unit(320, 10), cue=cue)
    assert rig.run(2, visible=False)[-1] == pytest.approx(0.8, abs=0.15) and rig.modes[-1] == "cued"
    assert rig.run(2)[-1] < 0.05
    assert rig.run(2.9, visible=False)[-1] < 0.5 and rig.modes[-1] == "cued" and not rig.loop.sky.given_up
    rig.run(0.5, visible=False)
    assert rig.loop.sky.given_up and rig.modes[-1] == "searching"


def test_a_launch_cue_needs_a_steady_lock_and_returns_to_the_pad_after_a_false_start():
    rig = Rig(still(20, 1), launch=(20, 300))
    rig.run(0.2)
    assert rig.run(0.5, visible=False).max() < 0.1
    rig.run(1)
    assert rig.run(0.5, visible=False)[-1] == pytest.approx(3.3, abs=0.3)  # the pad is still in the picture
    assert rig.run(5, visible=False)[-1] < 0.1


def test_the_sun_and_a_star_are_where_they_should_be():
    site = Site(**SITE)
    assert separation_deg(astronomy.sun(site, NOON_S), direction(180, 45)) < 0.1
    midsummer_s = datetime(2030, 6, 21, 12, 1, 50, tzinfo=UTC).timestamp()
    assert separation_deg(astronomy.sun(site, midsummer_s), direction(180, 45 + 23.44)) < 0.1
    now = load.timescale(builtin=True).from_datetime(datetime.fromtimestamp(NOON_S, UTC))
    ascension, declination, _ = wgs84.latlon(45, 0).at(now).from_altaz(alt_degrees=30, az_degrees=250).radec()
    assert angles(astronomy.star(site, NOON_S, 15 * ascension.hours, declination.degrees)) == pytest.approx(
        (250, 30), abs=0.01
    )


@pytest.mark.parametrize("elevation", [1, 10, 45, 80])
def test_a_star_is_refracted_in_full_and_a_near_target_hardly(elevation):
    far, near = Air(None, FAR_M), Air(None, 300)
    lift = float(refract(elevation, 10, 1010)) - elevation
    assert angles(far.apparent(5, elevation))[1] - elevation == pytest.approx(lift, rel=0.1)
    assert far.true_angles(far.apparent(5, elevation)) == pytest.approx((5, elevation), abs=1e-3)
    assert 0 < angles(near.apparent(5, elevation))[1] - elevation < 1.5 / 3600


def test_an_orbit_shrugs_off_a_brief_miss_and_follows_a_lasting_drift():
    orbit = Orbit(lambda t: 300 * t + 0j, 0.0, Prediction(0j, 300 + 0j, 0.3))
    misses = []
    for n in range(1, 180):
        t = n / 60
        truth = 300 * t + 40j * max(t - 1, 0)
        misses.append(abs(orbit.predict(t).position - truth))
        orbit.correct(t, truth + 5 * (n in (30, 31)), 0.5, 1.0)
    assert max(misses[:59]) < 0.5 and max(misses) < 5 and misses[-1] < 0.1


def test_a_tle_is_followed_to_its_clock_error_and_refused_when_stale():
    flight = Satellite(0, 20)
    cue = OrbitCue(flight.elements, Site(latitude_deg=flight.latitude_deg, longitude_deg=flight.longitude_deg))
    for t in (3.3, 20.0, 20.6):
        cued = unit(*cue.angles(flight.start_utc_s + t))
        assert min(apart_deg(cued, flight.position(t + late)) for late in (-0.2, 0.2)) < 1 / 3600
    assert bearing(flight.position(20))[1] == pytest.approx(80, abs=0.3)
    assert not cue.problem(flight.start_utc_s) and "40 days" in cue.problem(flight.start_utc_s + 40 * 86400)


@pytest.mark.parametrize("start", [0.0, 0.3, 1.0])
def test_autofocus_climbs_to_the_peak_and_stays(start):
    focus, rng, goals = Autofocus(start), np.random.default_rng(0), []
    for _ in range(600):
        focus.take(1 / (0.01 + (focus.goal - 0.6) ** 2) * rng.normal(1, 0.002), focus.goal)
        goals.append(focus.goal)
    assert np.abs(np.array(goals[-200:]) - 0.6).max() < 0.015
