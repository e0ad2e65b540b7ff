// Takes a node or a card out of service, and puts it back.

import { call } from "./api.js";
import { change, confirmed } from "./change.js";
import { button, field } from "./controls.js";
import { facts, h } from "./dom.js";
import { toast, warning } from "./messages.js";
import { bookingsAffected } from "./ontology/consequences.js";

/** @param {{ node: string, gpu: string | null, state: string, warnings: Failure[] }} reply */
function announce({ node, gpu, state, warnings }) {
  toast(`${gpu ? `${gpu} of ` : ""}${node} is ${state}.`);
  for (const it of warnings) toast(warning(it));
}

/** @type {(node: string, gpu: string | undefined, name: string) => void} */
function drain(node, gpu, name) {
  const reason = h("input", { maxlength: 1000 });
  /** @type {(signal: AbortSignal) => Promise<Plan>} */
  async function plan(signal) {
    const request = { node, gpu, reason: reason.value };
    /** @type {{ consequences: Consequences, warnings: Failure[] }} */
    const { consequences, warnings } = await call("POST /v1/drain", { ...request, dry_run: true }, signal);
    const affected = consequences.bookings.length > 0 ? bookingsAffected(consequences) : "None is affected";
    const shows = [
      h("p", {}, "Nobody can book it until it is resumed."),
      facts([["Bookings", affected]]),
      warnings.map(warning),
    ];
    return { shows, verb: "Drain", isDestructive: true, route: "POST /v1/drain", request };
  }
  change({ title: `Drain ${name}?`, controls: field("Reason, which users see", reason), plan, done: announce });
}

/**
 * The button that drains a node or one of its cards, or resumes it.
 * @type {(state: string, node: string, gpu?: string) => HTMLElement}
 */
export function drainButton(state, node, gpu) {
  const name = gpu ? `${gpu} of ${node}` : node;
  if (state !== "drained") return button("Drain", "small", () => drain(node, gpu, name), `Drain ${name}`);
  const shows = "It can be booked again, and bookings that were flagged for it are restored.";
  const plan = { shows, verb: "Resume", route: "POST /v1/resume", request: { node, gpu } };
  return button("Resume", "small", () => confirmed(`Resume ${name}?`, plan, announce), `Resume ${name}`);
}
