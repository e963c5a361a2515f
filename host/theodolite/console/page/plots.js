// The scrolling error plot and the histograms.

const SPAN_S = 10;
const UNLOCKED = "#ccc";
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

function clear(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}

function line(pen, points, strokeStyle, lineWidth = 2) {
  Object.assign(pen, { strokeStyle, lineWidth, lineJoin: "round" });
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.stroke();
}

// Each point is [seconds, right, up, locked]. Returns those still in view.
export function plotErrors(canvas, all, now) {
  const points = all.filter(([time]) => time > now - SPAN_S && time <= now);
  const { pen, width, height } = clear(canvas);
  const worst = Math.max(2, ...points.map(([, right, up]) => Math.max(Math.abs(right), Math.abs(up))));
  const decade = 10 ** Math.floor(Math.log10(worst));
  const reach = decade * [1, 2, 5, 10].find((step) => step * decade > worst);
  const across = (time) => width * (1 + (time - now) / SPAN_S);
  pen.fillStyle = UNLOCKED;
  points.forEach(([time, , , locked], n) => {
    if (!locked) pen.fillRect(across(time), 0, across(points[n + 1]?.[0] ?? time) - across(time) + 1, height);
  });
  line(pen, [[0, height / 2], [width, height / 2]], "#000", 1);
  for (const [axis, name] of [[1, "--first"], [2, "--second"]]) {
    line(pen, points.map((point) => [across(point[0]), (height / 2) * (1 - point[axis] / reach)]), colour(name));
  }
  Object.assign(pen, { fillStyle: "#000", font: "bold 13px system-ui, sans-serif" });
  pen.fillText(`±${reach}`, 4, 14);
  pen.fillText(`${SPAN_S} s ago`, 4, height - 5);
  return points;
}

export function plotHistograms(canvas, histograms) {
  const { pen, width, height } = clear(canvas);
  for (const [region, name] of Object.entries({ background: "--first", plume: "--second", target: "--third" })) {
    const counts = histograms[region] ?? [];
    const most = Math.max(0, ...counts);
    const point = (count, bin) => [((bin + 0.5) * width) / counts.length, (height - 3) * (1 - Math.sqrt(count / most)) + 2];
    if (most) line(pen, counts.map(point), colour(name));
  }
}
