"""The console's server, and its page in a real browser."""

import asyncio
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from urllib.parse import urlsplit

import aiohttp
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.host.boards import Live, Turning, cable_to
from tests.host.operating import HEIGHT, SECOND, WIDTH, centre, luma, rows, run, write_folder
from tests.host.rig import station
from theodolite import InputError
from theodolite.cli import main
from theodolite.console import pacing
from theodolite.console.access import Access
from theodolite.console.server import Console
from theodolite.link.preview import Preview
from theodolite.media.table import COLUMNS, rounded
from theodolite.mounts.opening import open_mount
from theodolite.outputs import Destinations
from theodolite.outputs.frame_view import FrameView
from theodolite.run.hindsight import Hindsight
from theodolite.run.outputs import Outputs
from theodolite.run.pictures import EnginePicture
from theodolite.run.replay import Replay
from theodolite.session.events import Action
from theodolite.session.results import Tracked
from theodolite.tracking.pointing import Pointing
from theodolite.tracking.track import Estimate
from theodolite_sim.picture import Picture

ANY_PORT = "127.0.0.1", 0
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu", "--disable-quic"]
GREEN = "#state.locked:text-is('Locked')"
STATUS = {
    "health": {"lost_packets": 3},
    "mount": {"azimuth_deg": 12.5, "elevation_deg": 40.0, "engaged": False, "mode": "stopped", "fault": ""}
    | {"field_deg": 4.0, "jog_deg_s": 30.0},
    "exposure": {"ms": 2.0, "gain": 1.0, "auto": True},
    "recording": None,
}


class Bench:
    """A console with no loop behind it."""

    def __init__(self):
        self.actions, self.hindsight = SimpleQueue(), Hindsight()
        self.console = Console(ANY_PORT, self.actions, self.hindsight.carry)
        (self.url,) = self.console.urls

    def show(self, frame, rotation_deg=0.0, **seen):
        row = replace(Estimate.unknown(frame, frame / 30, 0), rotation_deg=rotation_deg)
        tracked = Tracked(frame, row.time_s, None, [row], (), 0, [])
        table = [rounded({name: getattr(row, name) for name in COLUMNS})]
        view = FrameView(WIDTH, HEIGHT, tracked, table, **seen or {"picture": EnginePicture(Picture(luma(frame)))})
        self.hindsight.keep(view)
        self.console.show([view], True, STATUS.copy)

    def next(self, *, but=()):
        while (action := self.actions.get(timeout=10)) in but:
            pass
        return action


@pytest.fixture
def bench():
    bench = Bench()
    with closing(bench.console):
        bench.show(0)
        yield bench


def action(name, *values, **more):
    return Action(0.0, name, values, **more)


def converse(url, talk, **headers):
    async def connected():
        headers.setdefault("Origin", url.rstrip("/"))
        async with aiohttp.ClientSession() as client, client.ws_connect(url + "link", headers=headers) as link:
            return await talk(link)

    with ThreadPoolExecutor() as pool:  # this thread may have Playwright's event loop
        return pool.submit(asyncio.run, connected()).result()


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://example.org"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": ""},
        {"Host": "example.org", "Origin": "http://example.org"},
    ],
)
def test_another_site_cannot_steer(bench, headers):
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        converse(bench.url, lambda link: link.send_json({"name": "engage"}), **headers)
    assert bench.actions.empty()


def test_beyond_loopback_every_request_needs_the_token():
    access, host = Access("0.0.0.0", "0.0.0.0", 8470), "192.168.4.2:8470"
    assert len(access.prefix) > 20 and access.prefix != Access("0.0.0.0", "0.0.0.0", 8470).prefix
    assert access.urls and all(url.endswith(access.prefix) for url in access.urls)
    assert not access.refusal(access.prefix + "link", host, f"http://{host}", steering=True)
    for path in ("/", "/link", "/é", access.prefix[:-2] + "/link"):
        assert access.refusal(path, host, f"http://{host}", steering=False)
    assert access.refusal(access.prefix, "example.org:8470", None, steering=False)


