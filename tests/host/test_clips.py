"""Footage as people have it gives the track of a clean copy."""

import struct
import subprocess
import sys
from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
import pytest
from PIL import Image

import theodolite
from theodolite.media.clips import Clip
from theodolite.media.depth import ToneMap
from theodolite.media.frames import Converter, Frame, Orientation

WIDTH, HEIGHT, FRAMES, FPS = 160, 96, 30, 25
BOX = (12, 42, 16, 16)


def centre(frame):
    return 20 + 50j + (4 - 0.5j) * frame


def spot(frame, width=WIDTH, height=HEIGHT, sigma=2.5):
    y, x = np.mgrid[:height, :width] + 0.5
    return np.exp(-(abs(x + 1j * y - centre(frame)) ** 2) / (2 * sigma**2))


def noise(frame, sigma, width=WIDTH, height=HEIGHT):
    return np.random.default_rng(round(2 * frame)).normal(0, sigma, (height, width))


@cache
def clean(frame, width=WIDTH, height=HEIGHT):
    return np.uint8(180 - 120 * spot(frame, width, height) + noise(frame, 1.5, width, height))


def encode(path, images, codec="libx264", form="yuv420p", times=None, options=None, turn=None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, FPS, options or ({"crf": "10"} if "26" in codec else {}))
        stream.cctx.pix_fmt, (stream.cctx.height, stream.cctx.width) = form, images[0].shape[:2]
        stream.cctx.time_base = Fraction(1, 1000)
        if turn:
            stream.set_display_rotation(**turn)
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.dstack([image] * 3), format="rgb24")
            frame.pts, frame.time_base = round(1000 * (times[number] if times else number / FPS)), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_ser(path, images, order="<", flag=0, colour=0, times=(), count=None):
    height, width = images[0].shape[:2]
    fields = colour, flag, width, height, 8 * images[0].itemsize, len(images) if count is None else count
    pictures = b"".join(image.astype(image.dtype.newbyteorder(order)).tobytes() for image in images)
    ticks = np.array([640_000_000_000_000_000 + round(1e7 * time) for time in times], "<i8").tobytes()
    path.write_bytes(struct.pack("<14s7i136x", b"LUCAM-RECORDER", 0, *fields) + pictures + ticks)
    return path


def write_folder(folder, images, ending="png"):
    folder.mkdir()
    for number, image in enumerate(images):
        cv2.imencode(f".{ending}", image)[1].tofile(folder / f"{number}.{ending}")
    return folder


def assert_followed(path, frames=range(FRAMES), within=0.5, box=BOX, **options):
    rows = list(theodolite.track(path, box, fps=FPS, **options))
    assert [row.time_s for row in rows] == pytest.approx([(n - frames[0]) / FPS for n in frames], abs=1e-6)
    assert all(row.locked for row in rows[3:])
    assert [complex(row.x, row.y) for row in rows[3:]] == pytest.approx([*map(centre, frames[3:])], abs=within)


def lumas(path, *span):
    return np.array([frame.luma() for frame in Clip(path, FPS, *span).frames()])


