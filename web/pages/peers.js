// For an admin: the agreements with other brokers, and the bookings there that this one has lost track of.

import { allOf, call } from "../api.js";
import { end } from "../booking/actions.js";
import { terms } from "../booking/consequences.js";
import { bookingLink, price } from "../booking/words.js";
import { change, confirmed } from "../change.js";
import { button, field, fields, live } from "../controls.js";
import { badge, card, empty, facts, faint, h, heading, line, row, section, table } from "../dom.js";
import { counted, credits, some } from "../format.js";
import { prose, toast, warning } from "../messages.js";

/** @param {Peer} [peer] */
function agree(peer) {
  const name = h("input", { value: peer?.name, readonly: Boolean(peer) });
  const url = h("input", { value: peer?.url ?? "", placeholder: "none, if it only borrows" });
  const token = h("input", { type: "password", autocomplete: "off", placeholder: peer && "as it is" });
  const confidence = h("input", { type: "number", min: 1, max: 10, value: peer?.confidence ?? 5 });
  const view = h("input", { value: peer?.view ?? "", placeholder: "all nodes" });
  /** @returns {Plan} */
  function plan() {
    const own = name.value.trim();
    if (!own) return { shows: "Name the peer." };
    const request = {
      name: own,
      url: url.value.trim() || null,
      peer_token: token.value.trim(),
      confidence: confidence.valueAsNumber,
      view: view.value.trim() || null,
    };
    const shows = facts([
      ["It can book", `${request.view ? `the view ${request.view}` : "all nodes"}, with a peer’s token for ${own}`],
      ["Your users can book", request.url ? `at ${request.url}, on this site’s account there` : "nothing there"],
    ]);
    return { shows, verb: "Save", route: "POST /v1/peers", request };
  }
  const controls = [
    fields(field("Name", name), field("Its address", url, "grow")),
    fields(
      field("The token that it gave you", token, "grow"),
      field("Confidence, 1 to 10", confidence),
      field("View that it gets", view),
    ),
  ];
  change({
    title: peer ? `The agreement with ${peer.name}` : "Add a peer",
    controls,
    plan,
    isTimeless: true,
    done: () => toast(`Saved ${name.value}.`),
  });
}

/** @param {Peer} peer */
function remove({ name }) {
  /** @type {(signal: AbortSignal) => Promise<Plan>} */
  async function plan(signal) {
    /** @type {Booking[]} */
    const all = await allOf("GET /v1/bookings", "bookings", {}, signal);
    const there = all.filter(({ allocations }) => allocations.some(({ broker }) => broker?.split("/")[0] === name));
    const here = all.filter(({ owner }) => owner === name);
    const listed = (/** @type {Booking[]} */ bookings) =>
      some(bookings.map(({ id, owner, guest }) => `${id} of ${guest ?? owner}`)) || "None";
    const shows = [
      facts([
        ["Bookings there", listed(there)],
        ["Its bookings here", listed(here)],
      ]),
      h("p", {}, "They stand, but can no longer be changed from the other side."),
    ];
    return {
      shows,
      verb: "End the agreement",
      isDestructive: true,
      route: `DELETE /v1/peers/${encodeURIComponent(name)}`,
    };
  }
  change({ title: `Remove ${name}?`, plan, isTimeless: true, done: () => toast(`Removed ${name}.`) });
}

/** @param {string} id */
function adopt(id) {
  const owner = h("input", { placeholder: "as the peer says" });
  /** @type {(signal: AbortSignal) => Promise<Plan>} */
  async function plan(signal) {
    /** @type {Booking} */
    const booking = await call(`GET /v1/bookings/${id}`, {}, signal);
    const shows = facts([
      ...terms({ ...booking, owner: owner.value.trim() || booking.owner }),
      ["They are charged", h("strong", {}, price(booking.cost))],
    ]);
    return { shows, verb: "Adopt", route: `POST /v1/bookings/${id}/adopt`, request: { owner: owner.value.trim() } };
  }
  change({ title: "Adopt this booking?", controls: field("Owner", owner), plan, done: () => toast(`Adopted ${id}.`) });
}

function reconcile() {
  const shows =
    "Each peer is asked for its bookings of this site. What it has lost is refunded, and booked again if possible. A server also does this by itself.";
  /** @param {{ peers: Peer[] }} reply */
  function done({ peers }) {
    const failures = peers.flatMap(({ error }) => error ?? []);
    for (const it of failures) toast(warning(it));
    if (failures.length === 0) toast("Reconciled.");
  }
  confirmed("Reconcile now?", { shows, verb: "Reconcile", route: "POST /v1/reconciliations" }, done);
}

/** @param {Peer} peer */
function cells(peer) {
  const { name, url, confidence, view, summary, balance, error } = peer;
  const state = error
    ? [badge("none", "trouble"), line(faint(prose(error.message)))]
    : url
      ? badge("up", "answers")
      : badge("plain", "only borrows");
  return [
    [h("strong", {}, name), url && line(faint(url))],
    state,
    summary && `${counted(summary.census.all.nodes, "node")}, ${Math.round(100 * summary.load)}% taken`,
    typeof balance === "number" && credits(balance),
    confidence,
    view ?? "All nodes",
    row(
      button("Change", "small", () => agree(peer), `Change ${name}`),
      button("Remove", "small", () => remove(peer), `Remove ${name}`),
    ),
  ];
}

/** @type {(peer: string, id: string) => Child[]} */
function strayCells(peer, id) {
  const cancel = async () => end(await call(`GET /v1/bookings/${id}`), "cancel");
  return [
    bookingLink(id),
    peer,
    row(
      button("Adopt", "small", () => adopt(id), `Adopt ${id}`),
      button("Cancel", "small", cancel, `Cancel ${id}`),
    ),
  ];
}

/** @type {Page} */
export function peers(_query, left) {
  const list = live(left, async (signal) => {
    /** @type {{ peers: Peer[] }} */
    const { peers } = await call("GET /v1/peers", {}, signal);
    if (peers.length === 0) return card(empty("No peers", "With an agreement, two sites can book each other’s nodes."));
    const strays = peers.flatMap(({ name, strays = [] }) => strays.map((id) => strayCells(name, id)));
    return [
      card(
        table(["Peer", "State", "It lends", "Our balance", "Confidence", "It may book", "Actions"], peers.map(cells)),
      ),
      strays.length > 0 &&
        section(
          "Stray bookings",
          faint("Peers hold these for this site, which had no record of them."),
          table(["Booking", "At", "Actions"], strays),
        ),
    ];
  });
  const controls = [button("Reconcile", "", reconcile), button("Add a peer", "primary", () => agree())];
  return [heading("Peers", "Other sites that lend to this one, or borrow from it.", controls), list.element];
}
