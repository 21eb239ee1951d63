// The picture's clicks and the row of controls under it.

import { $, drag, setText } from "./dom.js";
import { clock } from "./numbers.js";

const [LEAD_IN_SECONDS, RING_OUT_SECONDS] = [0.5, 1.2];

export class Transport {
  constructor({ store, hits, player, planner, stage }) {
    Object.assign(this, { store, hits, player, planner, stage });
    const addHit = () => hits.add(player.frames[player.wantedFrame]);
    $("add-hit").onclick = addHit;
    // A finger may only be scrolling the page, which is not known until it lifts.
    const isTouch = (event) => event.pointerType === "touch";
    $("picture").addEventListener("pointerdown", (down) => isTouch(down) || down.button || addHit());
    $("picture").addEventListener("pointerup", (up) => isTouch(up) && addHit());

    $("play").onclick = () => player.toggle();
    $("step-back").onclick = () => player.step(-1);
    $("step-on").onclick = () => player.step(1);
    $("mute").onclick = () => (player.video.muted = !player.video.muted);
    $("loop").onclick = () => this.#toggleLoop();
    this.#wireCompare($("compare"));

    player.on("state", () => this.#showState());
    player.on("frame", () => this.#showFrame());
    planner.on("plan", () => this.#showFrame());
    planner.on("plan", () => this.#showUnseen());
    store.on("edit select", () => player.loop && store.selected && this.#loopOn(store.selected));
  }

  compare(isOn) {
    this.stage.compare(isOn);
    $("comparing").hidden = !isOn;
    $("compare").ariaPressed = String(isOn);
  }

  #wireCompare(button) {
    button.onpointerdown = (down) => {
      this.compare(true);
      drag(down, () => {}, () => this.compare(false));
    };
    button.onkeydown = ({ key }) => {
      if (key === " " || key === "Enter") this.compare(true);
    };
    button.onkeyup = button.onblur = () => this.compare(false);
  }

  #toggleLoop() {
    const { store, player } = this;
    if (player.loop) return player.setLoop(null);
    const cue = store.selected ?? this.hits.nearest(player.seconds);
    if (!cue) return;
    store.select(cue);
    this.#loopOn(cue);
    player.seekToTime(player.loop[0]);
    player.play();
  }

  #loopOn({ time, duration = 0 }) {
    this.player.setLoop([time - LEAD_IN_SECONDS, time + duration + RING_OUT_SECONDS]);
  }

  #showState() {
    const { video, loop } = this.player;
    $("play").ariaLabel = video.paused ? "Play" : "Pause";
    $("mute").ariaPressed = String(video.muted);
    $("loop").ariaPressed = String(loop !== null);
  }

  #showFrame() {
    const { frame, seconds } = this.player;
    setText($("time"), clock(seconds, 3));
    setText($("frame"), String(frame));
    $("trauma").value = this.planner.motionAt(frame)?.trauma ?? 0;
  }

  #showUnseen() {
    const { unseen } = this.planner.plan;
    const text = unseen.length
      ? `In the render, but not shown here: ${unseen.join(", ")}.`
      : "The motion is the render's own. Blur and pins are not shown.";
    setText($("unseen"), text);
    $("unseen").classList.toggle("in-use", unseen.length > 0);
  }
}
