// The caller's own tokens, notices and calendar address.

import { call } from "../api.js";
import {
  badge,
  button,
  card,
  dialog,
  failure,
  faint,
  field,
  form,
  h,
  heading,
  outlet,
  row,
  table,
  toast,
} from "../dom.js";
import { moment } from "../format.js";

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

/** @type {(title: string, advice: Child, secret: string) => void} */
function showSecret(title, advice, secret) {
  dialog(title, () => [h("pre", { class: "secret" }, secret), h("p", {}, "It is shown only now. ", advice)]);
}

/** @param {unknown} error */
const report = (error) => toast(failure(error));

/** @param {Identity} me */
function tokens(me) {
  const list = outlet();
  const label = h("input", { placeholder: "laptop", maxlength: 100 });
  const length = h("input", { placeholder: "as long as allowed" });

  /** @param {Token} it */
  async function revoke(it) {
    await call(`DELETE /v1/tokens/${it.id}`);
    await refresh();
  }
  /** @param {Token} it */
  const cells = (it) => [
    h("code", {}, it.id),
    badge("plain", it.kind),
    it.id === me.token?.id ? "this browser" : it.label,
    it.role,
    it.expires ? moment(it.expires) : "never",
    it.id !== me.token?.id && button("Revoke", "small", () => revoke(it), `Revoke ${it.id}`),
  ];
  /** @param {Token} it */
  const isMineAndWorks = (it) =>
    it.name === me.name && !it.revoked && (!it.expires || Date.parse(it.expires) > Date.now());
  /** @returns {Promise<void>} */
  function refresh() {
    return list.show(async (signal) => {
      /** @type {{ tokens: Token[] }} */
      const reply = await call("GET /v1/tokens", {}, signal);
      const rows = reply.tokens.filter(isMineAndWorks).map(cells);
      return table(["Token", "Kind", "For", "Role", "Expires", "Actions"], rows, "wrapping");
    });
  }
  async function create() {
    /** @type {Token} */
    const made = await call("POST /v1/tokens", { label: label.value, duration: length.value, role: me.role });
    const command = h("code", {}, `gridmatch login ${location.origin}${location.pathname.replace(/\/$/, "")}`);
    showSecret("Your new token", ["Paste it when ", command, " asks."], made.token ?? "");
    await refresh();
  }
  refresh();
  const make = h("button", { class: "primary" }, "Make a token");
  async function submit() {
    make.disabled = true;
    await create().catch(report);
    make.disabled = false;
  }
  return card(
    h("h2", {}, "Tokens"),
    list.element,
    form("fields", submit, field("What it is for", label), field("Lasts for", length), make),
  );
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
  async function save() {
    const changed = email.value === email.defaultValue ? undefined : email.value;
    await call("POST /v1/notices", { email: changed, mail: chosen(mail), chat: chosen(chat) });
    toast("Saved.");
  }
  const rows = NOTICES.map(([, words], at) => [
    words,
    choices.has_mail_server && mail[at],
    choices.has_webhook && chat[at],
  ]);
  return form(
    "stack",
    () => save().catch(report),
    table(["Tell me when", "Mail", "Chat"], rows),
    h(
      "div",
      { class: "fields" },
      choices.has_mail_server && field("Mail address", email),
      h("button", { class: "primary" }, "Save"),
    ),
  );
}

function notices() {
  const content = outlet();
  content.show(async (signal) => {
    /** @type {NoticeChoices} */
    const choices = await call("GET /v1/notices", {}, signal);
    const canTell = choices.has_mail_server || choices.has_webhook;
    return canTell ? noticesForm(choices) : faint("The operator has set no mail server and no webhook.");
  });
  return card(h("h2", {}, "Notices"), content.element);
}

function calendar() {
  async function subscribe() {
    /** @type {{ path: string, url: string | null }} */
    const { path, url } = await call("POST /v1/subscription");
    const address = url ?? new URL(`.${path}`, location.href).href;
    showSecret("Your calendar’s address", "Add it to a calendar app as a subscription.", address);
  }
  async function unsubscribe() {
    await call("DELETE /v1/subscription");
    toast("Your calendar has no address now.");
  }
  return card(
    h("h2", {}, "Calendar"),
    h("p", {}, "A calendar app can follow your bookings at a secret address. A new address ends the old one."),
    row(button("Make a new address", "", subscribe), button("Revoke the address", "", unsubscribe)),
  );
}

/** @type {Page} */
export function account(_query, _left, me) {
  return [
    heading("Account", `You are ${me.name}, with the role ${me.role}.`),
    me.token && tokens(me),
    notices(),
    calendar(),
  ];
}
