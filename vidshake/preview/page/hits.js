// What can be done to hits. The cues stay in order of time.

import { clamp, nearestIndex, rounded } from "./numbers.js";

const SAME_HIT_SECONDS = 0.06;

const inOrder = (cues) => cues.sort((one, other) => one.time - other.time);

export class Hits {
  constructor(store, frames) {
    this.store = store;
    this.frames = frames;
  }

  /** The nearest frame's time, in the milliseconds of a tidy cue file. */
  onFrame(seconds, framesOn = 0) {
    const index = nearestIndex(this.frames, seconds) + framesOn;
    return rounded(this.frames[clamp(index, 0, this.frames.length - 1)], 3);
  }

  add(seconds) {
    const cue = this.#withEnd({ time: this.onFrame(seconds) });
    this.store.change({ cues: inOrder([...this.store.edit.cues, cue]) }, { selected: cue });
  }

  /** Sets cells of the selected hit; null empties one. The hit is the user's own from then on. */
  update(cells, gesture = null) {
    const { selected, edit } = this.store;
    if (!selected) return;
    const filled = Object.entries({ ...selected, ...cells, heard: null });
    let cue = Object.fromEntries(filled.filter(([, value]) => value !== null));
    if ("preset" in cells) cue = this.#withEnd(cue);
    const cues = inOrder(edit.cues.map((other) => (other === selected ? cue : other)));
    this.store.change({ cues }, { selected: cue, gesture });
  }

  nudge(framesOn) {
    const { selected } = this.store;
    if (selected) this.update({ time: this.onFrame(selected.time, framesOn) });
  }

  strengthen(step) {
    const { selected } = this.store;
    if (!selected) return;
    this.update({ strength: rounded(clamp(this.store.strengthOf(selected) + step, 0, 1), 2) });
  }

  remove() {
    const { selected, edit } = this.store;
    if (selected) this.store.change({ cues: edit.cues.filter((cue) => cue !== selected) });
  }

  /** Takes new detected hits for the old ones, except where the user has placed one already. */
  replaceHeard(heard) {
    const kept = this.store.edit.cues.filter((cue) => !cue.heard);
    const times = kept.map((cue) => cue.time);
    const isTaken = ({ time }) =>
      times.length > 0 && Math.abs(times[nearestIndex(times, time)] - time) < SAME_HIT_SECONDS;
    this.store.change({ cues: inOrder([...kept, ...heard.filter((cue) => !isTaken(cue))]) });
  }

  nearest(seconds) {
    const { cues } = this.store.edit;
    return cues.length ? cues[nearestIndex(cues.map((cue) => cue.time), seconds)] : null;
  }

  /** The hit after (1) or before (-1) the selected one, or with none selected, that time. */
  neighbour(step, seconds) {
    const { selected, edit: { cues } } = this.store;
    if (selected) return cues[cues.indexOf(selected) + step] ?? selected;
    const found = step > 0
      ? cues.find((cue) => cue.time >= seconds)
      : cues.findLast((cue) => cue.time <= seconds);
    return found ?? this.nearest(seconds);
  }

  /** A keyed hit would otherwise shake to the end of the clip. */
  #withEnd(cue) {
    const seconds = this.store.presetOf(cue).hit_seconds;
    return seconds && cue.duration === undefined ? { ...cue, duration: seconds } : cue;
  }
}
