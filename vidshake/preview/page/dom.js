// Small helpers for the page's elements. Text always goes in as text, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Leaves equal text alone, so that a selection survives and a screen reader stays quiet. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function presetOptions(menu) {
  return Object.entries(menu).map(([reference, preset]) => new Option(preset.name, reference));
}

/** Calls `move` with each event of the drag that `down` begins, and then `end`. */
export function drag(down, move, end = () => {}) {
  const target = down.currentTarget;
  const over = new AbortController();
  const options = { signal: over.signal };
  const finish = () => {
    over.abort();
    end();
  };
  target.setPointerCapture(down.pointerId);
  target.addEventListener("pointermove", move, options);
  target.addEventListener("pointerup", finish, options);
  target.addEventListener("pointercancel", finish, options);
}

export class Emitter extends EventTarget {
  on(names, listener) {
    for (const name of names.split(" ")) this.addEventListener(name, () => listener());
  }

  emit(name) {
    this.dispatchEvent(new Event(name));
  }
}
