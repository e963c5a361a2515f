// Puts each update on the page, and says what the controls do.

import { headline, words } from "./headline.js";
import { connect, send } from "./link.js";
import { Picture } from "./picture.js";
import { plotErrors, plotHistograms } from "./plots.js";
import { steer } from "./steering.js";

const NUDGE_PIXELS = 3;
const NOTICE_S = 30;
const REPLY_S = 4;
const FIRST_JOG_FIELDS_S = 0.25;
const PACE_STEP = 0.3; // of the slider, which doubles or halves the speed

const $ = (id) => document.getElementById(id);
const pressed = (id) => $(id).ariaPressed === "true";
const press = (id, on) => $(id).setAttribute("aria-pressed", Boolean(on));
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
const fixed = (value, decimals, unit = "") => (value == null ? "–" : value.toFixed(decimals) + unit);
const figures = (value) => Number(value.toPrecision(3));
const angles = (of) => `${fixed(of.azimuth_deg, 3, "°")}, ${fixed(of.elevation_deg, 3, "°")}`;

let target = 0;
let errors = [];
let topJog = null; // degrees a second, once the mount is known
const act = (...request) => !document.body.matches(".watching") && send(...request);
const picture = new Picture($("picture"), (place, frame) => (act("pick", place, { target, frame }) ? target : null));

function choose(chosen) {
  target = chosen;
  for (const each of [0, 1]) press(`target-${each}`, each === target);
}

