"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const kernels = all("main");
const chooser = document.querySelector("select");

// Gives the class to every row that comes from the same source line as `row`, and to no other.
function mark(row, name) {
  for (const old of all(`.${name}`)) old.classList.remove(name);
  if (!row) return;
  const same = all(`[data-link="${row.dataset.link}"]`, row.closest("main"));
  for (const other of same) other.classList.add(name);
}

function reveal(pane, selector) {
  const row = pane.querySelector(selector);
  if (row) pane.scrollTop = row.offsetTop - pane.clientHeight / 4;
}

function showKernel() {
  kernels.forEach((kernel, index) => (kernel.hidden = index !== chooser.selectedIndex));
  reveal(kernels[chooser.selectedIndex].querySelector("pre"), "[data-link]");
}

document.addEventListener("mouseover", (event) => {
  mark(event.target.closest("[data-link]"), "hovered");
});
document.addEventListener("click", (event) => {
  const row = event.target.closest("[data-link]");
  if (!row) return;
  mark(row, "selected");
  for (const pane of all("section pre", row.closest("main"))) {
    if (!pane.contains(row)) reveal(pane, ".selected");
  }
});
for (const button of all("nav button")) {
  button.addEventListener("click", () => (document.body.dataset.view = button.value));
}
for (const box of all(".switches input")) {
  const apply = () => all(`[data-stage="${box.value}"]`).forEach((pane) => (pane.hidden = !box.checked));
  box.addEventListener("change", apply);
  apply();
}
chooser.addEventListener("change", showKernel);
showKernel();
