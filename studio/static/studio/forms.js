// The handoff form's Adopt buttons, and the names that the designer's rows call each other by.
document.addEventListener("click", ({ target }) => {
  const field = document.getElementById(target.dataset.adopt);
  if (!field) return;
  field.value = target.value;
  field.focus();
});

document.addEventListener("input", ({ target }) => {
  const key = target.closest("[data-member]")?.dataset.member;
  if (target.name !== `${key}-name`) return;
  const mentions = `[data-name-of="${key}"], [name$="-back_to"] [value="${key}"]`;
  for (const mention of document.querySelectorAll(mentions)) mention.textContent = target.value;
});
