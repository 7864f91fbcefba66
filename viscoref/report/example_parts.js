// What both kinds of example are built from.

const examples = JSON.parse(document.getElementById("examples-data").textContent);

function captioned(title, ...children) {
  return element("figure", "", element("figcaption", "", title), children);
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
  return boxedPicture(address, boxes
    .toSorted((one, other) => (other.name === stressed) - (one.name === stressed))
    .map((box) => ({ ...box, className: box.name === stressed ? "stressed" : "" })));
}
