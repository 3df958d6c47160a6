// Narrows the matrix by one click, by search and by axis, and keeps the choice in the URL.

/** How many cells are drawn before a click is answered. More than a window holds. */
const CELLS_IN_SIGHT = 150;

/** How many columns the window has room for. */
let room = 0;

/**
 * Lets the head of a table that needs no scrolling of its own stick to the window, below the filters.
 * @param {Table} table
 */
function stickHead({ section }) {
  section.classList.toggle('fits', Number(section.style.getPropertyValue('--columns')) <= room);
}

/**
 * @param {HTMLElement} form
 * @param {Table[]} tables
 */
function watchWidth(form, tables) {
  const measure = () => {
    const style = getComputedStyle(form);
    const [label, column] = ['--label', '--column'].map((name) => parseFloat(style.getPropertyValue(name)));
    room = (form.clientWidth - label - 6) / column;
    one('#matrix').style.setProperty('--stuck', `${style.position === 'sticky' ? form.offsetHeight : 0}px`);
    tables.forEach(stickHead);
  };
  new ResizeObserver(measure).observe(form);
  addEventListener('resize', measure);
}

/** @param {HTMLElement} form */
function startFilters(form) {
  const sections = every('.case');
  const search = /** @type {HTMLInputElement} */ (one('[name=q]', form));
  const boxes = /** @type {HTMLInputElement[]} */ (every('[type=checkbox]', form));
  const buttons = /** @type {HTMLButtonElement[]} */ (every('.quick button', form));
  const menus = /** @type {HTMLDetailsElement[]} */ (every('.menu', form));
  const further = one('#further');
  const tables = sections.map(readTable);
  let show = '';
  let timer = 0;
  /** @type {Table[]} The tables that match and are not on the page yet. */
  let beyond = [];

  /**
   * Takes tables from the start of `list` until they hold so many cells.
   * @param {Table[]} list
   * @param {number} cells
   */
  function take(list, cells) {
    let [end, held] = [0, 0];
    while (end < list.length && held < cells) held += list[end++].cells;
    return list.splice(0, end);
  }

  /**
   * Draws the first tables now and the others in short slices, so that no click has to wait for them.
   * @param {Table[]} waiting
   */
  function draw(waiting) {
    for (const table of take(waiting, CELLS_IN_SIGHT)) {
      drawTable(table);
      stickHead(table);
    }
    if (waiting.length > 0) timer = setTimeout(() => draw(waiting), 30);
    further.hidden = waiting.length > 0 || beyond.length === 0;
    further.textContent = `Show more (${count(beyond.length, 'case')} left)`;
  }

  function apply() {
    const axes = AXES.map((axis) => boxes.filter((box) => box.name === axis && box.checked).map((box) => box.value));
    const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const counts = tables.map((table) => filterTable(table, { show, terms, axes }));
    const total = counts.reduce((sum, n) => sum + n, 0);
    beyond = tables.filter((_, at) => counts[at] > 0);
    const page = take(beyond, Number(form.dataset.atOnce));
    const staying = new Set(page.map((table) => table.section));
    for (const section of sections) {
      if (!staying.has(section) && !section.hidden && !section.classList.contains('deferred')) section.hidden = true;
    }
    clearTimeout(timer);
    draw(page);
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
  further.addEventListener('click', () => {
    const page = take(beyond, Number(form.dataset.atOnce));
    const [{ section }] = page;
    draw(page);
    one('a', section).focus();
  });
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
  watchWidth(form, tables);

  choose(new URLSearchParams(location.search));
  if (apply() && !location.hash) one('#matrix').scrollIntoView();
}
