// Progressive enhancement: copy buttons, a keyboard shortcut and form guards. Pages work without this script.

async function copyToClipboard(button) {
  const source = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    // The clipboard API is unavailable over plain HTTP, and in an iframe without the clipboard-write permission.
    getSelection().selectAllChildren(source);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.matches("[data-copy]")) copyToClipboard(button);
  if (button?.matches("[data-back]")) history.back();
  if (button?.matches("[commandfor]") && !("commandForElement" in button)) {
    const dialog = document.getElementById(button.getAttribute("commandfor"));
    dialog.open ? dialog.close() : dialog.showModal();
  }
});

function showSelectedKind() {
  const selected = document.querySelector("[data-address-hint]:checked");
  if (!selected) return;
  for (const group of document.querySelectorAll("[data-kind]")) group.hidden = group.dataset.kind !== selected.value;
  document.querySelector("[data-http-only]").hidden = "isBroker" in selected.dataset;
  document.querySelector("#description-url .hint").textContent = selected.dataset.addressHint;
}

document.addEventListener("change", showSelectedKind);
addEventListener("pageshow", showSelectedKind); // the browser may have restored another selection

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    document.querySelector("[role=search] [name=id]")?.focus();
  }
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  const confirmation = form.querySelector("dialog:not([open])");
  if (confirmation || form.ariaBusy) {
    // Pressing Enter in a field must not bypass the confirmation dialog, and a double click must not submit twice.
    event.preventDefault();
    confirmation?.showModal();
  } else if (form.method === "post") {
    form.ariaBusy = "true";
    setTimeout(() => (form.ariaBusy = null), 5000);
  }
});

// A page that the browser restores from its history must not repeat an earlier submission's idempotency key.
addEventListener("pageshow", () => {
  for (const input of document.querySelectorAll("[data-nonce]")) input.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
  for (const form of document.forms) form.ariaBusy = null;
});

// A reload must show neither a notice nor a secret again, and must request the same tenant.
const reloadURL = new URL(document.querySelector("[data-reload-to]")?.dataset.reloadTo ?? location.href, location.href);
reloadURL.searchParams.delete("done");
const { tenant } = document.body.dataset;
if (tenant && !reloadURL.searchParams.get("tenant")) reloadURL.searchParams.set("tenant", tenant);
if (reloadURL.href !== location.href || document.querySelector("[data-reload-to]")) history.replaceState(null, "", reloadURL);

// Submit automatically only in an iframe: an email scanner may run scripts, but cannot embed the page from an allowed origin.
if (top !== self) document.querySelector("[data-submit-in-frame]")?.submit();
