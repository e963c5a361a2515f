// Puts each update on the page, and says what the controls do.

import { connect, send } from "./link.js";
import { Picture } from "./picture.js";
import { plotErrors, plotHistograms } from "./plots.js";
import { steer } from "./steering.js";

const NUDGE_PIXELS = 3;
const NOTICE_S = 30;
const SILENCE_S = 1;

const $ = (id) => document.getElementById(id);
const pressed = (id) => $(id).ariaPressed === "true";
const press = (id, on) => $(id).setAttribute("aria-pressed", Boolean(on));
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
const words = (name) => name.replaceAll("_", " ");
const fixed = (value, decimals, unit = "") => (value == null ? "–" : value.toFixed(decimals) + unit);
const angles = (of) => `${fixed(of.azimuth_deg, 3, "°")}, ${fixed(of.elevation_deg, 3, "°")}`;

let target = 0;
let errors = [];
const picture = new Picture($("picture"), (place, frame) => send("pick", place, { target, frame }));

function choose(chosen) {
  target = chosen;
  for (const each of [0, 1]) press(`target-${each}`, each === target);
}

const commands = {
  engage: () => send("engage"),
  release: () => send("release", [], { target }),
  nudge: ([right, up]) => send("nudge", [NUDGE_PIXELS * right, -NUDGE_PIXELS * up], { target }),
  pickMiddle: () => picture.pickMiddle(),
  otherTarget: () => choose(1 - target),
  pause: () => send("pause", [pressed("pause") ? 0 : 1]),
  upright() {
    press("upright", (picture.upright = !picture.upright));
    picture.draw();
  },
};
const letGo = steer(commands);
for (const id of ["engage", "release", "pause", "upright"]) $(id).onclick = commands[id];
for (const each of [0, 1]) $(`target-${each}`).onclick = () => choose(each);
$("record").onclick = () => {
  if (!pressed("record")) return send("record", [1]);
  // Not a dialog, which would block the stop: a second press within three seconds confirms.
  if ($("record").dataset.asked) return send("record", [0]);
  $("record").dataset.asked = "yes";
  setTimeout(() => delete $("record").dataset.asked, 3000);
};
$("automatic").onclick = () => send("exposure");
$("exposure").onsubmit = (event) => {
  event.preventDefault();
  send("exposure", [event.target.ms.valueAsNumber, event.target.gain.valueAsNumber]);
  document.activeElement.blur();
};

function list(id, pairs) {
  $(id).replaceChildren(...pairs.flatMap(([name, value]) => [element("dt", name), element("dd", value)]));
}

// Text that is set again is read out again by a screen reader.
function say(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

function alarm(text) {
  $("alarm").hidden = !text;
  say("alarm", text ?? "");
}

function showTargets({ rows, mount, steerable, picture: about }) {
  const row = rows[target]?.x == null ? null : rows[target];
  say("state", row ? (row.locked ? "Locked" : words(row.state)) : "No target");
  $("state").className = row ? (row.locked ? "locked" : "lost") : "";
  const readings = rows.flatMap((each) => each.x == null ? [] : [
    [`Target ${each.target}`, `${words(each.state)}, ${fixed(100 * each.confidence, 0, "%")}`],
    mount ? ["Az, el", angles(each)] : ["X, y", `${fixed(each.x, 1)}, ${fixed(each.y, 1)}`],
  ]);
  if (mount) readings.push(["Mount", mount.mode], ["Boresight", angles(mount)]);
  if (rows.length) readings.push(["Time", `${fixed(rows[0].time_s, 1, " s")}, frame ${rows[0].frame}`]);
  list("readings", readings);
  const hints = [
    steerable && !row && `Click target ${target}, or drag a box round it.`,
    steerable && mount && !mount.engaged && "The mount stays still until you engage it.",
    about?.preview && "Only the patches around the targets are live; the rest of the picture is older.",
  ];
  say("hint", hints.filter(Boolean).join(" "));
}

function showControls({ mount, exposure, recording, paused, steerable }) {
  document.body.className = steerable ? "" : "watching";
  for (const control of document.querySelectorAll(".mount")) control.hidden = !mount;
  press("engage", mount?.engaged);
  say("engage", mount?.engaged ? "Engaged" : "Engage");
  press("record", recording);
  say("record", recording ? ($("record").dataset.asked ? "End it?" : "Recording") : "Record");
  $("record").title = recording ?? "";
  press("pause", paused);
  $("pause").hidden = paused === null;
  const form = $("exposure");
  form.hidden = !exposure;
  press("automatic", exposure?.auto);
  // The fields follow the camera, except while they are being filled in.
  if (exposure && form.dataset.shown !== JSON.stringify(exposure) && !form.matches(":has(input:focus)")) {
    form.dataset.shown = JSON.stringify(exposure);
    for (const name of ["ms", "gain"]) form[name].value = Number(exposure[name].toPrecision(3));
  }
}

function show(update, bitmap) {
  if (bitmap) {
    picture.show(update.picture, bitmap);
    plotHistograms($("histograms"), update.picture.histograms);
  }
  showTargets(update);
  showControls(update);
  errors = plotErrors($("errors"), errors.concat(update.errors), update.rows[0]?.time_s ?? 0);
  const counts = Object.entries(update.health ?? {}).filter(([, value]) => value);
  list("health", counts.map(([name, value]) => [words(name), Number(value.toFixed(2))]));
  const notices = update.notices.filter(([age]) => age < NOTICE_S).map(([, text]) => text);
  if ($("notices").textContent !== notices.join("")) $("notices").replaceChildren(...notices.map((text) => element("li", text)));
  const frameless = update.frameless_s > SILENCE_S && !update.paused && "No frames are coming.";
  alarm(update.mount?.fault || frameless || null);
}

connect(show, (ended) => {
  letGo();
  errors = [];
  document.body.classList.add("offline");
  say("state", ended ? "Ended" : "No link");
  $("state").className = ended ? "" : "lost";
  alarm(ended ? null : "There is no link to theodolite. The controls do nothing, not even Stop.");
});
