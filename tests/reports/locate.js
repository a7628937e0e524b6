(selector, text) => {
  const root = document.querySelector("dialog") ?? document;
  const isWanted = (it) => it.checkVisibility() && (it.ariaLabel ?? it.textContent).trim().startsWith(text);
  const element = [...root.querySelectorAll(selector)].find(isWanted);
  element?.scrollIntoView({ block: "center" });
  const box = element?.getClientRects()[0];
  const point = box && [box.left + Math.min(box.width / 2, 20), box.top + box.height / 2];
  return point && element.contains(document.elementFromPoint(...point)) ? point : null;
};
