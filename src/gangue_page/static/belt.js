// The belt from above, to scale. It flows to the right.

const FRAME_MS = 50; // the browser may share its processor with the cell
const COAST = 0.6; // s for which lumps are carried on at the belt's speed, without news
const MARGIN = 0.3; // m shown before the camera and after the last arm

const ringRadius = ({ rem, scale }, lump) => (scale * lump.length) / 2 + 0.3 * rem;

export class Belt {
  #canvas;
  #pen;
  #style;
  #scene = null;
  #timer = null;

  constructor(canvas) {
    this.#canvas = canvas;
    this.#pen = canvas.getContext("2d");
    this.#style = getComputedStyle(document.documentElement);
    new ResizeObserver(() => this.#resize()).observe(canvas);
  }

  // The lumps are where they were `age` seconds ago.
  show(status, lumps, age) {
    this.#scene = { status, lumps, time: performance.now() / 1000 - age };
    if (this.#timer === null) this.#animate();
  }

  #resize() {
    this.#canvas.width = this.#canvas.clientWidth * devicePixelRatio;
    this.#canvas.height = this.#canvas.clientHeight * devicePixelRatio;
    if (this.#scene) this.#draw();
  }

  #animate() {
    this.#timer = this.#draw() ? setTimeout(() => this.#animate(), FRAME_MS) : null;
  }

  // Returns whether anything still moves.
  #draw() {
    const { status, lumps, time } = this.#scene;
    const age = performance.now() / 1000 - time;
    const shift = status.speed * Math.min(age, COAST);
    const map = this.#fit(status);
    const [viewStart, viewEnd] = status.view;
    this.#pen.clearRect(0, 0, this.#canvas.width, this.#canvas.height);
    this.#drawBelt(map);
    if (viewEnd > viewStart) this.#drawZone(map, status.view, map.across, "Camera", "muted");
    for (const { name, available, x, y } of status.arms) {
      this.#drawZone(map, x, y, available ? name : `${name} is out`, available ? "good" : "bad");
    }
    const placed = lumps.map((lump) => ({ ...lump, x: map.x(lump.x + shift), y: map.y(lump.y) }));
    for (const lump of placed) this.#drawLump(map, lump);
    const marked = placed.filter((lump) => lump.planned || lump.obstacle);
    for (const lump of marked) this.#drawRing(map, lump);
    this.#drawNotes(map, marked);
    return age < COAST && status.speed !== 0 && lumps.length > 0;
  }

  // From metres to the canvas's pixels.
  #fit({ view, arms }) {
    const { width, height } = this.#canvas;
    const rem = parseFloat(this.#style.fontSize) * devicePixelRatio;
    const xs = [...view, ...arms.flatMap((arm) => arm.x)];
    const ys = arms.length ? arms.flatMap((arm) => arm.y) : [-0.5, 0.5];
    const along = [Math.min(...xs) - MARGIN, Math.max(...xs) + MARGIN];
    const across = [Math.min(...ys), Math.max(...ys)];
    const length = ([low, high]) => high - low;
    const middle = ([low, high]) => (low + high) / 2;
    const scale = Math.max(1, Math.min(width / length(along), (height - 3.4 * rem) / length(across)));
    const x = (metres) => width / 2 + scale * (metres - middle(along));
    const y = (metres) => height / 2 - scale * (metres - middle(across));
    return { rem, scale, along, across, x, y };
  }

  #colour(name) {
    return this.#style.getPropertyValue(`--${name}`);
  }

  #setFont(size) {
    this.#pen.font = `600 ${size}px ${this.#style.fontFamily}`;
  }

  #label(text, x, y, size, colour) {
    const pen = this.#pen;
    this.#setFont(size);
    Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
    Object.assign(pen, { lineWidth: size / 4, strokeStyle: this.#colour("panel") });
    pen.fillStyle = this.#colour(colour);
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }

  #drawBelt({ rem, scale, along, across, x, y }) {
    const [bottom, top] = across.map(y);
    this.#pen.fillStyle = this.#colour("ground");
    this.#pen.fillRect(0, top, this.#canvas.width, bottom - top);
    const step = Math.ceil((4 * rem) / scale);
    for (let metres = Math.ceil(along[0] / step) * step; metres <= along[1]; metres += step) {
      this.#pen.fillStyle = this.#colour("raised");
      this.#pen.fillRect(x(metres), top, devicePixelRatio, bottom - top);
      this.#label(`${metres} m`, x(metres), bottom + 0.9 * rem, 0.8 * rem, "muted");
    }
  }

  #drawZone({ rem, across, x, y }, xs, ys, name, colour) {
    const pen = this.#pen;
    const [[left, right], [bottom, top]] = [xs.map(x), ys.map(y)];
    pen.beginPath();
    pen.roundRect(left, top, right - left, bottom - top, 0.3 * rem);
    pen.fillStyle = pen.strokeStyle = this.#colour(colour);
    pen.lineWidth = 0.08 * rem;
    pen.globalAlpha = 0.1;
    pen.fill();
    pen.globalAlpha = 0.6;
    pen.stroke();
    pen.globalAlpha = 1;
    this.#label(name, (left + right) / 2, y(across[1]) - 0.85 * rem, 1.15 * rem, colour);
  }

  #drawLump({ scale }, { material, x, y, length, width, yaw }) {
    const pen = this.#pen;
    pen.beginPath();
    pen.ellipse(x, y, (scale * length) / 2, (scale * width) / 2, -yaw, 0, 2 * Math.PI);
    pen.fillStyle = this.#colour(["coal", "gangue"].includes(material) ? material : "muted");
    pen.globalAlpha = material === "gangue" ? 1 : 0.45;
    pen.fill();
    pen.globalAlpha = 1;
  }

  #drawRing(map, lump) {
    const [pen, { rem }] = [this.#pen, map];
    pen.beginPath();
    pen.arc(lump.x, lump.y, ringRadius(map, lump), 0, 2 * Math.PI);
    pen.strokeStyle = this.#colour(lump.planned ? "good" : "bad");
    pen.lineWidth = (lump.committed ? 0.25 : 0.13) * rem;
    pen.setLineDash(lump.planned && !lump.committed ? [0.35 * rem, 0.25 * rem] : []);
    pen.stroke();
    pen.setLineDash([]);
  }

  // Each lump's arm, or why it has none. Where two notes would overlap, an arm's name wins.
  #drawNotes(map, lumps) {
    const size = 0.9 * map.rem;
    const drawn = [];
    this.#setFont(size);
    for (const lump of lumps.sort((one, other) => other.planned - one.planned)) {
      const text = lump.arm || lump.obstacle;
      const half = this.#pen.measureText(text).width / 2;
      const inward = lump.y < this.#canvas.height / 2 ? 1 : -1;
      const x = Math.min(lump.x, this.#canvas.width - half);
      const y = lump.y + inward * (ringRadius(map, lump) + 0.8 * size);
      const overlaps = (note) => Math.abs(note.x - x) < note.half + half && Math.abs(note.y - y) < size;
      if (text && !drawn.some(overlaps)) {
        this.#label(text, x, y, size, lump.planned ? "good" : "bad");
        drawn.push({ x, y, half });
      }
    }
  }
}
