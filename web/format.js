// Values in words.

const DAY = /** @type {const} */ ({ weekday: "short", day: "numeric", month: "short" });
const CLOCK = /** @type {const} */ ({ hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

/** @param {string | Date} time */
export const day = (time) => new Date(time).toLocaleDateString(undefined, DAY);

/** @param {string | Date} time */
export const clock = (time) => new Date(time).toLocaleTimeString(undefined, CLOCK);

/** @param {string | Date} time */
export function moment(time) {
  const year = new Date(time).getFullYear();
  return `${day(time)}${Math.abs(+new Date(time) - Date.now()) > 180 * 864e5 ? ` ${year}` : ""}, ${clock(time)}`;
}

/** @param {string} text A message of the server's, whose times are in UTC. */
export const withLocalTimes = (text) =>
  text.replace(/(?<![\w-])\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g, (time) => moment(time));

/** @param {Period} period */
export const period = ({ start, end }) => `${moment(start)} – ${day(start) === day(end) ? clock(end) : moment(end)}`;

/** @param {number} seconds */
export function duration(seconds) {
  const minutes = Math.max(1, Math.round(seconds / 60));
  const days = minutes >= 48 * 60 ? Math.floor(minutes / 1440) : 0;
  const hours = Math.floor(minutes / 60) - 24 * days;
  const parts = [days > 0 && `${days} days`, hours > 0 && `${hours} h`, minutes % 60 > 0 && `${minutes % 60} min`];
  return parts.filter(Boolean).join(" ");
}

/**
 * A time as a control of the type `datetime-local` holds it.
 * @param {string | number} time
 */
export function forInput(time) {
  const date = new Date(time);
  return new Date(+date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** @param {number} time Milliseconds since the epoch. */
export const iso = (time) => new Date(time).toISOString().replace(/\.\d+/, "");

/** @param {number} count */
export const credits = (count) => counted(count, "credit");

/** @param {number} number */
export const rounded = (number) => number.toLocaleString(undefined, { maximumFractionDigits: 1 });

/**
 * The first few of some names.
 * @type {(names: string[], total?: number) => string}
 */
export function some(names, total = names.length) {
  const shown = names.slice(0, 8);
  return shown.join(", ") + (total > shown.length ? `, and ${(total - shown.length).toLocaleString()} more` : "");
}

/** @param {number | null} count */
export function bytes(count) {
  if (!count) return "";
  // Some cards are sold in powers of ten.
  if (count % 1e9 === 0 && count % 2 ** 30 !== 0) return `${count / 1e9}\u00a0GB`;
  const power = Math.min(5, Math.floor(Math.log2(count) / 10));
  return `${Number((count / 1024 ** power).toFixed(1))}\u00a0${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** @type {(count: number, one: string, many?: string) => string} */
export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;

/** @type {(name: string, site: string | null) => string} */
export const nodeName = (name, site) => (site ? `${site}/${name}` : name);

/** @param {Allocation} held */
export function share({ exclusive, devices, cpus, memory }) {
  const parts = [devices > 0 && counted(devices, "GPU"), cpus > 0 && counted(cpus, "CPU"), bytes(memory)];
  return exclusive ? "the whole node" : parts.filter(Boolean).join(", ");
}

/**
 * As the goal language writes a text.
 * @param {string} text
 */
export const quoted = (text) => `"${text.replace(/["\\]/g, "\\$&")}"`;
