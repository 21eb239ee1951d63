// The preset menu, and the settings that are a choice or a switch.

import { $, presetOptions, setText } from "./dom.js";

const KEPT_KEYS = ["reduce", "detector", "sensitivity"]; // No preset's feel should undo these.

export function wireFeel(store, { isReducedBySystem }) {
  const flagsKept = () =>
    Object.fromEntries(Object.entries(store.edit.flags).filter(([key]) => KEPT_KEYS.includes(key)));

  $("preset").onchange = () => store.change({ preset: $("preset").value, flags: flagsKept() });
  $("reset-feel").onclick = () => store.change({ flags: flagsKept() });
  for (const key of ["border", "detector"]) $(key).onchange = () => store.setFlag(key, $(key).value);
  $("reduce").onchange = () => store.setFlag("reduce", $("reduce").checked);

  function show() {
    const { preset, flags } = store.edit;
    $("preset").value = preset;
    setText($("preset-description"), store.menu[preset].description);
    for (const key of ["border", "detector"]) $(key).value = store.setting(key);
    $("reduce").checked = store.setting("reduce");
    $("reduce-note").hidden = !(isReducedBySystem && $("reduce").checked);
    $("reset-feel").disabled = Object.keys(flags).every((key) => KEPT_KEYS.includes(key));
  }

  function showMenu() {
    $("preset").replaceChildren(...presetOptions(store.menu));
    show();
  }

  store.on("edit", show);
  store.on("menu", showMenu);
  showMenu();
}