def test_it_listens_on_loopback_and_names_a_port_that_is_taken():
    with closing(Console(None, None)) as first, closing(Console(None, None)) as second:
        one, other = (urlsplit(console.urls[0]) for console in (first, second))
        assert one.hostname == other.hostname == "127.0.0.1" and one.port != other.port
        with pytest.raises(InputError, match=f"cannot listen on 127.0.0.1:{one.port}"):
            Console((one.hostname, one.port), None)


def test_malformed_requests_reach_nothing(bench):
    async def talk(link):
        for text in (
            "{",
            '{"name": "launch"}',
            '{"name": "jog", "values": [2, 0]}',
            '{"name": "jog", "values": [NaN, 0]}',
            '{"name": "pick", "values": [1]}',
            '{"name": "release", "target": 2}',
            '{"name": "exposure", "values": [0, 1]}',
            '{"name": "stop"}',
        ):
            await link.send_str(text)

    converse(bench.url, talk)
    assert bench.next() == action("stop")


def test_a_jog_ends_when_its_browser_goes_away(bench):
    converse(bench.url, lambda link: link.send_json({"name": "jog", "values": [0.5, -1]}))
    assert [bench.next(), bench.next()] == [action("jog", 0.5, -1), action("jog", 0, 0)]


def test_a_browser_that_stops_reading_holds_up_neither_the_loop_nor_a_stop_nor_the_exit():
    bench = Bench()
    address = urlsplit(bench.url)

    def framed(name):
        text = json.dumps({"name": name}).encode()
        return bytes([0x81, 0x80 | len(text), 0, 0, 0, 0]) + text

    with socket.socket() as stalled, closing(bench.console):
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect((address.hostname, address.port))
        stalled.sendall(
            f"GET /link HTTP/1.1\r\nHost: {address.netloc}\r\nOrigin: http://{address.netloc}\r\nUpgrade: websocket\r\n"
            f"Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode()
        )
        assert stalled.recv(12) == b"HTTP/1.1 101"
        bench.console.notify("." * 2_000_000)  # so that a few updates fill every buffer
        for frame in range(10):
            stalled.sendall(framed("next"))
            bench.show(frame)
            time.sleep(0.05)
        stalled.sendall(framed("stop"))
        assert bench.next() == action("stop")

        async def talk(link):
            await link.send_json({"name": "next"})
            return json.loads((await link.receive_bytes()).split(b"\n")[0])

        assert converse(bench.url, talk)["rows"][0]["frame"] == 9


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    with closing(browser.new_page(viewport={"width": 1280, "height": 800})) as page:
        errors, hosts = [], set()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield page
    assert not errors and hosts <= {"127.0.0.1", None}


def on_screen(page, position, width=WIDTH):
    box = page.locator("#picture").bounding_box()
    position = complex(box["x"], box["y"]) + position * box["width"] / width
    return position.real, position.imag


def showing(page, frame):
    expect(page.locator("#picture")).to_have_attribute("data-frame", str(frame))


def test_a_pick_is_on_the_frame_that_was_seen(bench, page):
    page.goto(bench.url)
    showing(page, 0)
    page.mouse.move(*on_screen(page, 90 + 190j))  # on empty sky, so that the pick is not carried forward
    page.mouse.down()
    bench.show(50)
    expect(page.locator("#readings")).to_contain_text("frame 50")
    page.mouse.move(*on_screen(page, 120 + 210j))
    page.mouse.up()
    pick = bench.next()
    assert (pick.name, pick.frame, pick.target) == ("pick", 0, 0) and pick.values == pytest.approx(
        (90, 190, 30, 20), abs=1
    )

    showing(page, 50)
    bench.show(60, preview=Preview(55, 4, luma(55)[::4, ::4]))
    showing(page, 55)
    page.click("#target-1")
    page.mouse.click(*on_screen(page, 200 + 40j))
    pick = bench.next()
    assert (pick.frame, pick.target) == (55, 1) and pick.values == pytest.approx((200, 40), abs=1)

    page.click("#upright")
    bench.show(70, rotation_deg=90.0)
    showing(page, 70)
    page.mouse.click(*on_screen(page, 210 + 120j))
    assert bench.next().values == pytest.approx((160, 70), abs=1)


