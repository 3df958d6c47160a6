// Sets the theme before the first paint, and starts what the page has once it is there.

const THEME = 'linkfarm-theme';

/**
 * Stores a theme if one is given, and returns the stored one. Sandboxed pages have no storage.
 * @param {string} [theme]
 */
function rememberedTheme(theme) {
  try {
    if (theme) localStorage.setItem(THEME, theme);
    return localStorage.getItem(THEME);
  } catch {
    return null;
  }
}

function startTheme() {
  const { dataset } = document.documentElement;
  const isDark = () => (dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches);
  const button = one('#theme');
  button.setAttribute('aria-pressed', String(isDark()));
  button.addEventListener('click', () => {
    dataset.theme = isDark() ? 'light' : 'dark';
    rememberedTheme(dataset.theme);
    button.setAttribute('aria-pressed', String(isDark()));
  });
}

/**
 * Keeps `frame` showing what the URL's fragment names.
 * @param {HTMLElement} frame
 * @param {typeof cellView} view
 */
function startView(frame, view) {
  /** @type {Facts} */
  const facts = JSON.parse(frame.dataset.facts || '');
  /** @param {boolean} moved whether the reader came from another fragment of this page */
  async function draw(moved) {
    const asked = fragment();
    const focused = document.activeElement && document.activeElement.id;
    const { title, content } = await view(facts, asked);
    if (asked !== fragment()) return;
    document.title = `${title} · linkfarm`;
    frame.textContent = '';
    append(frame, content);
    if (!moved) return;
    const again = focused && document.getElementById(focused);
    (again || one('h1')).focus({ preventScroll: true });
    if (!again) scrollTo(0, 0);
  }
  addEventListener('hashchange', () => draw(true));
  // Here the fragment is the cell, and the skip link must not replace it.
  one('.skip').addEventListener('click', (event) => {
    event.preventDefault();
    one('h1').focus();
  });
  draw(false);
}

document.documentElement.classList.add('js');
document.documentElement.dataset.theme = rememberedTheme() || '';
document.addEventListener('DOMContentLoaded', () => {
  startTheme();
  const [form, frame] = [document.getElementById('filters'), document.getElementById('view')];
  if (form) {
    startFilters(form);
    startKeys();
  }
  if (frame) startView(frame, document.body.dataset.view === 'cell' ? cellView : compareView);
});
