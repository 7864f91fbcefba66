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

// The boxes of the object named `stressed` stand out.
function pictureOf(dialog, stressed = null) {
  if (dialog.picture === null) return element("div", "picture absent", "No picture");
  const { address, boxes } = examples.pictures[dialog.picture];
  const image = Object.assign(new Image(), { src: address, alt: "The picture that the dialog is about" });
  const frames = boxes.map(({ name, edges: [left, top, right, bottom] }) => {
    const frame = element("span", name === stressed ? "box stressed" : "box", element("span", "", name));
    frame.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
    return frame;
  });
  return element("div", "picture", image, frames);
}
