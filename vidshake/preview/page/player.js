// The video element, seen as numbered frames.

import { Emitter } from "./dom.js";
import { clamp, nearestIndex } from "./numbers.js";

const SEEK_INSIDE_SECONDS = 0.002; // A seek to a frame's very start can round to the one before.

export class Player extends Emitter {
  #isSeekQueued = false;
  #wasSent = false; // Whether a seek, and not playing, chose the frame.

  constructor(video, frames) {
    super();
    Object.assign(this, { video, frames });
    /** The frame on screen, and the one that a seek under way is bound for. */
    this.frame = this.wantedFrame = 0;
    /** Null, or the seconds [from, to] to repeat. */
    this.loop = null;
    for (const name of ["play", "pause", "volumechange"]) {
      video.addEventListener(name, () => this.emit("state"));
    }
    video.addEventListener("seeked", () => this.#isSeekQueued && this.seek(this.wantedFrame));
    video.addEventListener("ended", () => this.loop && this.#repeat().play());
    this.#awaitFrame();
  }

  get seconds() {
    return this.frames[this.frame];
  }

  play() {
    this.video.play().catch(() => {}); // It rejects when a pause overtakes it.
  }

  toggle() {
    if (this.video.paused) this.play();
    else this.video.pause();
  }

  step(frameCount) {
    this.video.pause();
    this.seek(this.wantedFrame + frameCount);
  }

  seekToTime(seconds) {
    this.seek(nearestIndex(this.frames, seconds));
  }

  seek(frame) {
    const { frames, video } = this;
    const wanted = (this.wantedFrame = clamp(frame, 0, frames.length - 1));
    // A seek that is interrupted shows nothing, so a drag would never show a picture.
    this.#isSeekQueued = video.seeking;
    this.#wasSent = true;
    if (!video.seeking) {
      const shownSeconds = (frames[wanted + 1] ?? Infinity) - frames[wanted];
      video.currentTime = frames[wanted] + Math.min(SEEK_INSIDE_SECONDS, shownSeconds / 3);
    }
    this.emit("seek");
  }

  setLoop(range) {
    this.loop = range;
    this.video.loop = !range;
    this.emit("state");
  }

  #repeat() {
    this.seekToTime(this.loop[0]);
    return this;
  }

  #awaitFrame() {
    this.video.requestVideoFrameCallback((_, { mediaTime }) => {
      this.#awaitFrame();
      const { frames, loop, video } = this;
      this.frame = nearestIndex(frames, mediaTime);
      // The frame of an earlier seek can come late, and must not undo the steps taken since.
      const isPlaying = !video.paused && !video.seeking && !this.#isSeekQueued;
      if (isPlaying) this.#wasSent = false;
      if (!this.#wasSent) this.wantedFrame = this.frame;
      this.emit("frame");
      if (!loop || !isPlaying) return;
      if (this.seconds > loop[1] || this.frame < nearestIndex(frames, loop[0])) this.#repeat();
    });
  }
}
