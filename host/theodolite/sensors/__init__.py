"""The register settings of each image sensor. Nothing here touches the bus."""

from theodolite.sensors.base import Sensor
from theodolite.sensors.mt9v034 import Mt9v034
from theodolite.sensors.ov5640 import Ov5640
from theodolite.sensors.ov7670 import Ov7670

SENSORS: tuple[Sensor, ...] = (Ov7670(), Ov5640(), Mt9v034())
