// Builds elements. A string among the children is always a text node.

export const byId = (id) => document.getElementById(id);

const present = (value) => value != null && value !== false;

/** Children may be nested in lists. Null and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(present));
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (present(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Sets CSS variables, since the policy forbids a `style` attribute. */
export function styled(element, variables) {
  for (const [name, value] of Object.entries(variables)) element.style.setProperty(`--${name}`, value);
  return element;
}

/** A form's handler. No form is ever sent, so nothing typed reaches a URL by itself. */
export const submitted = (handle) => (event) => {
  event.preventDefault();
  handle();
};
