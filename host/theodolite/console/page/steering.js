// Buttons, keys and gamepads. A jog is repeated while it is held, and lapses at the server when the repeats stop.

import { send } from "./link.js";

const POLL_MS = 40;
const REPEAT_POLLS = 3;
const DEAD_ZONE = 0.15;
const JOG_KEYS = { ArrowUp: [0, 1], ArrowDown: [0, -1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

export function steer(commands) {
  const held = new Map(); // from a key or a button to its way
  let sent = [0, 0];
  let polls = 0;
  let stickBarred = true; // until it has been seen at rest
  let pressedBefore = null;

  const { engage, pickMiddle, release, otherTarget, upright, pause, nudge, search, pace } = commands;
  const letGo = () => {
    held.clear();
    stickBarred = true;
    jog();
  };
  const stop = () => {
    send("stop");
    letGo();
  };
  const [up, down, left, right] = Object.values(JOG_KEYS).map((way) => () => nudge(way));
  const keys = { e: engage, c: pickMiddle, r: release, t: otherTarget, u: upright, p: pause, f: search };
  const [slower, faster] = [-1, 1].map((way) => () => pace(way));
  Object.assign(keys, { "-": slower, "+": faster, "=": faster });
  const nudgeKeys = { KeyW: up, KeyS: down, KeyA: left, KeyD: right };
  // Stop comes last, so that it wins over whatever is pressed with it.
  const padButtons = [[0, pickMiddle], [2, release], [3, otherTarget], [4, slower], [5, faster], [8, search],
    [9, engage], [12, up], [13, down], [14, left], [15, right], [1, stop]];

  // Another layout's axes may be pedals or triggers, which rest at one end.
  const gamepad = () => [...(navigator.getGamepads?.() ?? [])].find((pad) => pad?.mapping === "standard");

  function stick() {
    const [x, y] = gamepad()?.axes ?? [0, 0];
    const way = [x, -y].map((axis) => Math.sign(axis) * (Math.max(Math.abs(axis) - DEAD_ZONE, 0) / (1 - DEAD_ZONE)) ** 2);
    stickBarred = !document.hasFocus() || !gamepad() || (stickBarred && way.some(Boolean));
    return stickBarred ? [0, 0] : way;
  }

  function jog(repeat = false) {
    const speed = 10 ** document.getElementById("speed").valueAsNumber;
    const ways = [stick(), ...held.values()];
    const total = [0, 1].map((axis) => speed * Math.max(-1, Math.min(1, ways.reduce((sum, way) => sum + way[axis], 0))));
    if (total.some((share, axis) => share !== sent[axis]) || (repeat && total.some(Boolean))) send("jog", (sent = total));
  }

  setInterval(() => {
    const pressed = gamepad()?.buttons.map((button) => button.pressed);
    for (const [button, command] of padButtons) {
      if (pressed?.[button] && (pressedBefore ? !pressedBefore[button] : command === stop)) command();
    }
    pressedBefore = pressed;
    jog(++polls % REPEAT_POLLS === 0);
  }, POLL_MS);

  addEventListener("keydown", (event) => {
    if (event.key === " " || event.key === "Escape") {
      event.preventDefault(); // or Space would press the button that has the focus, which may be Engage
      return stop();
    }
    if (event.ctrlKey || event.altKey || event.metaKey) return letGo(); // their key-ups may never come
    if (event.target.type === "number") return;
    if (event.key in JOG_KEYS && !document.getElementById("jog").hidden) {
      event.preventDefault();
      if (!event.repeat) held.set(event.key, JOG_KEYS[event.key]);
      jog();
    } else if (event.code in nudgeKeys) nudgeKeys[event.code]();
    else if (!event.repeat) keys[event.key.toLowerCase()]?.();
  });
  addEventListener("keyup", (event) => {
    if (event.key === " ") event.preventDefault();
    held.delete(event.key);
    jog();
  });
  addEventListener("blur", letGo);
  document.addEventListener("visibilitychange", letGo);

  const wayOf = (button) => button.dataset.way.split(",").map(Number);
  for (const button of document.querySelectorAll("#jog button")) {
    button.oncontextmenu = (event) => event.preventDefault();
    button.onpointerdown = (event) => {
      button.setPointerCapture(event.pointerId);
      held.set(button, wayOf(button));
      jog();
    };
    button.onlostpointercapture = () => {
      held.delete(button);
      jog();
    };
  }
  for (const button of document.querySelectorAll("#nudge button")) button.onclick = () => nudge(wayOf(button));
  Object.assign(document.getElementById("stop"), { onpointerdown: stop, onclick: stop });
  return letGo;
}
