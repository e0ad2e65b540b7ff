// The user's own credits, tokens, notices and calendar address.

import { call } from "../api.js";
import { allowanceCard, allowances } from "../booking/allowances.js";
import { bookingLink } from "../booking/words.js";
import { changeAtOnce, confirmed } from "../change.js";
import { button, field, fields, form, live, outlet, showSecret } from "../controls.js";
import { faint, h, heading, row, section, table } from "../dom.js";
import { moment } from "../format.js";
import { failure, toast } from "../messages.js";
import { tokenCard } from "../tokens.js";

const MAX_POSTINGS = 30;
/** @type {[string, string][]} */
const NOTICES = [
  ["starting", "A booking starts soon"],
  ["claim-due", "A booking has to be claimed"],
  ["ending", "A booking ends soon"],
  ["moved", "A booking has other nodes or cards"],
  ["at-risk", "A booking is at risk"],
  ["idle", "A booked card is idle"],
  ["terminated", "Someone else has ended a booking"],
  ["moved-up", "A waiting booking has moved up"],
  ["intruder", "Someone is on your card"],
];

/** @param {AbortSignal} left */
function postings(left) {
  return live(left, async (signal) => {
    const { parties } = await allowances(signal);
    /** @type {{ accounts: Account[] }[]} */
    const replies = await Promise.all(parties.map(({ account }) => call("GET /v1/accounts", { account }, signal)));
    const all = replies.flatMap(({ accounts: [{ name, postings }] }) => postings.map((it) => ({ ...it, name })));
    const latest = all
      .sort((a, b) => Date.parse(a.at) - Date.parse(b.at))
      .reverse()
      .slice(0, MAX_POSTINGS);
    const rows = latest.map(({ at, name, amount, booking, by }) => [
      moment(at),
      parties.length > 1 && name,
      amount.toLocaleString(undefined, { signDisplay: "always" }),
      booking ? bookingLink(booking) : "A grant",
      by,
    ]);
    return (
      rows.length > 0 &&
      section("The latest charges and refunds", table(["When", "Account", "Credits", "For", "By"], rows))
    );
  }).element;
}

/** @param {NoticeChoices} choices */
function noticesForm(choices) {
  /** @type {(channel: "mail" | "chat") => HTMLInputElement[]} */
  const boxesFor = (channel) =>
    NOTICES.map(([kind, words]) =>
      h("input", {
        type: "checkbox",
        value: kind,
        checked: choices[channel].includes(kind),
        "aria-label": `${words}, by ${channel}`,
      }),
    );
  const mail = boxesFor("mail");
  const chat = boxesFor("chat");
  const email = h("input", { type: "email", value: choices.email ?? "", required: Boolean(choices.email) });
  /** @param {HTMLInputElement[]} boxes */
  const chosen = (boxes) => boxes.filter((box) => box.checked).map((box) => box.value);
  function save() {
    const request = {
      email: email.value === email.defaultValue ? undefined : email.value,
      mail: chosen(mail),
      chat: chosen(chat),
    };
    changeAtOnce({ route: "POST /v1/notices", request }, () => toast("Saved.")).catch((error) => toast(failure(error)));
  }
  const rows = NOTICES.map(([, words], at) => [
    words,
    choices.has_mail_server && mail[at],
    choices.has_webhook && chat[at],
  ]);
  const controls = fields(
    choices.has_mail_server && field("Mail address", email),
    h("button", { class: "primary" }, "Save"),
  );
  return form("stack", save, table(["Tell me when", "Mail", "Chat"], rows), controls);
}

function notices() {
  const content = outlet();
  content.show(async (signal) => {
    /** @type {NoticeChoices} */
    const choices = await call("GET /v1/notices", {}, signal);
    const canTell = choices.has_mail_server || choices.has_webhook;
    return canTell ? noticesForm(choices) : faint("The operator has set no mail server and no webhook.");
  });
  return section("Notices", content.element);
}

function calendar() {
  const shows = "Any address that your calendar has now stops working.";
  /** @param {{ path: string, url: string | null }} reply */
  const showAddress = ({ path, url }) =>
    showSecret(
      "Your calendar’s address",
      "Add it to a calendar app as a subscription.",
      url ?? new URL(`.${path}`, location.href).href,
    );
  const subscribe = () =>
    confirmed("Make a new address?", { shows, verb: "Make it", route: "POST /v1/subscription" }, showAddress);
  const unsubscribe = () =>
    confirmed(
      "Revoke the address?",
      { shows, verb: "Revoke", isDestructive: true, route: "DELETE /v1/subscription" },
      () => toast("Your calendar has no address now."),
    );
  return section(
    "Calendar",
    h("p", {}, "A calendar app can follow your bookings at a secret address."),
    row(button("Make a new address", "", subscribe), button("Revoke the address", "", unsubscribe)),
  );
}

/** @type {Page} */
export function account(_query, left, me) {
  return [
    heading("Account", `You are ${me.name}, with the role ${me.role}.`),
    allowanceCard(left),
    postings(left),
    me.token && tokenCard(left, me, false),
    notices(),
    calendar(),
  ];
}
