// Filters a list by words. Punctuation, case and the words' order do not matter.
const UNSPACED_SCRIPTS = [
  "scx=Han", "scx=Hiragana", "scx=Katakana",
  "sc=Hangul", "sc=Thai", "sc=Lao", "sc=Khmer", "sc=Myanmar", "sc=Tibetan",
].map((script) => `\\p{${script}}`);
const UNSPACED = new RegExp(`[${UNSPACED_SCRIPTS.join("")}]+`, "gu");

function wordsOf(text) {
  // Going through capitals makes ß and ss alike.
  const lower = text.normalize("NFKC").toUpperCase().toLowerCase();
  // The Turkish İ leaves a dot behind, and Greek has two small sigmas.
  const folded = lower.replace(/['’\u0307]/g, "").replaceAll("ς", "σ");
  return folded.replace(UNSPACED, " $& ").match(/[\p{L}\p{M}\p{N}\p{So}]+/gu) ?? [];
}

// A word is found at the start of a word, so that "red" misses "coloured". In a script without
// spaces, it is found anywhere.
function finder(word) {
  if (word.match(UNSPACED)) return ({ joined }) => joined.includes(word);
  return ({ spaced }) => spaced.includes(` ${word}`);
}

function searchable(element) {
  const words = wordsOf(element?.textContent ?? "");
  return { spaced: ` ${words.join(" ")}`, joined: words.join("") };
}

// Lower ranks come first: all the words in the target, then all in one line, then each somewhere.
// An item that does not match has the rank null.
function rankOf({ target, lines }, finders) {
  const hasAll = (text) => finders.every((finds) => finds(text));
  if (hasAll(target)) return 0;
  if (lines.some(hasAll)) return 1;
  return finders.every((finds) => lines.some(finds)) ? 2 : null;
}

function countOf(ranked) {
  const shown = ranked.filter(({ rank }) => rank !== null).length;
  const byTarget = ranked.filter(({ rank }) => rank === 0).length;
  const count = `${shown} of ${ranked.length}`;
  if (!byTarget || byTarget === shown) return count;
  return `${count}, starting with ${byTarget} whose target matches`;
}

for (const box of document.querySelectorAll("input[data-filters]")) {
  const name = box.dataset.filters;
  const list = document.getElementById(name);
  const items = [...list.children];
  let texts; // made at the first search

  const filter = () => {
    const finders = wordsOf(box.value).map(finder);
    if (finders.length) {
      texts ??= items.map((item) => ({
        target: searchable(item.querySelector(".target")),
        lines: [...item.querySelectorAll("[data-searched]")].map(searchable),
      }));
    }
    const ranks = items.map((_, n) => (finders.length ? rankOf(texts[n], finders) : 1));
    const ranked = items.map((item, n) => ({ item, rank: ranks[n] }));
    for (const { item, rank } of ranked) item.hidden = rank === null;
    if (texts) for (const { item } of ranked.sort((a, b) => a.rank - b.rank)) list.append(item);
    document.getElementById(`${name}-count`).textContent = countOf(ranked);
  };

  // The search is kept in the browser's history, where Back finds it.
  // A link within the page starts a new entry.
  const remember = () => history.replaceState({ ...history.state, [name]: box.value }, "");
  box.addEventListener("input", () => { filter(); remember(); });
  addEventListener("hashchange", remember);
  box.value = history.state?.[name] ?? "";
  filter();
}
