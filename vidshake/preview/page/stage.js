// Draws the frame on screen, moved as the plan says. On a canvas the frame and its motion appear
// together; a CSS transform on the video could be a frame late.

const STEPS = [-1, 0, 1];

export class Stage {
  #still = document.createElement("canvas");
  #isComparing = false;

  constructor(canvas, [widthPx, heightPx], player, planner) {
    Object.assign(this, { canvas, widthPx, heightPx, player, planner });
    player.on("frame", () => this.#takeFrame());
    planner.on("plan", () => this.#draw());
    new ResizeObserver(() => this.#resize()).observe(canvas);
  }

  compare(isOn) {
    this.#isComparing = isOn;
    this.#draw();
  }

  /** No larger than it is shown, so that a 4K clip costs no more than a small one. */
  #resize() {
    const { canvas, widthPx, heightPx } = this;
    const fit = Math.min(canvas.clientWidth / widthPx, canvas.clientHeight / heightPx);
    const scale = Math.min(fit * devicePixelRatio, 1);
    canvas.width = this.#still.width = Math.max(Math.round(widthPx * scale), 1);
    canvas.height = this.#still.height = Math.max(Math.round(heightPx * scale), 1);
    this.#takeFrame();
  }

  /** A copy, as the video may have moved on by the time that an edit asks for a redraw. */
  #takeFrame() {
    const still = this.#still;
    const context = still.getContext("2d", { alpha: false });
    context.drawImage(this.player.video, 0, 0, still.width, still.height);
    this.#draw();
  }

  #draw() {
    const { canvas, planner, widthPx, heightPx } = this;
    const { width, height } = canvas;
    const context = canvas.getContext("2d", { alpha: false });
    const motion = this.#isComparing ? null : planner.motionAt(this.player.frame);
    context.resetTransform();
    context.fillRect(0, 0, width, height);
    context.translate(width / 2, height / 2);
    if (motion) {
      context.translate((motion.dx * width) / widthPx, (motion.dy * height) / heightPx);
      context.rotate((motion.roll * Math.PI) / 180);
      context.scale(motion.zoom, motion.zoom);
      const { border } = planner.plan;
      if (border === "mirror" || border === "extend") this.#drawBorder(context, border);
    }
    context.drawImage(this.#still, -width / 2, -height / 2);
  }

  /** Eight tiles around the picture, each reaching a pixel under it so that no seam shows. */
  #drawBorder(context, border) {
    const { width, height } = this.canvas;
    const source = (step, size) =>
      border === "mirror" || !step ? [0, size] : [step < 0 ? 0 : size - 1, 1];
    for (const [across, down] of STEPS.flatMap((x) => STEPS.map((y) => [x, y]))) {
      if (!across && !down) continue;
      const [[x, columns], [y, rows]] = [source(across, width), source(down, height)];
      context.save();
      context.translate(across * (width - 1), down * (height - 1));
      context.scale(across ? -1 : 1, down ? -1 : 1);
      context.drawImage(this.#still, x, y, columns, rows, -width / 2, -height / 2, width, height);
      context.restore();
    }
  }
}
