// The keyboard. One table serves both the keys and the list of them.

import { $, element } from "./dom.js";

const STRENGTH_STEP = 0.05;
const NAME_BY_KEY = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
const ALIASES = { "=": "+", Backspace: "Delete", "Ctrl+Y": "Ctrl+Shift+Z" };
const HELD_KEYS = /[←→↑↓[\],.+-]|Z$/; // The others act once, however long they are held.

export function wireShortcuts({ store, hits, player, view, transport }) {
  const click = (id) => () => $(id).click();
  const skip = (seconds) => () => player.seekToTime(player.frames[player.wantedFrame] + seconds);
  const visit = (step) => () => {
    const cue = hits.neighbour(step, player.seconds);
    if (!cue) return;
    store.select(cue);
    player.seekToTime(cue.time);
    view.reveal(cue.time);
  };
  const table = {
    "Play or pause": { Space: click("play") },
    "Add a hit": { H: click("add-hit") },
    "Hold to see the original": { C: () => transport.compare(true) },
    "Loop around the hit": { L: click("loop") },
    "Step a frame": { "←": click("step-back"), "→": click("step-on") },
    "Skip a second": { "Shift+←": skip(-1), "Shift+→": skip(1) },
    "Go to the start": { Home: () => player.seek(0) },
    "Previous or next hit": { "[": visit(-1), "]": visit(1) },
    "Move the hit a frame": { ",": () => hits.nudge(-1), ".": () => hits.nudge(1) },
    "Stronger or weaker": {
      "↑": () => hits.strengthen(STRENGTH_STEP),
      "↓": () => hits.strengthen(-STRENGTH_STEP),
    },
    "Delete the hit": { Delete: click("delete-hit") },
    "Select nothing": { Escape: () => store.select(null) },
    "Zoom in or out": { "+": click("zoom-in"), "-": click("zoom-out") },
    "Show the whole clip": { 0: click("zoom-fit") },
    Mute: { M: click("mute") },
    "Undo, redo": { "Ctrl+Z": click("undo"), "Ctrl+Shift+Z": click("redo") },
    "Save the cues": { "Ctrl+S": click("save-cues") },
    "Show this list": { "?": click("show-keys") },
  };
  const actionByName = new Map(Object.values(table).flatMap(Object.entries));
  for (const [text, actions] of Object.entries(table)) {
    const keys = Object.keys(actions).map((name) => element("kbd", {}, name));
    $("key-list").append(element("dt", {}, ...keys), element("dd", {}, text));
  }
  $("show-keys").onclick = () => $("keys").showModal();

  addEventListener("keydown", (event) => {
    const name = nameOf(event);
    if (!actionByName.has(name) || belongsTo(event.target, name)) return;
    event.preventDefault();
    if (event.target.matches("#hit input")) event.target.blur(); // Which commits what was typed.
    if (!event.repeat || HELD_KEYS.test(name)) actionByName.get(name)();
  });
  addEventListener("keyup", ({ key }) => key.toUpperCase() === "C" && transport.compare(false));
  addEventListener("blur", () => transport.compare(false));
  // After a mouse click, Space should play, and not press that button again.
  addEventListener("click", ({ detail, target }) => {
    if (detail) target.closest("button, summary, [type=checkbox]")?.blur();
  });
}

function nameOf({ key = "", ctrlKey, metaKey, altKey, shiftKey }) {
  const base = NAME_BY_KEY[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  // Some layouts type brackets with Alt or AltGr, and digits with Shift.
  if (altKey) return "[]".includes(base) ? base : "";
  const hasCtrl = ctrlKey || metaKey;
  const hasShift = shiftKey && (hasCtrl || key.startsWith("Arrow"));
  const name = `${hasCtrl ? "Ctrl+" : ""}${hasShift ? "Shift+" : ""}${base}`;
  return ALIASES[name] ?? name;
}

/** Whether the focused control has its own use for that key. */
function belongsTo(target, name) {
  if (document.querySelector("dialog[open]")) return true;
  if (target.matches("[type=text], [type=number]")) return !["Ctrl+S", "Escape"].includes(name);
  if (name === "Space") return target.matches("button, select, summary, [type=checkbox]");
  return /[←→↑↓]|Home/.test(name) && target.matches("select, [type=range], code, ul");
}
