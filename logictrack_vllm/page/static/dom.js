// Every element is made here. A string that is given as a child becomes a text node, never markup.

export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(label, act, attributes = {}) {
  const element = html("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", act);
  return element;
}

/** A heading over a list, or nothing if there are no items. */
export function listed(title, items) {
  if (!items?.length) return null;
  const list = html(
    "ul",
    { class: "notes" },
    items.map((item) => html("li", {}, item)),
  );
  return [html("h3", {}, title), list];
}

/** In a text area Enter starts a new line, so there it takes Ctrl or ⌘ as well. */
export function onSubmit(form, act) {
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    act();
  });
  return form;
}

export function byId(id) {
  return document.getElementById(id);
}

/** Children may be nested in arrays. Falsy ones are left out, so `list.length && …` is safe. */
export function replace(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return replace(element, children);
}
