// One cell across the stored runs. The shapes here mirror html/history.rs.

/**
 * Runs in a row that saw the same.
 * @typedef {object} Span
 * @property {string} first
 * @property {string} last
 * @property {number} runs
 * @property {string} outcome
 * @property {string[]} findings
 * @property {string} change
 * @property {string[]} cause
 * @property {string} toolchain
 */
/** @typedef {{ id: string, spans: [string, string, Span][] } & Record<'last_good' | 'first_bad' | 'gone', string | null>} Timeline */
/** @typedef {{ runs: [string, boolean][], cases: string[], upgrades: Record<string, { run: string, text: string }[]> }} Runs */

/** These files change with every run, so a browser must not use a copy that it kept. */
const AFRESH = `?${Date.now()}`;

/** @param {string} run */
function dateOf(run) {
  return run.replace(/^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d).*/, '$1-$2-$3 $4:$5 UTC');
}

/**
 * @param {Facts} facts
 * @param {Cell} cell
 */
async function timeline(facts, cell) {
  /** @type {Runs | undefined} */
  const stored = TOP === undefined ? undefined : await load(`${TOP}html/history.js${AFRESH}`);
  if (!stored || !stored.cases.includes(cell.parts[0])) return undefined;
  /** @type {Timeline[]} */
  const all = (await load(`${TOP}html/timelines/${cell.parts[0]}.js${AFRESH}`)) || [];
  const own = all.find(({ id }) => id === cell.id);
  if (!own) return undefined;

  const viewable = new Map(stored.runs);
  const upgraded = new Map(Object.entries(stored.upgrades)).get(cell.parts[2]) || [];
  // Retention removes the oldest runs, so those that are only mentioned come first.
  const mentioned = [...own.spans.flatMap(([, , span]) => [span.first, span.last]), ...upgraded.map(({ run }) => run)];
  const order = [...new Set(mentioned.filter((run) => !viewable.has(run)).sort()), ...viewable.keys()];
  const start = order.indexOf(own.spans[0][2].first);
  const slot = (/** @type {string} */ run) => order.indexOf(run) - start;
  const upgrades = upgraded.filter(({ run }) => slot(run) > 0);
  const link = (/** @type {string} */ run) => (viewable.get(run) && run !== facts.id
    ? h('a', { href: `${TOP}runs/${run}/cell.html#${cell.id}`, title: run }, dateOf(run))
    : h('span', { title: run }, dateOf(run)));

  const events = [
    ...upgrades.map(({ run, text }) => ({ run, item: [h('span', '', dateOf(run)), h('span', '', `◆ ${cell.parts[2]}: ${text}`)] })),
    ...own.spans.map(([tone, sign, span], at) => ({
      run: span.first,
      item: [
        link(span.first),
        h('span', `pill ${tone}`, `${sign} ${span.outcome}`),
        h('span', '', at === 0 ? 'first seen' : span.change, span.cause.length > 0 && `, cause: ${span.cause.join(' and ')}`),
        h('small', '', [...span.findings, span.toolchain, count(span.runs, 'run')].filter(Boolean).join(' · ')),
      ],
    })),
    ...(own.gone ? [{ run: own.gone, item: [h('span', '', dateOf(own.gone)), h('span', '', 'gone from the matrix')] }] : []),
  ].sort((a, b) => slot(a.run) - slot(b.run)).reverse();

  const { last_good: good, first_bad: bad } = own;
  const diff = good && bad && viewable.has(good) && viewable.has(bad) && h('code', '', `linkfarm diff ${good} ${bad}`);
  return h('section', { id: 'timeline' }, h('h2', '', 'Timeline'),
    h('div', { class: 'panel timeline', style: `--slots:${order.length - start}` },
      bad && h('p', 'bounds',
        h('span', { class: 'good', id: 'last-good' }, h('b', '', 'Last good'), ' ', good ? link(good) : 'in no stored run'),
        h('span', { class: 'bad', id: 'first-bad' }, h('b', '', 'First bad'), ' ', link(bad))),
      diff && h('div', 'copyable', diff, copyButton(textOf(diff), diff)),
      order.length - start > 1 && h('div', { 'aria-hidden': 'true' },
        h('div', 'marks', upgrades.map(({ run, text }) => h('span', { style: `--at:${slot(run)}`, title: text }, '◆'))),
        h('div', 'strip', own.spans.map(([tone, sign, span]) => h('span', {
          class: tone,
          style: `--at:${slot(span.first)};--length:${slot(span.last) - slot(span.first) + 1}`,
          title: `${span.outcome}, ${dateOf(span.first)} to ${dateOf(span.last)}`,
        }, `${sign} ${span.outcome}`))),
        h('p', 'ends', h('span', '', dateOf(order[start])), h('span', '', dateOf(order[order.length - 1])))),
      h('ol', 'events', events.map(({ item }) => h('li', '', item)))));
}
