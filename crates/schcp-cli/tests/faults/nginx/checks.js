// What is wrong with the open page for a finger, an eye or a screen reader.
// eslint-disable-next-line @typescript-eslint/no-unused-expressions -- the browser is given this expression
() => {
  const faults = [];
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility());

  if (document.documentElement.scrollWidth > innerWidth) faults.push("it scrolls sideways");

  for (const target of shown("a, button, input, select")) {
    const { width, height } = target.getBoundingClientRect();
    if (Math.min(width, height) < 43.5) faults.push(`too small: ${target.outerHTML}`);
    const name = target.ariaLabel ?? target.labels?.[0]?.textContent ?? target.textContent;
    if (!name.trim()) faults.push(`no name: ${target.outerHTML}`);
  }

  // Relative luminance and contrast, as WCAG 2 defines them.
  const luminance = (colour) => {
    const channels = colour.match(/[\d.]+/g).map((value) => value / 255);
    const [red, green, blue] = channels.map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const background = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? background(element.parentElement) : colour;
  };
  for (const element of shown("body *")) {
    if (![...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE)) continue;
    const ink = luminance(getComputedStyle(element).color) + 0.05;
    const paper = luminance(background(element)) + 0.05;
    if (Math.max(ink / paper, paper / ink) < 4.5) faults.push(`too faint: ${element.outerHTML}`);
  }
  return faults;
}
