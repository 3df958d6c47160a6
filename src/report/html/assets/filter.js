// Narrows the matrix by one click, by search and by axis, and keeps the choice in the URL.

/** @typedef {{ show: string, terms: string[], axes: string[][] }} Filter */
/** @typedef {{ element: HTMLElement, words: string, text?: string, out: boolean }} Square */
/**
 * @typedef {object} Table
 * @property {HTMLElement} section
 * @property {string} name
 * @property {string} text what the search knows about the whole case
 * @property {{ element: HTMLTableCellElement, name: string }[]} heads
 * @property {{ element: HTMLElement, toolchain: string, profile: string }[]} columns
 * @property {{ element: HTMLElement, variant: string, squares: Square[] }[]} rows
 * @property {string} layout which columns are on show
 * @property {(() => void) | undefined} pending the changes that wait until it comes into sight
 */

/** @param {Element} element */
function textOf(element) {
  return element.textContent || '';
}

/**
 * @param {HTMLElement} section
 * @returns {Table}
 */
function readTable(section) {
  const [upper, lower, ...body] = Array.from(/** @type {HTMLTableElement} */ (one('table', section)).rows);
  const heads = Array.from(upper.cells).slice(1).map((element) => ({ element, name: textOf(one('b', element)) }));
  const columns = Array.from(lower.cells, (element, at) => ({
    element,
    toolchain: heads[Math.floor((at * heads.length) / lower.cells.length)].name,
    profile: textOf(element),
  }));
  const rows = body.map((element) => {
    /** @type {Square[]} */
    const squares = [];
    for (let td = element.children[1]; td; td = /** @type {Element} */ (td.nextElementSibling)) {
      const words = td.firstChild ? ` ${td.getAttribute('data-is') || ''} ` : '';
      squares.push({ element: /** @type {HTMLElement} */ (td), words, out: false });
    }
    return { element, variant: textOf(one('b', element)), squares };
  });
  const { case: name = '', names = '' } = section.dataset;
  const text = `${name} ${every('h3 span', section).map(textOf).join(' ')} ${names}`.toLowerCase();
  return { section, name, text, heads, columns, rows, layout: '1'.repeat(columns.length), pending: undefined };
}

/**
 * @param {Table} table
 * @param {boolean[]} shown
 */
function showColumns(table, shown) {
  const layout = shown.map(Number).join('');
  if (layout === table.layout) return;
  table.layout = layout;
  table.section.style.setProperty('--columns', String(shown.filter(Boolean).length));
  for (const { element, name } of table.heads) {
    const own = table.columns.flatMap((column, at) => (column.toolchain === name ? [at] : []));
    const left = own.filter((at) => shown[at]);
    element.hidden = left.length === 0;
    element.colSpan = Math.max(left.length, 1);
    for (const at of own) {
      for (const cell of [table.columns[at].element, ...table.rows.map((row) => row.squares[at].element)]) {
        cell.hidden = !shown[at];
        cell.classList.toggle('first', at === left[0]);
      }
    }
  }
}

/**
 * Decides what a table shows, and returns how many cells that is.
 * @param {Table} table
 * @param {Filter} filter
 */
function filterTable(table, { show, terms, axes }) {
  const allows = (/** @type {number} */ axis, /** @type {string} */ name) =>
    axes[axis].length === 0 || axes[axis].includes(name);
  const shown = table.columns.map((c) => allows(0, table.name) && allows(2, c.toolchain) && allows(3, c.profile));
  const wanted = terms.filter((term) => !table.text.includes(term));
  const word = show ? ` ${show} ` : ' ';
  const kept = table.rows.map(({ variant, squares }) => squares.map((square, at) => {
    if (!shown[at] || !square.words.includes(word) || !allows(1, variant)) return false;
    if (wanted.length === 0) return true;
    const { toolchain, profile } = table.columns[at];
    const text = square.text || `${table.name}/${variant}/${toolchain}/${profile}${square.words}${textOf(square.element)}`.toLowerCase();
    square.text = text;
    return wanted.every((term) => text.includes(term));
  }));
  const rows = kept.map((row) => row.filter(Boolean).length);
  const total = rows.reduce((sum, n) => sum + n, 0);
  if (table.section.hidden !== (total === 0)) table.section.hidden = total === 0;
  table.section.style.setProperty('--rows', String(rows.filter(Boolean).length));
  table.pending = () => {
    showColumns(table, shown);
    table.rows.forEach(({ element, squares }, n) => {
      element.hidden = rows[n] === 0;
      squares.forEach((square, at) => {
        if (square.out === kept[n][at]) square.out = square.element.classList.toggle('out', !kept[n][at]);
      });
    });
  };
  return total;
}

/** @param {Table} table */
function settle(table) {
  if (table.pending) table.pending();
  table.pending = undefined;
}

