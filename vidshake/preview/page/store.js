// The edit (a preset, flags and cues), the selected hit, and the history of both.
// An edit is never changed in place, so a step of history costs little.

import { Emitter } from "./dom.js";

const MOST_STEPS = 500;

export class Store extends Emitter {
  #past = [];
  #future = [];
  #gesture = null;

  constructor(edit, menu) {
    super();
    this.edit = edit;
    this.menu = menu;
    this.selected = null;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /** A setting as the layer of that preset has it: a flag beats the preset. */
  setting(key, preset = this.edit.preset) {
    return this.edit.flags[key] ?? this.menu[preset].values[key];
  }

  presetOf(cue) {
    return this.menu[cue.preset ?? this.edit.preset];
  }

  strengthOf(cue) {
    return cue.strength ?? this.setting("strength", cue.preset);
  }

  /** Changes in a row with the same `gesture`, such as one drag's, are undone as one. */
  change(parts, { selected = this.selected, gesture = null } = {}) {
    if (gesture === null || gesture !== this.#gesture) {
      this.#past = [...this.#past.slice(1 - MOST_STEPS), this.#snapshot()];
    }
    this.#future = [];
    this.#restore({ edit: { ...this.edit, ...parts }, selected });
    this.#gesture = gesture;
  }

  endGesture() {
    this.#gesture = null;
  }

  setFlag(key, value, options) {
    this.change({ flags: { ...this.edit.flags, [key]: value } }, options);
  }

  select(cue) {
    this.selected = cue;
    this.emit("select");
  }

  setMenu(menu) {
    this.menu = menu;
    this.emit("menu");
  }

  undo() {
    this.#travel(this.#past, this.#future);
  }

  redo() {
    this.#travel(this.#future, this.#past);
  }

  /** An undo that cannot be redone. */
  reject() {
    this.#travel(this.#past, []);
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.#snapshot());
    this.#restore(from.pop());
  }

  #snapshot() {
    return { edit: this.edit, selected: this.selected };
  }

  #restore({ edit, selected }) {
    this.edit = edit;
    this.selected = edit.cues.includes(selected) ? selected : null;
    this.#gesture = null;
    this.emit("edit");
  }
}
