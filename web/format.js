// Values in words.

const DAY = /** @type {const} */ ({ weekday: "short", day: "numeric", month: "short" });
const CLOCK = /** @type {const} */ ({ hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

/** @param {string | Date} time */
export const day = (time) => new Date(time).toLocaleDateString(undefined, DAY);

/** @param {string | Date} time */
export const clock = (time) => new Date(time).toLocaleTimeString(undefined, CLOCK);

/** @param {string} time */
export function moment(time) {
  const year = new Date(time).getFullYear();
  return `${day(time)}${Math.abs(Date.parse(time) - Date.now()) > 180 * 864e5 ? ` ${year}` : ""}, ${clock(time)}`;
}

/** @param {string} text A message of the server's, whose times are in UTC. */
export const withLocalTimes = (text) => text.replace(/(?<= )\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, moment);

/** @param {Period} period */
export const period = ({ start, end }) => `${moment(start)} – ${day(start) === day(end) ? clock(end) : moment(end)}`;

/** @param {number} seconds */
export function duration(seconds) {
  const minutes = Math.max(1, Math.round(seconds / 60));
  return [minutes >= 60 && `${Math.floor(minutes / 60)} h`, minutes % 60 > 0 && `${minutes % 60} min`]
    .filter(Boolean)
    .join(" ");
}

/** @param {number | null} count */
export function bytes(count) {
  if (!count) return "";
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
