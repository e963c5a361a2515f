import numpy as np
import pytest

from theodolite.link.commander import Commander, Program
from theodolite.link.decoder import Decoder
from theodolite_hdl.protocol.registers import Settings, Window, table_address
from theodolite_hdl.protocol.reports import Kind
from theodolite_sim.model.device import Model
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


def test_a_table_goes_as_changes_and_whole_again_after_a_lost_commit():
    rng, model, decoder, commander = np.random.default_rng(0), Model(), Decoder(), Commander(Settings(8, 8))
    table, sizes = np.zeros(256, np.uint8), []
    for frame in range(10):
        table = table.copy()
        table[frame] = 2
        command = commander.commit(frame, [Program(Window(), table), Program()])
        sizes.append(len(command))
        model.send(b"" if frame == 3 else command)
        commander.acknowledge(decoder.feed(model.expose(random_picture(rng, 8, 8), 0))[0])
    assert [size > 256 for size in sizes] == [frame in (0, 6) for frame in range(10)]
    assert model.registers.memory[table_address(0) :][:256] == table.tobytes()


def test_a_value_that_does_not_fit_its_register_is_refused():
    assert Window.unpack(Window(x=-8192, vy=2047).pack()) == Window(x=-8192, vy=2047)
    for bad in (Window(x=8192), Window(x=-8193), Window(width=-1)):
        with pytest.raises(ValueError, match="does not fit"):
            bad.pack()
