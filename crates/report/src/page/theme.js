// Light or dark. The choice belongs to the reader, so the browser keeps it, and not the address.

import { button } from "./widgets.js";

const KEY = "sievert-theme";

export function restoreTheme() {
  try {
    document.documentElement.style.colorScheme = localStorage.getItem(KEY) ?? "";
  } catch {
    // A page in a sandbox, as some CI servers show it, has no storage. It follows the system's theme.
  }
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  try {
    localStorage.setItem(KEY, style.colorScheme);
  } catch {
    // Without storage, the choice lasts until the next reload.
  }
}

export const themeButton = () =>
  button("◐", switchTheme, { class: "quiet", title: "Light or dark", "aria-label": "Light or dark" });
