// One case's table in the matrix: what its cells are, and which of them it shows.

/** @typedef {{ show: string, terms: string[], axes: string[][] }} Filter */
/**
 * @typedef {object} Table
 * @property {HTMLElement} section
 * @property {string} name
 * @property {string} text what the search knows about the whole case
 * @property {string[]} variants
 * @property {string[]} toolchains
 * @property {string[]} profiles
 * @property {string[]} looks the words of each different cell
 * @property {number[]} squares row by row, each cell's place in `looks`, or NaN where there is no cell
 * @property {number} cells
 * @property {boolean[]} kept which squares the filter keeps
 * @property {string} drawn the same, as the page has it at present
 */

/**
 * @param {HTMLElement} section
 * @returns {Table}
 */
function readTable(section) {
  const data = (/** @type {string} */ name) => section.getAttribute(`data-${name}`) || '';
  const squares = data('squares').split(' ').map(Number);
  const kept = squares.map((look) => look >= 0);
  return {
    section,
    name: data('case'),
    text: `${data('case')} ${data('text')}`.toLowerCase(),
    variants: data('variants').split(' '),
    toolchains: data('toolchains').split(' '),
    profiles: data('profiles').split(' '),
    looks: data('looks').split('|').map((words) => ` ${words} `),
    squares,
    cells: kept.filter(Boolean).length,
    kept,
    drawn: kept.join(),
  };
}

/**
 * Decides what a table keeps, without touching the page, and returns how many cells that is.
 * @param {Table} table
 * @param {Filter} filter
 */
function filterTable(table, { show, terms, axes }) {
  const allows = (/** @type {number} */ axis, /** @type {string} */ name) =>
    axes[axis].length === 0 || axes[axis].includes(name);
  const wanted = terms.filter((term) => !table.text.includes(term));
  const word = show ? ` ${show} ` : ' ';
  // For each look that passes, the terms that only a cell's id can still supply.
  const lacking = table.looks.map((look) =>
    allows(0, table.name) && look.includes(word) && wanted.filter((term) => !look.includes(term)));
  let [at, total] = [0, 0];
  for (const variant of table.variants) {
    for (const toolchain of table.toolchains) {
      for (const profile of table.profiles) {
        const left = table.squares[at] >= 0 && lacking[table.squares[at]];
        const kept = left && allows(1, variant) && allows(2, toolchain) && allows(3, profile)
          && left.every((term) => `${table.name}/${variant}/${toolchain}/${profile}`.toLowerCase().includes(term));
        table.kept[at++] = kept;
        if (kept) total++;
      }
    }
  }
  return total;
}

/**
 * Shows a table with only the rows, columns and cells that it keeps.
 * @param {Table} table
 */
function drawTable(table) {
  const { section, kept, profiles } = table;
  if (section.classList.contains('deferred')) {
    // This is the page's own markup, which the parser left as text because scripts are on.
    const waiting = one('noscript', section);
    waiting.replaceWith(document.createRange().createContextualFragment(textOf(waiting)));
    section.classList.remove('deferred');
  }
  if (section.hidden) section.hidden = false;
  if (table.drawn === kept.join()) return;
  table.drawn = kept.join();

  const [upper, lower, ...rows] = Array.from(/** @type {HTMLTableElement} */ (one('table', section)).rows);
  const width = lower.cells.length;
  const columns = Array.from(lower.cells, (_, x) => kept.some((held, at) => held && at % width === x));
  rows.forEach((row, y) => (row.hidden = !kept.slice(y * width, (y + 1) * width).includes(true)));
  table.toolchains.forEach((_, t) => {
    const own = columns.slice(t * profiles.length, (t + 1) * profiles.length);
    const head = upper.cells[t + 1];
    head.hidden = !own.includes(true);
    head.colSpan = Math.max(own.filter(Boolean).length, 1);
    own.forEach((shown, p) => {
      const x = t * profiles.length + p;
      [lower.cells[x], ...rows.map((row) => row.cells[x + 1])].forEach((cell, y) => {
        cell.hidden = !shown;
        cell.classList.toggle('first', p === own.indexOf(true));
        cell.classList.toggle('out', y > 0 && !kept[(y - 1) * width + x]);
      });
    });
  });
  section.style.setProperty('--columns', String(columns.filter(Boolean).length));
  section.style.setProperty('--rows', String(rows.filter((row) => !row.hidden).length));
}
