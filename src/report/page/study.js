// Shows the section of the swept value that the slider points at.

{
  const slider = /** @type {HTMLInputElement} */ (document.getElementById("value"));
  const shown = /** @type {HTMLOutputElement} */ (document.getElementById("shown"));
  const show = () => {
    document.querySelectorAll("section").forEach((section, index) => {
      section.hidden = index !== slider.valueAsNumber;
      if (!section.hidden) shown.value = slider.ariaValueText = section.dataset.value ?? "";
    });
  };
  slider.addEventListener("input", show);
  show();
}
