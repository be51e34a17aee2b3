// The editor of definitions works without this. It adds a copy of unsaved text, which outlasts a
// reload or a new login in the same tab, and a way from a fault to its line.
(() => {
  const saved = document.querySelector("[data-saved]");
  if (saved) {
    sessionStorage.removeItem(saved.dataset.saved);
    // Coming back to this page must not forget a newer draft.
    history.replaceState(null, "", location.pathname);
  }

  const text = document.querySelector(".editor textarea:not([readonly])");
  if (!text) return;
  const key = text.form.getAttribute("action");
  const fields = ["definition", "name", "revision"].flatMap((name) => text.form.elements[name] ?? []);
  const numbers = text.previousElementSibling;

  const fit = () => {
    const lines = text.value.split("\n").length;
    text.rows = lines + 10;
    const numbered = numbers.textContent.split("\n").length - 1;
    const missing = { length: Math.max(0, lines + 10 - numbered) };
    numbers.append(Array.from(missing, (_, index) => `${numbered + index + 1}\n`).join(""));
  };
  text.form.addEventListener("input", () => {
    fit();
    sessionStorage.setItem(key, JSON.stringify(fields.map((field) => field.value)));
  });

  const draft = JSON.parse(sessionStorage.getItem(key));
  const offer = document.getElementById("draft");
  offer.hidden = !draft || draft[0] === text.value;
  offer.addEventListener("click", ({ target }) => {
    if (target.value === "restore") {
      // With its revision, so that a change that came in between is still noticed.
      fields.forEach((field, index) => (field.value = draft[index]));
      sessionStorage.setItem(key, JSON.stringify(draft));
      fit();
    } else if (target.value === "discard") {
      sessionStorage.removeItem(key);
    } else {
      return;
    }
    offer.hidden = true;
    text.focus();
  });

  for (const link of document.querySelectorAll("a[data-line]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      const lines = text.value.split("\n").slice(0, link.dataset.line);
      const end = lines.join("\n").length;
      text.setSelectionRange(end - lines.at(-1).trimStart().length, end);
      text.focus({ preventScroll: true });
      document.querySelector(link.hash).scrollIntoView({ block: "center" });
    });
  }
})();
