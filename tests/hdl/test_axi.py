import numpy as np
import pytest
from cocotb.triggers import ClockCycles, RisingEdge

from theodolite.cli import main
from theodolite.link.decoder import Decoder
from theodolite_hdl.axi import AxiDatapath
from theodolite_hdl.protocol import registers
from theodolite_hdl.protocol.commands import CommandHeader, encode_commit
from theodolite_hdl.protocol.profile import Profile
from theodolite_hdl.protocol.registers import Settings, Window
from theodolite_hdl.protocol.reports import Kind
from theodolite_sim.bench import simulate, until, word
from theodolite_sim.model.device import Model
from theodolite_sim.picture import Picture

WIDTH, HEIGHT, PROFILE = 16, 6, Profile(16, 8, lanes=2)


async def send(dut, stream, **beat):
    for name, value in {**beat, "tvalid": 1}.items():
        dut[f"{stream}_{name}"].value = value
    await until(dut, dut[f"{stream}_tready"])
    dut[f"{stream}_tvalid"].value = 0


async def loses_no_frame_of_a_source_that_waits(dut):
    rng, model, sent = np.random.default_rng(0), Model(PROFILE), bytearray()
    writes = [
        (registers.SETTINGS_ADDRESS, Settings(WIDTH, HEIGHT).pack()),
        (registers.window_address(0), Window(width=WIDTH, height=HEIGHT, fix=1).pack()),
        (registers.table_address(0), rng.bytes(8)),
    ]
    model.send(command := encode_commit(CommandHeader(), writes))
    for byte in command:
        await send(dut, "s_axis_command", tdata=byte)
    await ClockCycles(dut.clk, 600)
    frames = rng.integers(8, size=(5, HEIGHT, WIDTH, 3), dtype=np.uint8)
    for number, frame in enumerate(frames):
        for n, beat in enumerate(frame.reshape(-1, 6)[: 20 if number == 2 else None]):
            await send(dut, "s_axis_video", tdata=word(beat), tuser=n == 0, tlast=n % 8 == 7)
    for _ in range(7000):
        dut.m_axis_report_tready.value = ready = rng.random() < 0.5
        await RisingEdge(dut.clk)
        if ready and dut.m_axis_report_tvalid.value:
            sent.append(int(dut.m_axis_report_tdata.value))
    expected = Decoder().feed(b"".join(model.expose(Picture(frame[..., 0]), 0) for frame in frames))
    fixes = [report for report in Decoder().feed(bytes(sent)) if report.kind is Kind.FIX and not report.damaged]
    assert [fix.frame for fix in fixes] == [0, 1, 4] and all(fix in expected for fix in fixes), "2 is short, 3 ends it"


def test_axi_stream():
    simulate(AxiDatapath(PROFILE), loses_no_frame_of_a_source_that_waits)


@pytest.mark.parametrize(("width", "status"), [("64", 0), ("5000", 1)])
def test_export(tmp_path, width, status):
    out = tmp_path / "theodolite.v"
    assert main(["export", "--out", str(out), "--width", width, "--height", "48", "--paper"]) == status
    assert "input [23:0] s_axis_video_tdata" in out.read_text() if status == 0 else not out.exists()
