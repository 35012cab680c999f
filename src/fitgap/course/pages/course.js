// Shows the elements that were drawn for the controls' present values. It computes no result.
for (const form of document.querySelectorAll("form")) {
  const frames = [...form.querySelectorAll("[data-when]")].map(element => ({
    element,
    terms: element.dataset.when.split(" ").map(term => term.split(/[=|]/)),
  }));
  const sliders = form.querySelectorAll("[type=range]");
  const pressed = {};

  function show() {
    const values = { ...Object.fromEntries(new FormData(form)), ...pressed };
    for (const box of form.querySelectorAll("[type=checkbox]")) values[box.name] = `${+box.checked}`;
    for (const { element, terms } of frames)
      element.classList.toggle("on", terms.every(([name, ...wanted]) => wanted.includes(values[name] ?? "")));
    for (const slider of sliders) {
      const text = JSON.parse(slider.dataset.labels)[slider.value];
      slider.setAttribute("aria-valuetext", text);
      slider.closest(".slider").querySelector("b").textContent = text;
    }
  }

  for (const button of form.querySelectorAll("button[name]"))
    button.addEventListener("click", () => {
      const group = button.closest(".answers");
      if (group.matches("[data-once]") && button.name in pressed) return;
      pressed[button.name] = button.value;
      for (const other of group.querySelectorAll("button")) {
        other.setAttribute("aria-pressed", other === button);
        if (group.matches("[data-once]")) other.setAttribute("aria-disabled", true);
      }
      show();
    });

  for (const button of form.querySelectorAll("button[data-steps]"))
    button.addEventListener("click", () => {
      const slider = form.querySelector(`[name=${button.dataset.steps}]`);
      slider.value = (+slider.value + 1) % (+slider.max + 1);
      show();
    });

  form.addEventListener("input", show);
  form.addEventListener("submit", event => event.preventDefault());
  addEventListener("pageshow", show);
  show();
}
