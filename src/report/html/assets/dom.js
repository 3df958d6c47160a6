// Builds elements. Text only ever enters a page through `h`, as text nodes, so none of it can be markup.

/** @typedef {Node | string | null | undefined | false | Children} Child */
/** @typedef {{ length: number, [at: number]: Child }} Children */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * Shows control codes, and marks that could reorder a line, as escapes.
 * @param {string} text
 */
function printable(text) {
  return text.replace(/\r\n/g, '\n').replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, (c) => {
    const code = c.charCodeAt(0);
    return code < 256 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u{${code.toString(16)}}`;
  });
}

/**
 * @param {Element} parent
 * @param {Child} child
 */
function append(parent, child) {
  if (child instanceof Node) parent.append(child);
  else if (typeof child === 'string') parent.append(printable(child));
  else if (child) Array.from(child).forEach((each) => append(parent, each));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} attributes a string is the class
 * @param {...Child} children
 */
function h(tag, attributes = '', ...children) {
  const element = document.createElement(tag);
  const all = typeof attributes === 'string' ? { class: attributes || undefined } : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : String(value));
  }
  append(element, children);
  return element;
}

/**
 * A sentence of linkfarm's own, whose backticks mark code.
 * @param {string} text
 */
function prose(text) {
  const parts = text.split('`');
  return parts.length % 2 ? parts.map((part, at) => (at % 2 ? h('code', '', part) : part)) : text;
}

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
function every(selector, within = document) {
  return /** @type {HTMLElement[]} */ (Array.from(within.querySelectorAll(selector)));
}

/**
 * An element that the templates always write.
 * @param {string} selector
 * @param {ParentNode} within
 */
function one(selector, within = document) {
  return /** @type {HTMLElement} */ (within.querySelector(selector));
}

/** @param {Element} element */
function textOf(element) {
  return element.textContent || '';
}

/**
 * The element of this kind that an event happened in, if any.
 * @param {Event} event
 * @param {string} selector
 */
function hit(event, selector) {
  const found = event.target instanceof Element && event.target.closest(selector);
  return found instanceof HTMLElement ? found : undefined;
}

/**
 * @param {number} n
 * @param {string} noun
 */
function count(n, noun) {
  return `${n} ${noun}${n === 1 ? '' : 's'}`;
}

/**
 * The items of each key, with the keys in order of first appearance.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} key
 */
function grouped(items, key) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const group = groups.get(key(item)) || [];
    groups.set(key(item), group);
    group.push(item);
  }
  return groups;
}

/**
 * A button that copies `text`. Where the clipboard is closed to the page, it selects `shown` instead.
 * @param {string} text
 * @param {HTMLElement} shown
 */
function copyButton(text, shown) {
  const button = h('button', { type: 'button', class: 'quiet', 'aria-live': 'polite' }, 'Copy');
  button.addEventListener('click', async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = 'Copied';
    } catch {
      const selection = getSelection();
      if (selection) selection.selectAllChildren(shown);
      button.textContent = 'Selected';
    }
    setTimeout(() => (button.textContent = 'Copy'), 1500);
  });
  return button;
}
