"""A sensor's registers, through the I2C bridge."""

from functools import partial

from theodolite.board.link import Link, Steps
from theodolite.errors import InputError
from theodolite.sensors.base import Sensor
from theodolite_hdl.protocol.service import Operation, Reply, Transfer


class CameraFault(InputError):
    """The camera, or a wire to it, is not as it should be."""


class BoardReset(InputError):
    def __init__(self) -> None:
        super().__init__("the board has been reset")


class Bus:
    def __init__(self, link: Link, sensor: Sensor, address: int) -> None:
        self._link, self.sensor, self.address = link, sensor, address

    def _transfer(self, data: bytes, read: bool = False, stop: bool = True) -> Steps[Reply | None]:
        word = int.from_bytes((bytes([self.address << 1 | read]) + data).ljust(4, b"\xff"))
        reply = yield from self._link.ask_once(Operation.TRANSFER, Transfer(len(data), read, stop).pack()[0], word)
        if reply and reply.unanswered:
            if self._link.passing and not reply.awake:
                raise BoardReset
            if not stop:
                yield from self._link.ask(Operation.TRANSFER, Transfer().pack()[0], word)  # frees the bus
            raise CameraFault(f"the {self.sensor.name} has stopped answering; check its power, SCL and SDA")
        return reply

    def write(self, register: int, value: int) -> Steps[None]:
        data = register.to_bytes(self.sensor.register_bytes) + value.to_bytes(self.sensor.value_bytes)
        yield from self._link.persist(partial(self._transfer, data))

    def read(self, register: int) -> Steps[int]:
        def attempt() -> Steps[int | None]:
            """Repeats both the address and the read, as a read moves the sensor's register pointer on."""
            pointer = register.to_bytes(sensor.register_bytes)
            reply = yield from self._transfer(pointer, stop=not sensor.repeated_start)
            reply = reply and (yield from self._transfer(b"\xff" * sensor.value_bytes, read=True))
            return None if reply is None else reply.data & (1 << 8 * sensor.value_bytes) - 1

        sensor = self.sensor
        return self._link.persist(attempt)
