import numpy as np
import pytest

from theodolite_sim.sensors import SENSORS, Mt9v034, Ov7670


def awake(kind):
    sensor = kind(lambda _, width, height: np.full((height, width), 100, np.uint8))
    sensor.pins(reset_n=1, power_down=0)
    return sensor


def send(sensor, *data, stop=True):
    sensor.start()
    answered = all(map(sensor.write, (sensor.address << 1, *data)))
    if stop:
        sensor.stop()
    return answered


@pytest.mark.parametrize("kind", SENSORS.values())
def test_a_sensor_is_silent_until_it_is_set_up_and_deaf_until_it_is_awake(kind):
    sensor = awake(kind)
    assert send(sensor) and sensor.timing() is None
    for pins in ((0, 0), (1, 1)):
        sensor.pins(*pins)
        assert not send(sensor)


@pytest.mark.parametrize(("kind", "register", "first"), [(Ov7670, 0x0A, 0x76), (Mt9v034, 0x00, 0x13)])
@pytest.mark.parametrize("stop", [True, False])
def test_only_the_ov7670_fails_on_a_repeated_start(kind, register, first, stop):
    sensor, fails = awake(kind), kind is Ov7670 and not stop
    send(sensor, register, stop=stop)
    sensor.start()
    assert (sensor.write(sensor.address << 1 | 1), sensor.read()) == ((False, 0xFF) if fails else (True, first))


def test_the_mt9v034_gives_its_datasheets_default_rate_and_no_short_rows():
    sensor = awake(Mt9v034)
    sensor.xclk_hz = 26.66e6
    for register, value in {1: 1, 2: 4, 3: 480, 4: 752, 5: 94, 6: 45, 7: 0x188, 0x0D: 0x300, 0xAF: 3}.items():
        send(sensor, register, *value.to_bytes(2))
    assert sensor.timing().frame_s == pytest.approx(0.01666, abs=1e-5) and sensor.frame(0).shape == (480, 752)
    send(sensor, 4, *(320).to_bytes(2))
    assert sensor.timing() is None
