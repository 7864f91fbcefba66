// What every page is built from. Text only ever enters a page as text nodes.

const COLOURS = 8; // in elements.css
const colourOf = (chain) => `colour-${chain % COLOURS}`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.flat(Infinity).filter((child) => child !== null));
  return made;
}

function note(text) {
  return element("p", "note", text);
}

const followsSpace = (word) => !/^([.,?!]|['’]\w*|n['’]t)$/.test(word);

// The words of a span, with its mentions marked. `mentions` is by first word, the longest first.
function marked(words, [first, last], mentions, isSpaced = followsSpace) {
  const parts = [];
  for (let word = first; word <= last; word++) {
    if (word > first && isSpaced(words[word])) parts.push(" ");
    const mention = mentions.find(({ span }) => span[0] === word && span[1] <= last);
    if (mention) {
      const inner = marked(words, mention.span, mentions.filter((other) => other !== mention), isSpaced);
      const number = mention.number === null ? null : element("sub", "", String(mention.number + 1));
      parts.push(element("mark", mention.className, inner, number));
      word = mention.span[1];
    } else {
      parts.push(words[word]);
    }
  }
  return parts;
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

// The labels of earlier boxes get the better places.
function boxedPicture(address, boxes) {
  const image = Object.assign(new Image(), { src: address, alt: "The picture that the dialog is about" });
  const frames = boxes.map(({ className, edges: [left, top, right, bottom] }) => {
    const frame = element("span", `box ${className}`);
    frame.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
    return frame;
  });
  const labels = boxes.map(({ name, className, edges }) => ({ edges, label: element("span", `box-label ${className}`, name) }));
  const picture = element("div", "picture", image, frames, labels.map(({ label }) => label));
  new ResizeObserver(() => picture.isConnected && placeLabels(picture, labels)).observe(image);
  return picture;
}