@pytest.mark.parametrize("hflip", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_picture_is_turned_and_mirrored_as_its_tag_says(tmp_path, degrees, hflip):
    stored = np.rot90(clean(0)[:, :: -1 if hflip else 1], -degrees // 90)
    turn = {"degrees": degrees, "hflip": hflip}
    assert np.array_equal(lumas(encode(tmp_path / "a.mov", [stored], "png", "rgb24", turn=turn))[0], clean(0))


@pytest.mark.parametrize("tag", range(1, 9))
def test_a_photo_is_turned_as_its_exif_says(tmp_path, tag):
    exif = Image.Exif()
    exif[0x0112] = tag
    Image.fromarray(clean(0)).save(tmp_path / "1.jpg", exif=exif, quality=98)
    assert abs(lumas(tmp_path)[0].astype(int) - cv2.imread(str(tmp_path / "1.jpg"), cv2.IMREAD_GRAYSCALE)).max() <= 2


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("down", "across"), [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_chroma_converted_by_area_is_that_of_the_whole_picture(tmp_path, transposed, down, across):
    rng = np.random.default_rng(0)
    with av.open(str(encode(tmp_path / "a.mp4", [clean(0, 202, 150)]))) as container:
        decoded = next(container.decode(video=0))
    for plane in decoded.planes:
        plane.update(rng.bytes(plane.buffer_size))
    orientation = Orientation(transposed, down, across)
    whole = [orientation.shown(plane) for plane in Converter().convert(decoded, "yuv444p")[1:]]
    planes = Frame(decoded, 0, Converter(), orientation).chroma()
    assert np.array_equal(planes, whole)
    for top, left, rows, columns in rng.integers(0, 150, (40, 4)).tolist():
        area = np.s_[top : top + rows, left : left + columns]
        assert np.array_equal([plane[area] for plane in planes], [plane[area] for plane in whole])


def test_a_variable_frame_rate_keeps_its_times(tmp_path):
    frames = [n for n in range(FRAMES) if n < 8 or n % 5 not in (1, 2)]
    assert_followed(encode(tmp_path / "a.mp4", [*map(clean, frames)], times=[n / FPS for n in frames]), frames)


@pytest.mark.parametrize("first", ["tff", "bff"])
def test_interlaced_video_is_tracked_at_its_first_field(tmp_path, first):
    late = np.arange(HEIGHT)[:, None] % 2 == (first == "tff")
    woven = [np.where(late, clean(n + 0.5), clean(n)) for n in range(FRAMES)]
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("libx264", FPS, {"crf": "10", "flags": "+ildct"})
        stream.cctx.width, stream.cctx.height = WIDTH, HEIGHT
        graph = av.filter.Graph()
        source = graph.add_buffer(width=WIDTH, height=HEIGHT, format="gray", time_base=Fraction(1, FPS))
        graph.link_nodes(source, graph.add("setfield", first), graph.add("buffersink")).configure()
        for number, image in enumerate(woven):
            frame = av.VideoFrame.from_ndarray(image, format="gray")
            frame.pts = number
            graph.push(frame)
            container.mux(stream.encode(graph.pull()))
        container.mux(stream.encode())
    assert_followed(tmp_path / "a.mkv")


@pytest.mark.parametrize(
    ("codec", "form", "size"),
    [("ffv1", "yuv420p", (161, 97)), ("libx264", "yuv420p10le", (160, 96)), ("ffv1", "gray16le", (160, 96))],
)
def test_odd_sizes_and_deep_video(tmp_path, codec, form, size):
    assert_followed(encode(tmp_path / "a.mkv", [clean(n, *size) for n in range(FRAMES)], codec, form))


def test_4k(tmp_path):
    images = [np.pad(clean(n), ((0, 2160 - HEIGHT), (0, 3840 - WIDTH)), constant_values=180) for n in range(6)]
    assert_followed(encode(tmp_path / "a.mp4", images, options={"preset": "ultrafast", "crf": "10"}), range(6))


def test_16_bit_copies_of_8_bit_pictures_decode_to_them(tmp_path):
    originals = [clean(n) for n in range(3)]
    deep = [image.astype(np.uint16) * 257 for image in originals]
    pages = [Image.fromarray(image) for image in deep]
    pages[0].save(tmp_path / "stack.tif", save_all=True, append_images=pages[1:])
    for source in (
        write_folder(tmp_path / "png", deep),
        write_folder(tmp_path / "tiff", [np.dstack([image] * 3) for image in deep], "tiff"),
        write_ser(tmp_path / "a.SER", [image & 0xFF00 for image in deep]),
        write_ser(tmp_path / "8.ser", originals),
        tmp_path / "stack.tif",
    ):
        assert np.array_equal(lumas(source), originals), source


def faint(frame, scene):
    """Eight times the noise, and a two-thousandth of full scale."""
    counts = 7000 + 32 * spot(frame) + noise(frame, 4)
    if scene == "hot pixels":
        counts[5, 7], counts[90, 100] = 65535, 0
    if scene == "hot ground":
        counts[80:] += 30_000
    if scene == "gradient":  # that takes up the levels, so the target needs twice the contrast
        counts += 32 * spot(frame) + np.arange(HEIGHT)[:, None] * 6 + np.arange(WIDTH) * 4
    if scene == "drift":
        counts += 20 * frame
    return np.uint16(counts)


@pytest.mark.parametrize("scene", ["flat", "hot pixels", "hot ground", "gradient", "drift"])
def test_a_faint_target_survives_the_map_to_8_bits(tmp_path, scene):
    assert_followed(write_folder(tmp_path / "a", [faint(n, scene) for n in range(FRAMES)]), within=1.5)


def test_a_black_first_frame_does_not_spoil_the_map():
    tones = ToneMap()
    tones(np.zeros((HEIGHT, WIDTH), np.uint16))
    levels = tones(faint(0, "flat"))
    assert 16 < np.median(levels) < 240 and levels[48:52, 18:22].mean() - np.median(levels) > 10


@pytest.mark.parametrize("flag", [0, 1])
@pytest.mark.parametrize("order", "<>")
def test_ser_is_read_whichever_way_its_writer_took_the_flag(tmp_path, order, flag):
    images = [faint(n, "flat") for n in range(3)]
    path = write_ser(tmp_path / "a.ser", images, order, flag, times=[0, 0.01, 0.05])
    assert np.array_equal(lumas(path), lumas(write_folder(tmp_path / "png", images)))
    assert [frame.time_s for frame in Clip(path, FPS).frames()] == [0, 0.01, 0.05]


@pytest.mark.parametrize(
    ("colour", "tile"), [(8, [[0, 1], [1, 2]]), (9, [[1, 0], [2, 1]]), (10, [[1, 2], [0, 1]]), (11, [[2, 1], [1, 0]])]
)
def test_a_ser_mosaic_becomes_colour(tmp_path, colour, tile):
    path = write_ser(tmp_path / "a.ser", [np.uint8([200, 100, 30])[np.tile(tile, (8, 8))]], colour=colour)
    assert next(Clip(path, FPS).frames()).rgb()[8, 8].tolist() == [200, 100, 30]


def test_a_ser_file_that_was_cut_short(tmp_path):
    assert len(lumas(write_ser(tmp_path / "killed.ser", [clean(0)] * 3, count=0))) == 3
    with pytest.raises(theodolite.InputError, match="breaks off after 3 of its 9 frames"):
        lumas(write_ser(tmp_path / "copied.ser", [clean(0)] * 3, count=9))


def test_stray_images_are_passed_over(tmp_path, caplog):
    folder = write_folder(tmp_path / "été 1", [*map(clean, range(12))])
    for name in ("cover.png", "3 copy.png", "4.jpg"):
        cv2.imencode(name, clean(20, 40, 40))[1].tofile(folder / name)
    (folder / "masks.png").mkdir()
    assert np.array_equal(lumas(folder), [*map(clean, range(12))]) and "passed over 3" in caplog.text


def test_names_with_hashes_are_not_strays(tmp_path):
    for number, digit in enumerate("0123456789abcdef"):
        cv2.imwrite(str(tmp_path / f"{number}_{digit}.png"), clean(number))
    assert len(Clip(tmp_path, FPS).files) == 16


@pytest.mark.parametrize("name", ["a.tif", "a.ser"])
def test_rubbish_is_refused(tmp_path, name):
    (tmp_path / name).write_text("not a picture")
    with pytest.raises(theodolite.InputError, match="cannot be decoded"):
        lumas(tmp_path / name)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.ser", "folder"])
def test_start_and_end_give_the_frames_of_a_trimmed_copy(tmp_path, name):
    images, path = [clean(n % FRAMES) for n in range(70)], tmp_path / name
    if name == "folder":
        write_folder(path, images)
    elif name == "a.ser":
        write_ser(path, images)
    else:
        encode(path, images, options={"g": "10"})
    whole = lumas(path)
    assert np.array_equal(lumas(path, 0.2, 0.6), whole[5:15]) and np.array_equal(lumas(path, 2.01), whole[51:])
    assert [frame.time_s for frame in Clip(path, FPS, 2, 2.1).frames()] == pytest.approx([0, 0.04, 0.08])
    with pytest.raises(theodolite.InputError, match="no frame from 9 s"):
        lumas(path, 9)


PEAK = "import sys, theodolite.cli as c, resource as r; c.main(sys.argv[1:]); print(r.getrusage(0).ru_maxrss)"


@pytest.mark.slow
def test_memory_is_flat_on_a_clip_ten_times_as_long(tmp_path):
    def peak(frames):
        clip = encode(tmp_path / f"{frames}.mp4", [clean(abs(n % 58 - 29), 640, 480) for n in range(29, 29 + frames)])
        command = ["track", clip, "--box", "12,42,16,16", "--out", tmp_path / "t.csv", "--video", tmp_path / "v.mp4"]
        return int(subprocess.run([sys.executable, "-c", PEAK, *command], capture_output=True, check=True).stdout)

    assert peak(3000) < 1.1 * peak(300)


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    path = encode(tmp_path / "clip.mkv", [clean(n) for n in range(FRAMES)])
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Café".encode("cp1252")))
    assert_followed(path)
