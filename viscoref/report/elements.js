// What both kinds of example are built from. Text only ever enters the page as text nodes.

const examples = JSON.parse(document.getElementById("examples-data").textContent);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.flat(Infinity).filter((child) => child !== null));
  return made;
}

function captioned(title, ...children) {
  return element("figure", "", element("figcaption", "", title), children);
}

function note(text) {
  return element("p", "note", text);
}

function verdict(right, title, remark) {
  const outcome = right ? "right" : "wrong";
  return element(
    "div", "verdict", element("b", `outcome ${outcome}`, outcome), element("h3", "", title),
    element("span", "note", remark),
  );
}

// Each label starts at its box's top left corner, and takes the nearest row that is clear of those before it.
function placeLabels(picture, labels) {
  const overlap = (one, other) =>
    one.left < other.right && other.left < one.right && one.top < other.bottom && other.top < one.bottom;
  const { width, height } = picture.getBoundingClientRect(), taken = [];
  for (const { label, edges } of labels) {
    const size = label.getBoundingClientRect(), rows = Math.floor(height / size.height);
    const x = Math.max(Math.min(width * edges[0] / 100, width - size.width), 0);
    const nearest = Math.min(Math.round(height * edges[1] / 100 / size.height), rows - 1);
    const places = Array.from({ length: rows }, (_, row) => row)
      .sort((one, other) => Math.abs(one - nearest) - Math.abs(other - nearest))
      .map((row) => new DOMRect(x, row * size.height, size.width, size.height));
    const place = places.find((one) => !taken.some((other) => overlap(one, other)));
    label.style.visibility = place ? "" : "hidden";
    if (!place) continue;
    taken.push(place);
    Object.assign(label.style, { left: `${x}px`, top: `${place.top}px` });
  }
}

// The boxes of the object named `stressed` stand out.
function pictureOf(dialog, stressed = null) {
  if (dialog.picture === null) return element("div", "picture absent", "No picture");
  const { address, boxes } = examples.pictures[dialog.picture];
  const image = Object.assign(new Image(), { src: address, alt: "The picture that the dialog is about" });
  const frames = boxes.map(({ name, edges: [left, top, right, bottom] }) => {
    const frame = element("span", name === stressed ? "box stressed" : "box");
    frame.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
    return frame;
  });
  const labels = boxes
    .toSorted((one, other) => (other.name === stressed) - (one.name === stressed))
    .map(({ name, edges }) => ({ edges, label: element("span", name === stressed ? "box-label stressed" : "box-label", name) }));
  const picture = element("div", "picture", image, frames, labels.map(({ label }) => label));
  new ResizeObserver(() => picture.isConnected && placeLabels(picture, labels)).observe(image);
  return picture;
}
