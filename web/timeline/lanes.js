// Sorts a node's slots into lanes: one for each card, and some for what holds only CPUs.

const MAX_CPU_LANES = 6;

/**
 * @typedef {object} Lane
 * @property {TimelineNode} node
 * @property {TimelineCard} [card]
 * @property {TimelineSlot[]} slots
 * @property {string} [trouble] Why the lane cannot be booked at all, such as `drained: bad fan`.
 */

/** @param {{ state: string, reason: string | null }} part */
const troubleOf = ({ state, reason }) => (state === "up" ? undefined : reason ? `${state}: ${reason}` : state);

/** @param {TimelineSlot[]} slots */
function packed(slots) {
  /** @type {TimelineSlot[][]} */
  const rows = [];
  for (const slot of slots.toSorted((a, b) => Date.parse(a.start) - Date.parse(b.start))) {
    const free = rows.find((row) => Date.parse(row[row.length - 1].end) <= Date.parse(slot.start));
    if (free) free.push(slot);
    else rows.push([slot]);
  }
  return rows;
}

/**
 * The times at which bookings hold all of a node's CPUs between them. No card can be booked without one.
 * @type {(node: TimelineNode) => TimelineSlot[]}
 */
function whenFull({ cpus: total, slots }) {
  const shared = slots.filter(({ exclusive }) => !exclusive);
  const steps = shared.flatMap(({ start, end, cpus }) => [
    { at: start, change: cpus },
    { at: end, change: -cpus },
  ]);
  steps.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  let held = 0;
  return steps.flatMap(({ at, change }, position) => {
    held += change;
    const end = steps[position + 1]?.at ?? at;
    const isFull = total && held >= total && end !== at;
    return isFull ? { kind: "full", label: "no CPU is left", start: at, end, exclusive: false, cpus: 0, gpus: [] } : [];
  });
}

/**
 * A node with no cards has a lane that only whole-node slots are in, so that its other CPUs can be booked from there.
 * @param {TimelineNode} node
 * @returns {{ lanes: Lane[], hidden: number }} `hidden` counts the slots for which there is no room.
 */
export function lanesOf(node) {
  const trouble = troubleOf(node);
  const full = whenFull(node);
  /** @type {(slots: TimelineSlot[]) => TimelineSlot[]} */
  const withFull = (slots) => [
    ...full.filter(({ start, end }) => !slotWithin({ slots }, Date.parse(start), Date.parse(end))),
    ...slots,
  ];
  const ofCards = node.cards.map((card) => ({
    node,
    card,
    slots: withFull(node.slots.filter(({ exclusive, gpus }) => exclusive || gpus.includes(card.name))),
    trouble: trouble ?? troubleOf(card),
  }));
  const whole = node.slots.filter(({ exclusive }) => exclusive);
  const partial = node.slots.filter(({ exclusive, gpus }) => !exclusive && (gpus.length === 0 || ofCards.length === 0));
  const rows = packed(partial);
  const shown = [...rows.slice(0, MAX_CPU_LANES), ...(ofCards.length === 0 ? [[]] : [])];
  const ofCpus = shown.map((slots) => ({ node, slots: withFull([...whole, ...slots]), trouble }));
  return { lanes: [...ofCards, ...ofCpus], hidden: rows.slice(MAX_CPU_LANES).flat().length };
}

/** @type {(lane: { slots: TimelineSlot[] }, from: number, to: number) => TimelineSlot | undefined} */
export const slotWithin = ({ slots }, from, to) =>
  slots.find(({ start, end }) => Date.parse(start) < to && Date.parse(end) > from);

/** @type {(lane: Lane, from: number, to: number) => boolean} */
export const isFree = (lane, from, to) => !lane.trouble && !slotWithin(lane, from, to);
