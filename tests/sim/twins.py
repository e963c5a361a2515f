from theodolite.link.decoder import Decoder
from theodolite_sim.model.device import Model
from theodolite_sim.rtl import Rtl


class Twins:
    """Both engines, which must agree on every report."""

    def __init__(self, profile, **options):
        self.engines = [(Model(profile), Decoder()), (Rtl(profile, **options), Decoder())]

    def send(self, commands):
        for engine, _ in self.engines:
            engine.send(commands)

    def expose(self, picture, timestamp=0):
        model, rtl = (sorted(decoder.feed(engine.expose(picture, timestamp))) for engine, decoder in self.engines)
        assert rtl == model
        return {(report.kind, report.window): report.body for report in model}
