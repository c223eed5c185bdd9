
// The server bounds each request of a search. This script requests the following pages until the list is full, and merges them into it.

// Replaces the content of the element with id by its content in newPage.
function replaceContent(id, newPage) {
  document.getElementById(id).replaceChildren(...newPage.getElementById(id).childNodes);
}

function mergeSearchPage(progress, newPage) {
  localizeTimes(newPage);
  const rows = document.querySelector("#results tbody");
  if (rows) rows.append(...newPage.querySelectorAll("#results tbody tr"));
  else replaceContent("results", newPage);
  // The merged list starts where this page does.
  if (!new URLSearchParams(location.search).has("cursor")) newPage.querySelector("#pagination a:not([rel=next])")?.remove();
  replaceContent("pagination", newPage);
  const newProgress = newPage.getElementById("search-progress");
  progress.dataset.nextUrl = newProgress.dataset.nextUrl ?? "";
  progress.querySelector("p").replaceChildren(...newProgress.querySelector("p").childNodes);
}

async function continueSearch(progress) {
  const controller = new AbortController();
  progress.querySelector("button").addEventListener("click", () => controller.abort());
  progress.classList.add("running");
  try {
    while (progress.dataset.nextUrl && document.querySelectorAll("#results tbody tr").length < progress.dataset.pageSize) {
      const response = await fetch(progress.dataset.nextUrl, { signal: controller.signal });
      // An ID was found, or the session has ended.
      if (response.redirected) return location.replace(response.url);
      if (!response.ok) throw new Error(`status ${response.status}`);
      mergeSearchPage(progress, new DOMParser().parseFromString(await response.text(), "text/html"));
    }
  } catch {
    const cause = controller.signal.aborted ? "You stopped the search." : "The search was interrupted.";
    progress.querySelector("p").append(` ${cause} Open the next page to continue.`);
  }
  progress.classList.remove("running");
}

document.querySelectorAll("#search-progress").forEach(continueSearch);
