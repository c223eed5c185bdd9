
// While #live has a data-poll-seconds attribute, it is reloaded at that interval. #live-status says why it is not.

const pollTimeoutMs = 10_000;

function setLiveStatus(message) {
  const status = document.getElementById("live-status");
  if (status.textContent !== message) status.textContent = message;
}

// Returns why replacing the region would disturb the user, or "" if it would not.
function getPauseReason(region) {
  if (!getSelection().isCollapsed) return "text is selected";
  if (region.querySelector("details[open]")) return "a section is expanded";
  if (region.querySelector(".scrollable")?.scrollTop) return "the response is scrolled";
  return "";
}

const isInteracting = (region) => document.hidden || document.querySelector("dialog[open]") || region.querySelector("[aria-busy], :active");

function replaceRegion(region, newRegion) {
  const listControls = (root) => [...root.querySelectorAll("a, button")];
  const focusedControl = listControls(region).find((control) => control === document.activeElement);
  region.replaceWith(newRegion);
  if (focusedControl) listControls(newRegion).find((control) => control.outerHTML === focusedControl.outerHTML)?.focus({ preventScroll: true });
}

async function refreshRegion(region) {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(pollTimeoutMs) });
  if (response.status >= 500 || response.status === 429) throw new Error(`status ${response.status}`);
  const newPage = new DOMParser().parseFromString(await response.text(), "text/html");
  const newRegion = newPage.getElementById("live");
  // The session has ended or was replaced, or the resource was deleted.
  if (!newRegion || newPage.body.dataset.tenant !== document.body.dataset.tenant) return location.reload();
  localizeTimes(newRegion);
  if (!isInteracting(region) && !getPauseReason(region) && !region.isEqualNode(newRegion)) replaceRegion(region, newRegion);
}

async function pollLiveRegion() {
  let refreshedAt = new Date();
  for (let region; (region = document.querySelector("#live[data-poll-seconds]")); ) {
    await new Promise((resolve) => setTimeout(resolve, region.dataset.pollSeconds * 1000));
    const pauseReason = getPauseReason(region);
    if (pauseReason) setLiveStatus(`Live updates are paused while ${pauseReason}.`);
    if (pauseReason || isInteracting(region)) continue;
    try {
      await refreshRegion(region);
      refreshedAt = new Date();
      setLiveStatus("");
    } catch {
      setLiveStatus(`The server is not responding. This page is from ${formatLocalTime(refreshedAt, "second")}. Still trying.`);
    }
  }
}

pollLiveRegion();
