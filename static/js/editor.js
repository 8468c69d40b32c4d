/** @param {string} reason why the audit form got no new copy of itself, and so stays as it is */
function undelivered(reason) {
  const notice = document.getElementById("undelivered");
  if (!notice) return;
  notice.textContent = reason;
  notice.hidden = false;
  notice.focus();
}

// htmx swaps error replies in, and one that lacks the form would wipe what was typed.
document.addEventListener("htmx:after:request", (event) => {
  const { select, text } = event.detail.ctx;
  const reply = new DOMParser().parseFromString(text, "text/html");
  if (select !== "#editor" || reply.querySelector(select)) return;
  event.preventDefault();
  undelivered(reply.querySelector(".state .lede")?.textContent ?? "The server gave no usable answer. Try again.");
});

document.addEventListener("htmx:error", () => undelivered("The server could not be reached. Try again."));
