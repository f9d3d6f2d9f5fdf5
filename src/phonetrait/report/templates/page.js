"use strict";

// Mark the section being read in the contents, and keep its link in view on a phone.
function followReading() {
  const nav = document.querySelector("nav");
  const links = [...nav.querySelectorAll("a")];
  const mark = () => {
    const begun = links.filter((link) => document.querySelector(link.hash).getBoundingClientRect().top < 120);
    const current = begun.at(-1) ?? links[0];
    if (!current || current.hasAttribute("aria-current")) return;
    links.forEach((link) => link.removeAttribute("aria-current"));
    current.setAttribute("aria-current", "true");
    nav.scrollLeft = current.offsetLeft - 40;
  };
  addEventListener("scroll", mark, { passive: true });
  mark();
}

// A table that is too wide gives each value its label, so that nothing scrolls sideways.
function fitToWidth() {
  const widths = new WeakMap();
  const fit = (box) => {
    const table = box.querySelector("table");
    if (!table || widths.get(box) === box.clientWidth) return;
    widths.set(box, box.clientWidth);
    table.classList.remove("stacked");
    table.classList.toggle("stacked", box.scrollWidth > box.clientWidth + 1);
  };
  const observer = new ResizeObserver((entries) => requestAnimationFrame(() => entries.forEach(({ target }) => fit(target))));
  document.querySelectorAll(".scroll").forEach((box) => {
    const headers = [...box.querySelectorAll("thead th")].map((header) => header.textContent);
    box.querySelectorAll("td").forEach((cell) => (cell.dataset.label = headers[cell.cellIndex]));
    fit(box);
    observer.observe(box);
  });
}

function unfoldForPrint() {
  let folded = [];
  addEventListener("beforeprint", () => {
    folded = [...document.querySelectorAll("details.table:not([open])")];
    folded.forEach((details) => (details.open = true));
  });
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)));
}

followReading();
fitToWidth();
unfoldForPrint();