/**
 * Lets the head of each table that needs no scrolling of its own stick to the window, below the filters.
 * @param {HTMLElement} form
 * @param {HTMLElement[]} sections
 */
function stickHeads(form, sections) {
  if (sections.length === 0) return;
  const sticky = getComputedStyle(form).position === 'sticky';
  document.documentElement.style.setProperty('--stuck', `${sticky ? form.offsetHeight : 0}px`);
  const style = getComputedStyle(sections[0]);
  const [label, column] = ['--label', '--column'].map((name) => parseFloat(style.getPropertyValue(name)));
  const room = (form.clientWidth - label - 6) / column;
  for (const section of sections) {
    section.classList.toggle('fits', Number(section.style.getPropertyValue('--columns')) <= room);
  }
}

/** @param {HTMLElement} form */
function startFilters(form) {
  const sections = every('.case');
  const search = /** @type {HTMLInputElement} */ (one('[name=q]', form));
  const boxes = /** @type {HTMLInputElement[]} */ (every('[type=checkbox]', form));
  const buttons = /** @type {HTMLButtonElement[]} */ (every('.quick button', form));
  const menus = /** @type {HTMLDetailsElement[]} */ (every('.menu', form));
  /** @type {Table[]} */
  const tables = [];
  const readNext = () => tables.length < sections.length && tables.push(readTable(sections[tables.length]));
  let show = '';
  let timer = 0;

  // Tables out of sight are read and changed in short slices, so that no click has to wait for them.
  function catchUp() {
    const until = performance.now() + 8;
    const waiting = tables.filter((table) => table.pending && !table.section.hidden).reverse();
    while (performance.now() < until) {
      const table = waiting.pop();
      if (table) settle(table);
      else if (!readNext()) return stickHeads(form, sections);
    }
    timer = setTimeout(catchUp);
  }

  function apply() {
    const axes = AXES.map((axis) => boxes.filter((box) => box.name === axis && box.checked).map((box) => box.value));
    const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    while (readNext());
    const total = tables.reduce((sum, table) => sum + filterTable(table, { show, terms, axes }), 0);
    tables.filter((table) => !table.section.hidden).slice(0, 12).forEach(settle);
    const query = [['show', show], ['q', search.value.trim()], ...AXES.map((axis, at) => [axis, axes[at].join(',')])]
      .filter(([, value]) => value)
      .map(([name, value]) => `${name}=${encodeURIComponent(value).replace(/%2C/g, ',')}`);
    for (const button of buttons) button.setAttribute('aria-pressed', String(button.value === show));
    for (const menu of menus) {
      const names = axes[AXES.indexOf(menu.dataset.axis || '')];
      one('span', menu).textContent = names.length ? `: ${names.length > 1 ? names.length : names[0]}` : '';
    }
    one('#shown').textContent = query.length ? `${total} of ${count(Number(form.dataset.cells), 'cell')}` : '';
    one('#clear').hidden = query.length === 0;
    one('#nothing').hidden = total > 0;
    clearTimeout(timer);
    timer = setTimeout(catchUp, 30);
    return query.join('&');
  }

  function changed() {
    const query = apply();
    history.replaceState(null, '', query ? `?${query}#matrix` : location.pathname);
    if (one('#matrix').getBoundingClientRect().top < 0) one('#matrix').scrollIntoView();
  }

  /** @param {URLSearchParams} query */
  function choose(query) {
    const asked = query.get('show');
    show = buttons.some((button) => button.value === asked) ? asked || '' : '';
    search.value = query.get('q') || '';
    // A `+` typed into the URL arrives as a space, which no name holds.
    for (const box of boxes) box.checked = (query.get(box.name) || '').replace(/ /g, '+').split(',').includes(box.value);
  }

  form.addEventListener('input', changed);
  form.addEventListener('submit', (event) => event.preventDefault());
  for (const button of buttons) {
    button.addEventListener('click', () => {
      show = show === button.value ? '' : button.value;
      changed();
    });
  }
  one('#clear').addEventListener('click', () => {
    choose(new URLSearchParams());
    changed();
    buttons[0].focus();
  });
  for (const type of ['click', 'focusin']) {
    document.addEventListener(type, (event) => {
      for (const menu of menus) if (menu !== hit(event, '.menu')) menu.open = false;
    });
  }
  for (const menu of menus) {
    menu.addEventListener('keydown', (event) => {
      if (event.key !== 'Escape') return;
      menu.open = false;
      one('summary', menu).focus();
    });
  }
  new ResizeObserver(() => stickHeads(form, sections)).observe(form);

  choose(new URLSearchParams(location.search));
  if (!location.search) timer = setTimeout(catchUp);
  else if (apply() && !location.hash) one('#matrix').scrollIntoView();
}
