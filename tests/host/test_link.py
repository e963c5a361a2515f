import numpy as np
import pytest

from theodolite.link.commander import Commander, Program
from theodolite.link.decoder import Decoder, Report
from theodolite_hdl.protocol.profile import LEAN_PROFILE
from theodolite_hdl.protocol.registers import Panel, Settings, Window, table_address, window_address
from theodolite_hdl.protocol.reports import SYNC, URGENT_PAYLOAD, Fix, Kind
from theodolite_sim.model.device import Model
from theodolite_sim.picture import Picture
from theodolite_sim.stimulus import random_commit, random_picture


@pytest.fixture(scope="module")
def frames():
    rng, model, settings = np.random.default_rng(0), Model(), Settings(40, 30)
    sent = []
    for frame in range(40):
        model.send(random_commit(rng, frame, settings))
        sent.append(model.expose(random_picture(rng, 40, 30), (1 << 32) - 200_000 + 16_000 * frame))
    return sent


def test_time_goes_on_past_the_counters_wrap(frames):
    times = [report.time_s for report in Decoder().feed(b"".join(frames)) if report.kind is Kind.STATUS]
    assert np.allclose(np.diff(times), 0.016)


@pytest.mark.parametrize("seed", range(20))
def test_faults_lose_reports_but_never_change_one(frames, seed):
    rng, clean = np.random.default_rng(seed), Decoder().feed(b"".join(frames))
    damaged = bytearray(b"".join(frames[:-3]))
    for _ in range(15):
        at, length = int(rng.integers(1000, len(damaged))), int(rng.choice([1, 2, 64, 300]))
        damaged[at : at + length] = [b"", rng.bytes(length), damaged[at : at + length] * 2][rng.integers(3)]
    data, decoder, reports = bytes(damaged[rng.integers(50) :]) + b"".join(frames[-3:]), Decoder(), []
    while data:
        size = int(rng.integers(1, 200))
        reports += decoder.feed(data[:size])
        data = data[size:]
    assert set(reports) < set(clean) and len(reports) > len(clean) - 40
    assert [each for each in clean if each.frame >= 38] == [each for each in reports if each.frame >= 38]
    assert decoder.errors.stray_bytes and decoder.errors.lost_packets


def test_projections_come_out_as_the_fix_of_a_full_build():
    rng, settings = np.random.default_rng(0), Settings(120, 90)
    table = np.uint8(2) * (np.arange(256) > 127).astype(np.uint8)
    command = Commander(settings).commit(0, [Program(Window(5, 3, 100, 80, fix=1), table), Program()], Panel())
    picture, sent = Picture(rng.integers(256, size=(90, 120), dtype=np.uint8)), []
    for model in (Model(), Model(LEAN_PROFILE)):
        model.send(command)
        sent.append(model.expose(picture, 0))
    full, lean = (Decoder().feed(data) for data in sent)
    assert len(sent[1]) > 10 * URGENT_PAYLOAD and lean == full and Fix.unpack(lean[1].body).size > 3000


@pytest.mark.parametrize("seed", range(5))
def test_noise_gives_no_report_and_is_not_kept(seed):
    rng, decoder = np.random.default_rng(seed), Decoder()
    noise = rng.choice(np.array([SYNC, 0, 40, 255], np.uint8), 20_000).tobytes()
    assert not decoder.feed(noise)
    assert decoder.errors.stray_bytes > len(noise) - 100


@pytest.mark.parametrize("seed", range(6))
def test_whichever_commits_land_the_one_in_force_is_exact(seed):
    """Commits are lost and repeated and statuses lost, for long enough that the numbers wrap during an outage."""
    rng, model, decoder, commander = np.random.default_rng(seed), Model(), Decoder(), Commander(Settings(8, 8))
    table, picture, commands, checked = np.zeros(256, np.uint8), random_picture(rng, 8, 8), [], set()
    for frame in range(700):
        table = table.copy()
        table[rng.integers(256)] = rng.integers(3)
        commands.append(commander.commit(frame, [Program(Window(x=rng.integers(2)), table), Program()], Panel()))
        if frame == 0 or (rng.random() < 0.7 and not 200 < frame < 500):
            model.send(commands[-1] + commands[max(frame - rng.integers(5), 0)])
        memory = bytes(model.registers.memory)
        (status,) = decoder.feed(model.expose(picture, 0))
        program = commander.in_force(status).programs[0]
        assert memory[table_address(0) :][:256] == program.table.tobytes()
        assert Window.unpack(memory[window_address(0) :]) == program.window
        checked.add(commander.in_force(status).serial)
        if rng.random() < 0.8:
            commander.acknowledge(status)
    assert len(checked) > 200 and np.median([len(command) for command in commands[:200]]) < 256


def test_an_earlier_hosts_commits_are_not_taken_for_ours():
    for in_force in (0, 1, 127, 128, 250, 255):
        commander, status = Commander(Settings(8, 8)), Report(Kind.STATUS, 0, 100, 0.0, in_force, False, b"")
        commander.acknowledge(status)
        for frame in range(102, 110):
            commander.commit(frame, [Program(), Program()], Panel())
        theirs = [status._replace(frame=110, commit=(in_force + n) % 256) for n in range(10)]
        assert not any(map(commander.in_force, theirs))


def test_a_value_that_does_not_fit_its_register_is_refused():
    assert Window.unpack(Window(x=-8192, vy=2047).pack()) == Window(x=-8192, vy=2047)
    for bad in (Window(x=8192), Window(x=-8193), Window(width=-1)):
        with pytest.raises(ValueError, match="does not fit"):
            bad.pack()
