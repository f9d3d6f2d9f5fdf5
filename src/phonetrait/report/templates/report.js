
// Ranks as core/search.py does, whose rules the page holds.
function rankerOf(rules, entries) {
  const wordsOf = (text) => text.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const ending = new RegExp(rules.ending, "u");
  const stemOf = (word) => word.replace(ending, "");
  const scorer = (term) => {
    const [stem, letters] = [stemOf(term), /^\p{L}+$/u.test(term)];
    const telling = /[^ -~]/.test(term) || (letters && term.length >= rules.shortest_inside);
    return (fields) => {
      for (const [index, words] of fields.entries()) {
        const started = words.filter((word) => word.startsWith(stem));
        if (started.length) return rules.points[index] - started.every((word) => stemOf(word) !== stem);
      }
      const [name, meaning] = fields;
      const inside = telling && [...name, ...meaning].some((word) => word.includes(stem));
      const shortens = (word) => word.length >= rules.shortest_abbreviation && term.startsWith(word);
      return Number(inside || (!meaning.length && letters && name.some(shortens)));
    };
  };
  let split; // made at the first search, so that a large dictionary does not delay the page
  return (query) => {
    const terms = wordsOf(query);
    const exact = (place) => entries[place][0] === query.trim();
    split ??= entries.map(([name, meaning, ...rest]) => [name, meaning === name ? "" : meaning, rest.join(" ")].map(wordsOf));
    const optional = terms.every((term) => rules.optional.includes(term)) ? [] : rules.optional;
    const scorers = terms.map(scorer);
    const found = [];
    split.forEach((fields, place) => {
      const points = scorers.map((score) => score(fields));
      if (!points.every((got, index) => got || optional.includes(terms[index]))) return;
      found.push({ place, sum: points.reduce((a, b) => a + b, 0), length: terms.length && fields[0].length });
    });
    found.sort((a, b) => exact(b.place) - exact(a.place) || b.sum - a.sum || a.length - b.length);
    return found.map(({ place }) => place);
  };
}

// Only one page of entries is ever in the document, so the dictionary's size costs no layout.
function searchDictionary() {
  const data = document.getElementById("all-entries");
  if (!data) return;
  const [query, previous, next, status, table, save] = ["query", "previous", "next", "found", "entries", "save-entries"].map(
    (id) => document.getElementById(id),
  );
  const { rows, rules, formula, missing } = JSON.parse(data.textContent);
  const headers = [...table.tHead.rows[0].cells];
  const meaning = headers.findIndex((header) => header.matches(".prose"));
  const known = rows.map((cells) => cells.map((cell) => (cell === missing ? "" : cell)));
  const rank = rankerOf(
    rules,
    known.map((cells) => [cells[0], cells[meaning] ?? "", ...cells.filter((_, index) => index && index !== meaning)]),
  );
  const body = table.tBodies[0];
  const pageSize = body.rows.length;
  const blank = body.rows[0].cloneNode(true);
  const count = (number) => number.toLocaleString("en");
  let found = rows;
  let start = 0;

  const toRow = (cells) => {
    const row = blank.cloneNode(true);
    cells.forEach((cell, index) => (row.cells[index].textContent = cell));
    row.classList.toggle("sought", cells[0] === query.value);
    return row;
  };
  const show = (from) => {
    start = from;
    const page = found.slice(start, start + pageSize);
    body.replaceChildren(...page.map(toRow));
    previous.disabled = start === 0;
    next.disabled = start + pageSize >= found.length;
    status.textContent = found.length
      ? `Features ${count(start + 1)} to ${count(start + page.length)} of ${count(found.length)}.`
      : "No feature matches all of these words.";
  };
  const search = () => {
    found = rank(query.value).map((place) => rows[place]);
    show(0);
  };
  query.addEventListener("input", search);
  previous.addEventListener("click", () => show(start - pageSize));
  next.addEventListener("click", () => show(start + pageSize));
  document.querySelectorAll("a[data-entry]").forEach((link) =>
    link.addEventListener("click", () => {
      query.value = rows[link.dataset.entry][0];
      search();
    }),
  );
  // The file is made here, because a second copy of the dictionary would double the page.
  save.addEventListener("click", () => {
    const dangerous = new RegExp(`^${formula}`);
    const quoted = (cell) => `"${cell.replace(dangerous, "'$1").replaceAll('"', '""')}"`;
    const lines = [headers.map((header) => header.textContent), ...known].map((cells) => `${cells.map(quoted)}\n`);
    save.href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  });
  query.parentElement.hidden = save.parentElement.hidden = false;
  show(0);
}

// A figure's SVG file is the picture that the page already holds.
function offerFigures() {
  document.querySelectorAll("figure").forEach((figure) => {
    const [image, link] = ["img", "a[download$='.svg']"].map((part) => figure.querySelector(part));
    Object.assign(link, { href: image.src, hidden: false });
    image.addEventListener("click", () => image.classList.toggle("enlarged"));
  });
}

function unfoldWhenLinkedTo() {
  document.querySelectorAll("main a[href^='#table-']").forEach((link) =>
    link.addEventListener("click", () => document.querySelector(`details${link.hash}`)?.setAttribute("open", "")),
  );
}

searchDictionary();
offerFigures();
unfoldWhenLinkedTo();
