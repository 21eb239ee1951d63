// The cells of the selected hit.

import { $, presetOptions } from "./dom.js";

export function wireInspector({ store, hits }) {
  const fields = [...$("hit").elements].filter((field) => field.name);
  const presets = $("hit").elements.preset;

  function showMenu() {
    presets.replaceChildren(new Option("Main preset", ""), ...presetOptions(store.menu));
    show();
  }

  function show() {
    const cue = store.selected;
    [$("hit").hidden, $("no-selection").hidden] = [!cue, Boolean(cue)];
    if (!cue) return;
    for (const field of fields) {
      const { name, parentElement: label } = field;
      field.value = cue[name] ?? "";
      if (field.type === "number") field.placeholder = store.setting(name, cue.preset) ?? "auto";
      const isForModel = [undefined, store.presetOf(cue).model].includes(label.dataset.model);
      label.hidden = !isForModel && !(name in cue);
    }
  }

  for (const field of fields) {
    field.onchange = () => {
      if (!field.reportValidity()) return;
      const value = field.type === "number" ? field.valueAsNumber : field.value;
      hits.update({ [field.name]: field.value === "" ? null : value });
    };
  }
  // What was typed belongs to this hit, and the press may be about to select another.
  const commit = ({ target }) => {
    if ($("hit").contains(document.activeElement) && !$("hit").contains(target)) {
      document.activeElement.blur();
    }
  };
  document.addEventListener("pointerdown", commit, { capture: true });
  $("delete-hit").onclick = () => hits.remove();
  store.on("edit select", show);
  store.on("menu", showMenu);
  showMenu();
}