@pytest.mark.parametrize("place", [(100, 120), (88, 108, 24, 24)])
def test_a_pick_catches_up_with_a_target_that_has_moved_on(bench, place):
    for frame in range(1, 31):
        bench.show(frame)

    async def pick_and_release(link):
        await link.send_json({"name": "pick", "values": place, "frame": 0})
        await link.send_json({"name": "release"})

    converse(bench.url, pick_and_release)
    pick, moved = bench.next(), centre(34) - centre(0)
    assert abs(moved) > 50 and pick.frame == 30 and bench.next().name == "release"
    assert pick.values == pytest.approx((place[0] + moved.real, place[1] + moved.imag, *place[2:]), abs=2)


def test_a_pick_of_something_that_stands_still_stays_where_it_was_made(bench):
    for frame in range(1, 9):
        bench.show(frame)
    pick = action("pick", SECOND.real, SECOND.imag, frame=0)
    assert bench.hindsight.carry(pick) == replace(pick, frame=8)


def test_buttons_and_keys(bench, page):
    page.goto(bench.url)
    showing(page, 0)
    expect(page.locator("#health")).to_have_text("lost packets3")
    page.click("#engage")
    page.keyboard.press("Space")  # with the focus on Engage
    for key in "dtr":
        page.keyboard.press(key)
    page.fill("[name=ms]", "0.5")
    page.keyboard.press("Enter")
    for button in ("#automatic", "#record", "#stop"):
        page.click(button)
    expected = [action("engage"), action("stop"), action("nudge", 3, 0), action("release", target=1)]
    expected += [action("exposure", 0.5, 1), action("exposure"), action("record", 1), action("stop"), action("stop")]
    assert [bench.next() for _ in expected] == expected

    page.locator("#speed").fill("0")
    page.keyboard.down("ArrowLeft")
    assert bench.next() == bench.next() == action("jog", -1, 0)
    page.evaluate("dispatchEvent(new Event('blur'))")
    assert bench.next(but=[action("jog", -1, 0)]) == action("jog", 0, 0)
    page.hover("[aria-label='Jog up']")
    page.mouse.down()
    assert bench.next() == action("jog", 0, 1)
    page.goto("about:blank")
    assert bench.next(but=[action("jog", 0, 1)]) == action("jog", 0, 0)


def test_a_gamepad(bench, page):
    page.add_init_script(
        "pad = {mapping: 'standard', axes: [1, 0], buttons: Array.from({length: 16}, () => ({pressed: false}))};"
        "navigator.getGamepads = () => [null, pad]"
    )
    page.goto(bench.url)
    showing(page, 0)
    page.locator("#speed").fill("0")
    with pytest.raises(Empty):  # a stick that was never seen at rest
        bench.actions.get(timeout=0.3)
    page.evaluate("pad.axes = [0.1, 0]; pad.buttons[9].pressed = true")
    assert bench.next() == action("engage")
    page.evaluate("pad.axes = [0.1, -1]")
    assert bench.next() == action("jog", 0, 1)
    page.evaluate("pad.buttons[1].pressed = true")
    assert [bench.next(but=[action("jog", 0, 1)]), bench.next()] == [action("stop"), action("jog", 0, 0)]

    page.evaluate("pad.buttons[3].pressed = pad.buttons[4].pressed = true")
    expect(page.locator("#rate")).to_have_text("15°/s")
    nudges = {12: (0, -3), 13: (0, 3), 14: (-3, 0), 15: (3, 0)}
    expected = {0: action("pick", WIDTH / 2, HEIGHT / 2, target=1, frame=0), 2: action("release", target=1)}
    expected |= {8: action("search")} | {button: action("nudge", *way, target=1) for button, way in nudges.items()}
    for button, wanted in expected.items():  # the stick is still over, but counts no more since the stop
        page.evaluate(f"pad.buttons[{button}].pressed = true")
        assert bench.next() == wanted

    page.evaluate("pad.axes = [0, 0]; pad.buttons[5].pressed = true")
    expect(page.locator("#rate")).to_have_text("30°/s")
    page.evaluate("pad.axes = [-1, 0]")
    assert bench.next() == action("jog", -1, 0)
    page.evaluate("navigator.getGamepads = () => []")  # its cable is pulled
    assert bench.next(but=[action("jog", -1, 0)]) == action("jog", 0, 0)


