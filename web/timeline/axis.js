// The timeline's scale of time.

import { clock } from "../format.js";

const HOUR = 36e5;
const STEPS_IN_HOURS = [1, 2, 3, 6, 12, 24, 48, 96, 168, 672];

/** @param {Period} period */
export function axisOf({ start, end }) {
  const from = Date.parse(start);
  const to = Date.parse(end);
  return {
    from,
    to,
    /** @param {number} time */
    percent: (time) => 100 * Math.min(1, Math.max(0, (time - from) / (to - from))),
  };
}

/**
 * Round local times within a period, each with its label.
 * @param {{ from: number, to: number }} axis
 * @param {number} most How many there is room for.
 * @returns {[number, string][]}
 */
export function ticks({ from, to }, most) {
  const least = (to - from) / HOUR / most;
  const step = STEPS_IN_HOURS.find((hours) => hours >= least) ?? 24 * Math.ceil(least / 24);
  /** @type {Intl.DateTimeFormatOptions} */
  const asDay = step > 24 ? { day: "numeric", month: "short" } : { weekday: "short", day: "numeric" };
  /** @type {[number, string][]} */
  const found = [];
  for (let hours = 0; ; hours += step) {
    const time = new Date(new Date(from).setHours(hours, 0, 0, 0));
    if (+time >= to) return found;
    if (+time >= from)
      found.push([+time, time.getHours() === 0 ? time.toLocaleDateString(undefined, asDay) : clock(time)]);
  }
}
