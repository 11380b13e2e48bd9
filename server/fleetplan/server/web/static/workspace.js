// What the pages cannot do without a script: follow a job, load a slow part, and show a chart's figures.
"use strict";

const POLL_MILLISECONDS = 400;
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Shows a job's progress, and reloads the page once the job is done. It goes on through a restart.
async function follow(status) {
  for (;;) {
    await pause(POLL_MILLISECONDS);
    const answer = await fetch(status.dataset.follow).catch(() => null);
    if (!answer || answer.status >= 429) {
      status.textContent = "The server does not answer. Trying again.";
    } else if (answer.status !== 200 || answer.redirected) {
      return location.replace(location.href.split("#")[0]);
    } else {
      status.innerHTML = await answer.text();
    }
  }
}

async function load(place) {
  const answer = await fetch(place.dataset.load).catch(() => null);
  if (answer && answer.ok && !answer.redirected) {
    place.innerHTML = await answer.text();
  } else {
    place.className = "alert";
    place.textContent = "This could not be loaded. Reload the page to try again.";
  }
}

// A chart's boxes have titles, which a browser shows only after a wait, and never to a finger.
function showFigures(event) {
  document.querySelector(".tooltip")?.remove();
  if (!event.target.matches("rect.tip")) return;
  const box = event.target;
  box.dataset.figures ??= box.textContent;
  box.replaceChildren();
  const tooltip = document.body.appendChild(document.createElement("div"));
  tooltip.className = "tooltip";
  tooltip.textContent = box.dataset.figures;
  const fitsRight = event.clientX + tooltip.offsetWidth + 24 < innerWidth;
  tooltip.style.left = `${fitsRight ? event.clientX + 14 : event.clientX - tooltip.offsetWidth - 14}px`;
  tooltip.style.top = `${Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 8)}px`;
}

function acceptDrops(zone) {
  const chooser = zone.querySelector("[type=file]");
  chooser.addEventListener("change", () => zone.requestSubmit());
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    chooser.files = event.dataTransfer.files;
    zone.requestSubmit();
  });
}

// As in a spreadsheet, Enter and the arrows go down and up. There is always an empty row to fill in.
function editLikeASheet(form) {
  let isChanged = false;
  form.addEventListener("keydown", (event) => {
    const step = { Enter: 1, ArrowDown: 1, ArrowUp: -1 }[event.key];
    const cell = event.target.closest(".grid td");
    if (!step || !cell) return;
    event.preventDefault();
    const rows = [...cell.closest("tbody").querySelectorAll("tr:not(.fault)")];
    rows[rows.indexOf(cell.parentElement) + step]?.cells[cell.cellIndex].firstElementChild.select();
  });
  form.addEventListener("input", (event) => {
    const row = event.target.closest(".grid tr");
    if (!row) return;
    isChanged = true;
    event.target.classList.toggle("changed", event.target.value !== event.target.defaultValue);
    if (!row.nextElementSibling) {
      const empty = row.parentElement.appendChild(row.cloneNode(true));
      for (const input of empty.querySelectorAll("input")) Object.assign(input, { value: "", className: "" });
    }
  });
  form.addEventListener("submit", () => (isChanged = false));
  addEventListener("beforeunload", (event) => isChanged && event.preventDefault());
}

// A form that is on its way shows that, and is not sent twice.
function sendOnce(event) {
  const form = event.target;
  if (form.ariaBusy) event.preventDefault();
  if (form.method === "post") form.ariaBusy = "true";
}

document.querySelectorAll("[data-follow]").forEach(follow);
document.querySelectorAll("[data-load]").forEach(load);
document.querySelectorAll(".drop").forEach(acceptDrops);
document.querySelectorAll("[data-editor]").forEach(editLikeASheet);
document.querySelector("[data-focus]")?.focus();
document.addEventListener("pointermove", showFigures);
document.addEventListener("pointerdown", showFigures);
document.addEventListener("submit", sendOnce);
addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.ariaBusy = null)));