def test_on_a_phone_nothing_overflows_and_stop_stays_in_reach(bench, page):
    page.set_viewport_size({"width": 360, "height": 640})
    bench.console.notify("<img src=x> " + "long" * 40)
    page.goto(bench.url)
    expect(page.locator("#notices")).to_contain_text("<img src=x>")
    page.locator("summary").scroll_into_view_if_needed()
    expect(page.locator("#stop")).to_be_in_viewport(ratio=1)
    stop = page.locator("#stop").bounding_box()
    assert page.evaluate("document.documentElement.scrollWidth") == 360 and stop["width"] > 100 and stop["height"] > 60


def test_on_a_phone_either_way_up_the_picture_and_the_jog_pad_are_on_screen_together(bench, page):
    page.goto(bench.url)
    showing(page, 0)
    for width, height in ((568, 260), (667, 320), (844, 340), (932, 430), (360, 560)):
        page.set_viewport_size({"width": width, "height": height})
        for part in ("#picture", "#jog", "#stop", "#state"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator("#picture").bounding_box()["height"] > 190


class Pair(Turning):
    """A rocket that stands in the middle, and a second object."""

    def __call__(self, *when):
        picture = super().__call__(*when)
        picture[20:30, 30:40] = 230
        return picture


class Operated:
    """A model board with motors and a launch cue, behind a console. It runs only within `until`."""

    def __init__(self, page, stack):
        pointing = Pointing(station=station(mount={"delay_s": 0.001}), launch=(20, 300), aligned=True)
        cable = cable_to(scene=(scene := Pair(steps_a_pixel=6.25, radius=0)))
        scene.board = cable.board
        self.page, self.live = page, Live(cable, pointing=pointing, exposure_ms=2)
        live, wanted = self.live, Destinations(console=True, listen=ANY_PORT, recording=True)
        outputs = stack.enter_context(Outputs(wanted, live.session, live=True, health=live.source.counts))
        live.mount = stack.enter_context(open_mount(pointing.station, live.source.clock, live.source.write))
        live.observers, live.actions = [outputs], outputs.actions
        page.goto(outputs.console.urls[0])

    def until(self, selector):
        """Runs until the page has such an element."""
        end = time.monotonic() + 60
        while not self.page.locator(selector).count():
            assert time.monotonic() < end, self.page.inner_text("body")
            self.live.run(0.04)
            time.sleep(0.04)


@pytest.fixture
def stack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def operated(page, stack):
    operated = Operated(page, stack)
    operated.until("#state.lost:text-is('stopped')")
    page.keyboard.press("e")
    operated.until(GREEN)
    return operated


def test_it_is_green_and_armed_only_while_the_mount_follows(operated, page):
    operated.until("#launch:text-is('Launch cue armed'):visible")
    page.keyboard.press("Space")
    operated.until("body:has(#state.lost:text-is('stopped')):has(#launch[hidden]) dd:text-is('not armed')")
    assert operated.live.session.latest.rows[0].locked
    page.keyboard.press("ArrowUp")
    operated.until("#reply:has-text('not engaged')")
    page.keyboard.press("e")
    operated.until(GREEN)
    operated.live.cable.plugged = False
    operated.until("body.stale:has(#state.lost:text-is('No frames')) #notices:has-text('the cable is out')")
    assert "Target 0" not in page.inner_text("#readings") and page.locator("#launch").is_hidden()


def test_after_the_end_nothing_is_engaged_or_recording_and_the_cause_is_shown(operated, page, stack):
    assert [page.inner_text(button) for button in ("#engage", "#record")] == ["Engaged", "Recording"]
    with pytest.raises(InputError), stack:
        raise InputError("the port is now another board")
    expect(page.locator("#state")).to_have_text("Ended")
    assert [page.inner_text(button) for button in ("#engage", "#record")] == ["Engage", "Record"]
    assert page.locator("#engage").is_disabled() and not page.inner_text("#readings")
    assert all(text in page.inner_text("#notices") for text in ("another board", "the recording has ended"))


def test_the_headline_names_a_target_that_is_not_the_chosen_one(operated, page):
    page.keyboard.press("t")
    operated.until("#state.locked:text-is('Target 0 locked')")
    operated.live.run(0.2, action("pick", 28, 18, 14, 14, target=1), action("release"))
    page.keyboard.press("t")
    operated.until("body:has(#state:not(.locked):text-is('Target 1 locked')) #hint:has-text('follows only target 0')")


def test_the_exposure_shown_is_the_cameras_and_not_the_one_asked_for(operated, page):
    for asked in (500, 600):  # the second changes nothing in the camera
        page.fill("[name=ms]", str(asked))
        page.fill("[name=gain]", "99")
        page.keyboard.press("Enter")
        operated.until(f"#notices:has-text('cannot do {asked} ms at gain 99')")
        shown = f"{1e3 * operated.live.source.camera.exposure_s:.3g}"
        operated.until(f"dd:text-is('{shown} ms, gain 4')")
        assert [page.input_value(f"[name={name}]") for name in ("ms", "gain")] == [shown, "4"]


def test_a_paced_source_waits_for_a_browser_unless_a_script_has_run_out_of_patience(bench, monkeypatch):
    monkeypatch.setattr(pacing, "SCRIPT_PATIENCE_S", 3600)
    waiting = bench.console.pace(0.0)
    assert len(list(islice(waiting, 5))) == 5

    async def watch(link):
        await link.send_json({"name": "next"})
        await link.receive_bytes()

    converse(bench.url, watch)
    assert not list(waiting)
    monkeypatch.setattr(pacing, "SCRIPT_PATIENCE_S", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: False)
    assert not list(pacing.Pacer().pace(0.0))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert len(list(islice(pacing.Pacer().pace(0.0), 5))) == 5


KEEP_SENDING = """async () => {
    const { send } = await import("./link.js");
    setInterval(() => { for (let n = 0; n < 20; n++) send("next"); });
}"""


def test_an_end_is_not_taken_for_a_lost_link_while_the_page_is_sending(page):
    for _ in range(8):
        bench = Bench()
        with closing(bench.console):
            bench.show(0)
            page.goto(bench.url)
            showing(page, 0)
            page.evaluate(KEEP_SENDING)
            page.wait_for_timeout(50)
        page.wait_for_selector("body.offline")
        assert page.locator("#state").text_content() == "Ended" and page.locator("#alarm").is_hidden()


@contextmanager
def command(page, *words, listen="0", before=""):
    """Runs it with a console, and opens that."""
    script = f"{before}\nfrom theodolite.cli import main\nraise SystemExit(main())"
    with subprocess.Popen(
        [sys.executable, "-c", script, *words, "--listen", listen],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            page.goto(next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line))))
            yield process
            expect(page.locator("#state")).to_have_text("Ended")
            process.wait(30)
        finally:
            process.kill()


