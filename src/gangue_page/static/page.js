// Asks the node for the cell's state, and shows it. All text goes in through textContent.
import { Belt } from "./belt.js";

const PERIOD_MS = 200;
const TIMEOUT_MS = 2000;
const STALE = 1.5; // s without a message
const DISCOVERY = 3; // s that a new subscription may take to hear anything

const element = (id) => document.getElementById(id);
const belt = new Belt(element("belt"));
const shownRows = new Map();
let answeredAt = performance.now();

function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

// A list that is left alone keeps its scroll position and the reader's selection.
function fill(id, rows, makeItem) {
  const key = JSON.stringify(rows);
  if (shownRows.get(id) !== key) element(id).replaceChildren(...rows.map(makeItem));
  shownRows.set(id, key);
}

const isFresh = (age) => age !== null && age < STALE;
const tonnes = (mass) => mass.toFixed(mass < 10 ? 3 : mass < 100 ? 2 : mass < 1000 ? 1 : 0);
const lumps = (count) => `${count.toLocaleString("en")} ${count === 1 ? "lump" : "lumps"}`;

function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

function headline({ status, ages, listening }) {
  if (!status && listening < DISCOVERY) return ["connecting", "Connecting", ""];
  if (!isFresh(ages.status)) {
    const silence = duration(ages.status ?? listening);
    return ["silent", "No signal", `The sorter has said nothing for ${silence}.`];
  }
  if (status.state === "fault") return ["fault", "Fault", "No picks. Gangue stays on the belt."];
  if (status.state === "disabled") return ["disabled", "Picking off", "Gangue stays on the belt."];
  const all = status.arms.length;
  const working = status.arms.filter((arm) => arm.available).length;
  if (working === 0) return ["fault", "No arm", "No arm takes picks. Gangue stays on the belt."];
  const arms = `${working} of ${all} ${all === 1 ? "arm" : "arms"} at work`;
  return [working < all ? "hampered" : "picking", "Picking", arms];
}

function showHeadline(look, title, meaning) {
  document.body.dataset.state = look;
  document.title = `${title} · Gangue`;
  write("state", title);
  write("meaning", meaning);
}

function showTotals({ totals: { removed, unconfirmed, missed, coal }, misses, speed }) {
  const taken = removed.tonnes + unconfirmed.tonnes;
  const share = taken + missed.tonnes > 0 ? (100 * taken) / (taken + missed.tonnes) : null;
  const doubt = unconfirmed.lumps ? `, ${unconfirmed.lumps.toLocaleString("en")} unconfirmed` : "";
  write("taken", tonnes(taken));
  write("taken-lumps", lumps(removed.lumps + unconfirmed.lumps) + doubt);
  write("share", share === null ? "" : `${Math.floor(share)}%`);
  element("share-bar").style.width = `${share ?? 0}%`;
  write("missed", tonnes(missed.tonnes));
  write("coal", tonnes(coal.tonnes));
  write("speed", Math.abs(speed) < 0.005 ? "standing" : `${speed.toFixed(2)} m/s`);
  fill("misses", misses, (miss) => {
    const item = element("miss").content.firstElementChild.cloneNode(true);
    const [reason, mass, bar] = item.children;
    item.title = lumps(miss.lumps);
    reason.textContent = miss.reason;
    bar.firstChild.style.width = `${(100 * miss.tonnes) / misses[0].tonnes}%`;
    mass.textContent = `${tonnes(miss.tonnes)} t`;
    return item;
  });
}

function showProblems(problems, known) {
  fill("problems", problems, ({ severity, message }) =>
    Object.assign(document.createElement("li"), { className: severity, textContent: message }),
  );
  write("problem-count", `${problems.length || (known ? "None" : "Not known")}`);
  element("faults").classList.toggle("clear", known && problems.length === 0);
}

function showPicture(trouble) {
  const picture = element("picture");
  element("camera").classList.toggle("stale", trouble !== "");
  write("no-picture", trouble);
  // One at a time, so that a slow link gets fewer pictures and not later ones.
  if (!trouble && picture.complete) picture.src = `picture?${Date.now()}`;
}

function show(state) {
  const { cell, status, ages, listening } = state;
  const live = isFresh(ages.status);
  showHeadline(...headline(state));
  write("source", cell.source);
  write("cell", cell.name);
  showProblems(state.problems, live);
  if (isFresh(ages.picture)) showPicture("");
  else if (ages.picture === null && listening < DISCOVERY) showPicture("Connecting");
  else showPicture(`No picture for ${duration(ages.picture ?? listening)}`);
  if (status) {
    showTotals(status);
    belt.show(status, state.lumps, ages.lumps ?? 0);
  }
  element("belt").classList.toggle("stale", !isFresh(ages.lumps));
}

function showLoss() {
  const silence = duration((performance.now() - answeredAt) / 1000);
  showHeadline("lost", "Not connected", `No answer from the cell's computer for ${silence}.`);
  showProblems([], false);
  showPicture("Not connected");
}

async function poll() {
  try {
    // A hidden tab asks for nothing, and so lets the node unsubscribe.
    if (document.hidden) return showHeadline("connecting", "Paused", "");
    const response = await fetch("state", { signal: AbortSignal.timeout(TIMEOUT_MS) });
    show(await response.json());
    answeredAt = performance.now();
  } catch (error) {
    console.warn(error);
    showLoss();
  } finally {
    write("clock", new Date().toLocaleTimeString([], { hourCycle: "h23" }));
    setTimeout(poll, PERIOD_MS);
  }
}

element("picture").addEventListener("load", ({ target }) => (target.hidden = false));
poll();
