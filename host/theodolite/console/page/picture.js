// The picture, and picking on it. It stands still while the pointer is down, so a pick is on the frame that was seen.

const DRAG_PIXELS = 8; // of the screen; less is a click
const MARK_MS = 700; // for which a pick is marked at least

// With a black edge, which shows against any sky.
function stroke(pen, colour, thickness) {
  for (const [strokeStyle, lineWidth] of [["#000", 2.2 * thickness], [colour, thickness]]) {
    Object.assign(pen, { strokeStyle, lineWidth, lineCap: "square" });
    pen.stroke();
  }
}

export class Picture {
  upright = false;
  #shown = null;
  #waiting = null;
  #drag = null;
  #marks = new Map(); // from a target to its latest pick

  // `onPick` returns the target that it has picked, or null if it could not.
  constructor(canvas, onPick) {
    this.canvas = canvas;
    this.onPick = onPick;
    canvas.onpointerdown = (event) => {
      if (!this.#shown || event.button || this.#drag) return;
      canvas.setPointerCapture(event.pointerId);
      this.#drag = [event, event];
    };
    canvas.onpointermove = (event) => {
      if (event.pointerId !== this.#drag?.[0].pointerId) return;
      this.#drag[1] = event;
      this.draw();
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      if (event.pointerId !== this.#drag?.[0].pointerId) return;
      if (event.type === "pointerup") this.#pick(this.#picked(this.#drag[0], event));
      this.#drag = null;
      this.#advance();
    };
  }

  show(about, bitmap) {
    this.#waiting?.bitmap.close();
    this.#waiting = { ...about, bitmap };
    if (!this.#drag) this.#advance();
  }

  pickMiddle() {
    if (this.#shown) this.#pick([this.#shown.width / 2, this.#shown.height / 2]);
  }

  // A release shows at once, even while the picture is paused.
  forget(target) {
    this.#marks.delete(target);
    if (this.#shown) this.#shown.targets = this.#shown.targets.filter((each) => each.target !== target);
    this.draw();
  }

  #pick(place) {
    const target = this.onPick(place, this.#shown.frame);
    if (target === null) return;
    this.forget(target);
    this.#marks.set(target, { place, until: performance.now() + MARK_MS });
    this.draw();
  }

  #advance() {
    if (this.#waiting) {
      this.#shown?.bitmap.close();
      [this.#shown, this.#waiting] = [this.#waiting, null];
      for (const [target, { until }] of this.#marks) if (performance.now() > until) this.#marks.delete(target);
    }
    this.draw();
  }

  // From the camera's pixels to the canvas's.
  #placing() {
    const { width, height, bitmap, rotation_deg } = this.#shown;
    return new DOMMatrix()
      .scale(bitmap.width / width, bitmap.height / height)
      .translate(width / 2, height / 2)
      .rotate(this.upright ? rotation_deg : 0)
      .translate(-width / 2, -height / 2);
  }

  #inPicture({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    const x = ((clientX - box.left) * this.canvas.width) / box.width;
    const y = ((clientY - box.top) * this.canvas.height) / box.height;
    return this.#placing().inverse().transformPoint({ x, y });
  }

  #picked(from, to) {
    const start = this.#inPicture(from);
    if (Math.hypot(to.clientX - from.clientX, to.clientY - from.clientY) < DRAG_PIXELS) return [start.x, start.y];
    const others = [to, { clientX: from.clientX, clientY: to.clientY }, { clientX: to.clientX, clientY: from.clientY }];
    const corners = [start, ...others.map((corner) => this.#inPicture(corner))];
    const [xs, ys] = [corners.map(({ x }) => x), corners.map(({ y }) => y)];
    const [left, top] = [Math.min(...xs), Math.min(...ys)];
    return [left, top, Math.max(Math.max(...xs) - left, 1), Math.max(Math.max(...ys) - top, 1)];
  }

  draw() {
    if (!this.#shown) return;
    const { width, height, bitmap, frame, targets } = this.#shown;
    Object.assign(this.canvas, { width: bitmap.width, height: bitmap.height }); // which clears it
    this.canvas.style.setProperty("--aspect", width / height);
    this.canvas.dataset.frame = frame;
    const pen = this.canvas.getContext("2d");
    pen.setTransform(this.#placing());
    pen.drawImage(bitmap, 0, 0, width, height);

    const unit = width / 640;
    pen.beginPath();
    for (const [x, y] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
      pen.moveTo(width / 2 + 70 * unit * x, height / 2 + 70 * unit * y);
      pen.lineTo(width / 2 + 90 * unit * x, height / 2 + 90 * unit * y);
    }
    const box = this.#drag ? this.#picked(...this.#drag) : [];
    if (box.length === 4) pen.rect(...box);
    for (const { place } of this.#marks.values()) {
      if (place.length === 4) pen.rect(...place);
      else {
        pen.moveTo(place[0] + 16 * unit, place[1]);
        pen.arc(...place, 16 * unit, 0, 2 * Math.PI);
      }
    }
    stroke(pen, "#fff", 1.5 * unit);

    for (const target of targets) {
      const reach = Math.max(target.width, target.height) / 2 + 14 * unit;
      pen.beginPath();
      for (const [x, y] of [[1, 1], [1, -1], [-1, 1], [-1, -1]]) {
        pen.moveTo(target.x + x * (reach - 9 * unit), target.y + y * reach);
        pen.lineTo(target.x + x * reach, target.y + y * reach);
        pen.lineTo(target.x + x * reach, target.y + y * (reach - 9 * unit));
      }
      stroke(pen, target.locked ? "#3cff3c" : "#ffd000", 2.5 * unit);
    }
  }
}