def test_a_clip_waits_for_a_click_and_is_then_followed(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with command(page, "track", write_folder(tmp_path / "clip", 60)) as process:
        showing(page, 0)
        expect(page.locator("#pause")).to_have_attribute("aria-pressed", "true")
        expect(page.locator("#stop")).to_be_hidden()
        page.mouse.click(*on_screen(page, centre(0)))
    last = rows(Path("clip-track.csv"))[-1]
    assert process.returncode == 0 and (last["frame"], last["locked"]) == ("59", "1")
    assert complex(float(last["x"]), float(last["y"])) == pytest.approx(centre(59), abs=1)


# The console takes itself to be open to the network, but its socket is on loopback only.
AS_IF_ON_A_NETWORK = """
import socket, types, ifaddr
from theodolite.console import server
access = server.Access
server._listen = lambda address: socket.create_server(("127.0.0.1", 0))
server.Access = lambda name, bound, port: access(name, name, port)
ifaddr.get_adapters = lambda: [types.SimpleNamespace(ips=[ifaddr.IP("127.0.0.1", 8, "lo")])]
"""


def test_with_a_token_the_printed_address_steers_and_no_other_opens(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = "simulate", "satellite", "--no-record"
    with command(page, *words, listen="0.0.0.0:0", before=AS_IF_ON_A_NETWORK) as process:
        address = urlsplit(page.url)
        bare = f"http://{address.netloc}/"
        assert len(address.path) > 20
        for other in (bare, bare + "main.js", page.url[:-2] + "/"):
            assert page.request.get(other).status == 403
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            converse(bare, lambda link: link.send_json({"name": "stop"}))

        expect(page.locator("#engage")).to_have_text("Engaged")
        page.click("#stop")
        expect(page.locator("#state")).to_have_text("stopped")
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130


def test_a_release_a_search_and_a_pick_are_confirmed_even_in_a_pause(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with command(page, "simulate", "satellite", "--no-record") as process:
        expect(page.locator("#state")).to_have_text("Locked", timeout=90_000)
        page.keyboard.press("p")
        expect(page.locator("#state")).to_have_text("Paused")
        page.click("#release")
        expect(page.locator("#reply")).to_have_text("Target 0 is released. Pick a target, or press Search.")
        page.click("#search")
        expect(page.locator("#hint")).to_contain_text("Looking for a target.")

        def picture():
            return page.evaluate("document.getElementById('picture').toDataURL()")

        unmarked = picture()
        page.mouse.click(*on_screen(page, 100 + 200j, 640))
        expect(page.locator("#reply")).to_have_text("Target 0 is picked.")
        assert picture() != unmarked and page.text_content("#state") == "Paused"
        page.click("#stop")
        expect(page.locator("#state")).to_have_text("stopped")
        process.send_signal(signal.SIGINT)


# The source pauses once, as a clip does for its first pick, so that a test does not race it.
PAUSED_AT_HALF_A_SECOND = """
from theodolite.console.pacing import Pacer
pace, pauses = Pacer.pace, [Pacer.pause_until_pick]
def pace_with_a_pause(pacer, time_s):
    if time_s >= 0.5 and pauses:
        pauses.pop()(pacer)
    return pace(pacer, time_s)
Pacer.pace = pace_with_a_pause
"""


def test_a_replay_can_be_watched_but_not_steered(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(Destinations(record=Path("a.mcap")), 30, actions={5: action("pick", SECOND.real, SECOND.imag, target=1)})
    with command(page, "replay", "a.mcap", before=PAUSED_AT_HALF_A_SECOND) as process:
        expect(page.locator("#pause")).to_have_attribute("aria-pressed", "true")
        expect(page.locator("#readings")).to_contain_text("Target 1tracking")
        expect(page.locator("#release")).to_be_hidden()
        page.keyboard.press("p")
    assert process.returncode == 0


def test_a_box_on_the_pad_is_followed_then_replayed_and_reported(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with command(page, "simulate", "rocket", before=PAUSED_AT_HALF_A_SECOND) as process:
        showing(page, 29)
        (track,) = Path("recordings").glob("*.csv")
        pad = rows(track)[0]
        rocket = complex(float(pad["true_x"]), float(pad["true_y"]))
        page.mouse.move(*on_screen(page, rocket - 7 - 17j, 640))
        page.mouse.down()
        page.mouse.move(*on_screen(page, rocket + 7 + 17j, 640))
        page.mouse.up()
        expect(page.locator("#readings")).to_contain_text(re.compile(r"Az, el[\d.]+°, [2-8]\d\."), timeout=90_000)
        expect(page.locator("#state")).to_have_text("Locked")
        process.send_signal(signal.SIGINT)
    assert abs(float(rows(track)[-1]["true_y"]) - 240) < 40

    replay = Replay(track.with_suffix(".mcap"))
    replay.to(Destinations(Path("again.csv")))
    assert replay.matching and Path("again.csv").read_bytes() == track.read_bytes()

    assert main(["report"]) == 0
    page.goto(track.with_suffix(".html").absolute().as_uri())
    expect(page.get_by_text("Highest elevation")).to_be_visible()
    assert page.get_by_alt_text("Trajectory").evaluate("image => image.naturalWidth") > 0
