
// The server renders times in UTC. This script converts them to the browser's time zone.

const dateFormat = { month: "short", day: "numeric" };
const timeFormat = { hour: "numeric", minute: "2-digit" };
const timeFormats = {
  date: dateFormat,
  time: timeFormat,
  minute: { ...dateFormat, ...timeFormat },
  second: { ...dateFormat, ...timeFormat, second: "2-digit" },
};

function formatLocalTime(time, format) {
  const isOtherYear = format === "second" && time.getFullYear() !== new Date().getFullYear();
  return time.toLocaleString(undefined, { ...timeFormats[format], year: isOtherYear ? "numeric" : undefined });
}

function localizeTimes(root) {
  for (const element of root.querySelectorAll("time[data-local]")) {
    element.textContent = formatLocalTime(new Date(element.dateTime), element.dataset.local);
    element.title = element.dateTime;
  }
}

localizeTimes(document);

// The bars of a week or a month start at midnight, so the server needs the time zone.
const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
const zonedURL = new URL(location.href);
if (document.querySelector(".chart [data-local=date]") && zonedURL.searchParams.get("timeZone") !== timeZone) {
  zonedURL.searchParams.set("timeZone", timeZone);
  location.replace(zonedURL);
}

for (const input of document.querySelectorAll("[type=datetime-local]")) {
  if (input.defaultValue) {
    const time = new Date(input.defaultValue + "Z");
    input.value = new Date(time - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  }
  input.form.addEventListener("formdata", ({ formData }) => {
    if (input.value) formData.set(input.name, new Date(input.value).toISOString());
  });
}

document.addEventListener("pointerover", ({ target }) => {
  const bar = target.closest("[data-tooltip]")?.dataset;
  const tooltip = document.querySelector(".chart-tooltip");
  if (tooltip) tooltip.textContent = bar ? `${formatLocalTime(new Date(bar.start), "minute")}: ${bar.tooltip}` : "";
});
