// The buttons that have the server do something: detect, save and render. Also the command line.

import { getJson, post } from "./api.js";
import { $, element, setText } from "./dom.js";
import { askToReplace, follow, showError, toast } from "./notices.js";
import { count } from "./numbers.js";

const CONFLICT = 409;
const FILE_BY_BUTTON = { "save-cues": "cues", "save-preset": "preset", render: "video" };

export function wireActions({ store, hits, planner }) {
  /** Gives null if a file is in the way and the user keeps it. */
  async function write(route) {
    const sent = { edit: store.edit };
    try {
      return await post(route, sent);
    } catch (error) {
      if (error.status !== CONFLICT) throw error;
      return (await askToReplace(error.message)) ? post(route, { ...sent, replace: true }) : null;
    }
  }

  async function save(route) {
    const reply = await write(route);
    if (!reply) return;
    if (reply.menu) store.setMenu(reply.menu);
    planner.refresh();
    toast(`Saved ${planner.plan.files[FILE_BY_BUTTON[route]].name}.`);
  }

  async function followRender() {
    const done = await follow("render");
    if (done) toast(`Wrote ${done.name}, with ${count(done.shaken, "frame")} shaken.`);
  }

  async function followDetection() {
    const done = await follow("detect");
    if (!done) return;
    hits.replaceHeard(done.cues);
    toast(`Heard ${count(done.cues.length, "hit")}.`);
  }

  const actions = {
    "save-cues": () => save("save-cues"),
    "save-preset": () => save("save-preset"),
    render: async () => (await write("render")) && followRender(),
    detect: () => post("detect", { edit: store.edit }).then(followDetection),
    copy: async () => {
      const { command, caveat } = planner.plan;
      await navigator.clipboard.writeText(command);
      toast(`Copied. ${caveat}`, caveat ? "warning" : "done");
    },
  };
  for (const [id, action] of Object.entries(actions)) {
    $(id).onclick = () => action().catch(showError);
  }
  // Work that was under way when the page was reloaded.
  for (const [task, resume] of [["render", followRender], ["detect", followDetection]]) {
    getJson(`tasks/${task}`).then(({ state }) => state === "running" && resume()).catch(showError);
  }
  planner.on("plan", () => showOutcome(planner.plan));
}

function showOutcome({ files, command, caveat, warnings }) {
  for (const [id, kind] of Object.entries(FILE_BY_BUTTON)) {
    const { name, path, saved } = files[kind];
    setText($(id).lastElementChild, name);
    $(id).title = saved ? `Saved in ${path}` : `Writes ${path}`;
    $(id).classList.toggle("saved", saved);
  }
  if ($("command").textContent !== command) $("command").replaceChildren(...words(command));
  setText($("caveat"), caveat);
  if ($("warnings").textContent !== warnings.join("")) {
    $("warnings").replaceChildren(...warnings.map((text) => element("li", {}, ...words(text))));
  }
}

/** Flags get a box of their own, as a line would otherwise break after their dashes. */
function words(text) {
  return text.split(/( )/).map((word) => (word.startsWith("--") ? element("span", {}, word) : word));
}