const commands = {
  engage: () => send("engage"),
  release: () => act("release", [], { target }) && picture.forget(target),
  search: () => send("search"),
  pace: (way) => ($("speed").valueAsNumber += way * PACE_STEP),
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
for (const id of ["engage", "release", "search", "pause", "upright"]) $(id).onclick = commands[id];
for (const each of [0, 1]) $(`target-${each}`).onclick = () => choose(each);
$("record").onclick = () => {
  if (!pressed("record")) return send("record", [1]);
  // Not a dialog, which would block the stop: a second press within three seconds confirms.
  if ($("record").dataset.asked) return send("record", [0]);
  $("record").dataset.asked = "yes";
  setTimeout(() => delete $("record").dataset.asked, 3000);
};
// The fields show the camera's own values, except from when one is edited until it is sent.
function setExposure(values) {
  send("exposure", values);
  $("exposure").classList.remove("edited");
  document.activeElement.blur();
}
$("exposure").oninput = () => $("exposure").classList.add("edited");
$("automatic").onclick = () => setExposure([]);
$("exposure").onsubmit = (event) => {
  event.preventDefault();
  setExposure([event.target.ms.valueAsNumber, event.target.gain.valueAsNumber]);
};

function list(id, pairs) {
  $(id).replaceChildren(...pairs.flatMap(([name, value]) => [element("dt", name), element("dd", value)]));
}

// Text that is set again is read out again by a screen reader.
function say(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

function flag(id, text) {
  $(id).hidden = !text;
  say(id, text || "");
}

function showState(text, kind) {
  say("state", text);
  $("headline").className = $("state").className = kind;
}

function showNotices(texts) {
  if ($("notices").textContent !== texts.join("")) $("notices").replaceChildren(...texts.map((text) => element("li", text)));
}

function showTargets(update) {
  const { rows, mount, exposure, steerable, silent, picked = [0, 1], picture: about } = update;
  const targets = rows.map((row) => (row.x == null || !picked.includes(row.target) ? null : row));
  showState(...headline(update, targets, target));
  const armed = mount?.armed && !silent;
  flag("launch", armed && "Launch cue armed");
  const readings = targets.filter((row) => row && !silent).flatMap((row) => [
    [`Target ${row.target}`, `${words(row.state)}, ${fixed(100 * row.confidence, 0, "%")}`],
    "azimuth_deg" in row ? ["Az, el", angles(row)] : ["X, y", `${fixed(row.x, 1)}, ${fixed(row.y, 1)}`],
  ]);
  if (mount) readings.push(["Mount", mount.mode]);
  if (mount && !silent) readings.push(["Boresight", angles(mount)]);
  if (mount && "armed" in mount) readings.push(["Launch cue", armed ? "armed" : "not armed"]);
  if (exposure) readings.push(["Exposure", `${figures(exposure.ms)} ms, gain ${figures(exposure.gain)}`]);
  if (rows.length) readings.push([silent ? "Last frame" : "Time", `${fixed(rows[0].time_s, 1, " s")}, frame ${rows[0].frame}`]);
  list("readings", readings);
  const hints = [
    update.paused && update.picked?.length && "Press Pause to go on.",
    update.searching && "Looking for a target.",
    steerable && !update.picked?.includes(target) && `Click target ${target}, or drag a box round it.`,
    steerable && mount && !mount.engaged && "The mount stays still until you engage it.",
    mount && targets[1] && !targets[0] && "The mount follows only target 0.",
    about?.preview && "Only the patches around the targets are live; the rest of the picture is older.",
  ];
  say("hint", hints.filter(Boolean).join(" "));
}

function showSwitches({ mount, recording, paused }) {
  press("engage", mount?.engaged);
  say("engage", mount?.engaged ? "Engaged" : "Engage");
  press("record", recording);
  say("record", recording ? ($("record").dataset.asked ? "End it?" : "Recording") : "Record");
  $("record").title = recording ?? "";
  press("pause", paused);
}

function showJog({ jog_deg_s, field_deg }) {
  if (topJog !== jog_deg_s) $("speed").value = Math.log10((FIRST_JOG_FIELDS_S * field_deg) / jog_deg_s);
  topJog = jog_deg_s;
  say("rate", `${Number((topJog * 10 ** $("speed").valueAsNumber).toPrecision(2))}°/s`);
}

function showControls(update) {
  const { mount, exposure, paused, steerable, silent } = update;
  document.body.className = [steerable ? "" : "watching", silent ? "stale" : ""].join(" ");
  for (const control of document.querySelectorAll(".mount")) control.hidden = !mount;
  showSwitches(update);
  if (mount) showJog(mount);
  $("pause").hidden = paused === null;
  $("search").hidden = !update.can_search;
  const form = $("exposure");
  form.hidden = !exposure;
  press("automatic", exposure?.auto);
  if (exposure && !form.matches(".edited, :has(input:focus)")) {
    for (const name of ["ms", "gain"]) form[name].value = figures(exposure[name]);
  }
}

// A run that has ended, or cannot be reached, takes no commands.
function enableControls(enabled) {
  for (const control of document.querySelectorAll("button, input")) control.disabled = !enabled;
}

function show(update, bitmap) {
  if (bitmap) {
    picture.show(update.picture, bitmap);
    plotHistograms($("histograms"), update.picture.histograms);
  }
  if (document.body.matches(".offline")) enableControls(true);
  showTargets(update);
  showControls(update);
  errors = plotErrors($("errors"), errors.concat(update.errors), update.rows[0]?.time_s ?? 0);
  const { frames_a_second, round_trip_ms, ...faults } = update.health ?? {};
  const counts = Object.entries(update.silent ? faults : { frames_a_second, round_trip_ms, ...faults });
  list("health", counts.filter(([, value]) => value).map(([name, value]) => [words(name), Number(value.toFixed(2))]));
  showNotices(update.notices.filter(([age]) => age < NOTICE_S).map(([, text]) => text));
  const fault = update.mount?.fault;
  flag("alarm", [update.silent && "No frames are coming.", fault && `The mount was stopped: ${fault}`].filter(Boolean).join(" "));
  // The newest words go on the picture too, where the operator is looking.
  const recent = [...update.notices, update.reply].filter((each) => each && each[0] < REPLY_S && !(fault && each[1].includes(fault)));
  flag("reply", recent.reverse().sort(([one], [other]) => one - other)[0]?.[1]);
}

connect(show, (ended) => {
  letGo();
  errors = [];
  document.body.classList.add("offline");
  showState(ended ? "Ended" : "No link", ended ? "" : "lost");
  showSwitches({});
  enableControls(false);
  for (const id of ["readings", "health", "hint"]) $(id).replaceChildren();
  for (const id of ["launch", "reply"]) flag(id, null);
  if (ended) showNotices(ended.notices);
  const mount = $("stop").hidden ? "" : " The mount may still be moving, and even Stop cannot reach it.";
  flag("alarm", !ended && `There is no link to theodolite.${mount}`);
});
